"""TVM Relax, compiled for LLVM. A kernels file adds converters to the ONNX frontend."""

# mypy: disable-error-code="import-not-found"

import os
from typing import Any, Callable

import numpy as np
import onnx

# A forked child hangs if its parent has used a thread pool.
os.environ["TVM_NUM_THREADS"] = "1"
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

ML_DTYPES = True


def warm_up(path: str) -> None:
    _compile(path)


def _compile(path: str) -> Any:
    # No shape_dict: it would hide what goes wrong with dynamic shapes.
    return tvm.compile(from_onnx(onnx.load(path)), "llvm")


def load(model: Any) -> Callable[[dict[str, Any]], list[Any]]:
    machine = relax.VirtualMachine(_compile(model.path), tvm.cpu())

    def run(feed: dict[str, Any]) -> list[Any]:
        # By position, since TVM renames inputs.
        result = machine["main"](*(tvm.runtime.tensor(tensor) for tensor in feed.values()))
        return [_to_numpy(value) for value in (result if len(model.outputs) > 1 else [result])]

    return run


def _to_numpy(value: Any) -> Any:
    if hasattr(value, "numpy"):
        return value.numpy()
    if isinstance(value, (int, float)):
        return np.asarray(value)
    if all(isinstance(item, int) for item in value):
        return np.array(list(value), np.int64)  # A Shape.
    return list(value)
