"""OpenVINO, on its CPU device. A kernels file returns a list of extensions."""

from __future__ import annotations

import sys
from typing import Any

from ..tensors import Raw
from . import Model, Session

# Importing OpenVINO's converter sends telemetry. Reading an ONNX file doesn't need it, and the package does without.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

# Left alone, it computes in bfloat16 on the processors that can, and the verdict would depend on the machine.
_SETTINGS = {"EXECUTION_MODE_HINT": "ACCURACY", "INFERENCE_NUM_THREADS": 1}


def load(model: Model, registered: Any) -> Session:
    core = openvino.Core()
    for extension in registered or ():
        core.add_extension(extension)
    compiled = core.compile_model(model.path, "CPU", _SETTINGS)

    def run(feed: dict[str, Any]) -> list[Any]:
        request = compiled.create_infer_request()
        # OpenVINO drops unused inputs. Tensors, unlike arrays, are never cast on the way in.
        taken = {name for port in compiled.inputs for name in port.get_names()}
        request.infer({name: _to_tensor(value) for name, value in feed.items() if name in taken})
        return [_from_tensor(tensor) for tensor in request.output_tensors]

    return run


def _to_tensor(value: Any) -> Any:
    if not isinstance(value, Raw):
        return openvino.Tensor(value)
    if value.dtype != "bfloat16":
        raise TypeError(f"OpenVINO's Python interface takes no {value.dtype} input")
    return openvino.Tensor(value.bits, openvino.Shape(value.bits.shape), openvino.Type.bf16)


def _from_tensor(tensor: Any) -> Any:
    data = tensor.data.copy()
    return Raw(data.view("u2"), "bfloat16") if tensor.element_type == openvino.Type.bf16 else data
