"""What all exports share: the header's frame, and helpers for C++ and ONNX."""
