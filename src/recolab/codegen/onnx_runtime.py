"""Running an ONNX graph."""

import os
from typing import Any

from recolab.runtime.threads import thread_count


def session(model: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
