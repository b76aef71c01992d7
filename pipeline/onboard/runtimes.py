"""ONNX files on OpenVINO or ONNX Runtime. It alone imports them, with their telemetry off."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pipeline.store.errors import InputError
from pipeline.store.work import worker_count

Runtime = Literal["openvino", "onnxruntime"]
Session = Callable[[np.ndarray], np.ndarray]
"""From a model's one input to its first output. Several threads may call it at once."""

Precision = Literal["float32", "bfloat16", "int8"]


def onnxruntime_library() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    return onnxruntime


def _on_onnxruntime(path: Path, callers: int) -> Session:
    library = onnxruntime_library()
    options = library.SessionOptions()
    options.intra_op_num_threads = max(1, worker_count() // callers)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Sessions take turns.
    # Or, on an x86 CPU without VNNI, sums of INT8 products overflow 16 bits.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = library.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda inputs: session.run(None, {name: np.ascontiguousarray(inputs)})[0]


def _on_openvino(path: Path, callers: int) -> Session:
    # Its converter, which is not needed, reports every import to its makers.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    core, own = openvino.Core(), threading.local()
    options = {
        # Left to choose, it would round every layer to 16 bits, positions and all.
        "EXECUTION_MODE_HINT": "ACCURACY",
        "NUM_STREAMS": callers,
        "INFERENCE_NUM_THREADS": max(callers, worker_count()),
        "ENABLE_CPU_PINNING": False,
    }
    compiled = core.compile_model(path, "CPU", options)

    def run(inputs: np.ndarray) -> np.ndarray:
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        return own.request.infer(np.ascontiguousarray(inputs), share_inputs=True)[0]

    return run


def open_session(path: Path, runtime: Runtime, callers: int = 1) -> Session:
    """The cores are shared among that many threads that call it."""
    try:
        return {"openvino": _on_openvino, "onnxruntime": _on_onnxruntime}[runtime](path, callers)
    except Exception as error:  # Each runtime has errors of its own.
        raise InputError(f"{path} cannot be run as an ONNX model: {error}") from error
