"""A whole bundle as a C++ header or an ONNX model."""
