"""Run what export.py wrote, and print how far off it is: `python run.py RUNTIME KERNELS|- FOLDER...`."""

from __future__ import annotations

import json
import os
import runpy
import subprocess
import sys
from typing import Any, Callable

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
Run = Callable[[list[Any]], Any]


def onnxruntime(path: str, names: list[list[str]], library: Any) -> Run:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if library:
        options.register_custom_ops_library(str(library))
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, dict(zip(names[0], inputs)))


def opencv(path: str, names: list[list[str]], registered: Any) -> Run:
    import cv2

    net = cv2.dnn.readNetFromONNX(path)

    def run(inputs: list[Any]) -> Any:
        for name, array in zip(names[0], inputs):
            net.setInput(cv2.Mat(array, wrap_channels=False) if array.ndim == 3 else array, name)
        return net.forward(names[1])

    return run


def tvm(path: str, names: list[list[str]], registered: Any) -> Run:
    import onnx
    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    machine = tvm.relax.VirtualMachine(tvm.compile(from_onnx(onnx.load(path)), "llvm"), tvm.cpu())

    def run(inputs: list[Any]) -> Any:
        result = machine["main"](*map(tvm.runtime.tensor, inputs[: len(names[0])]))
        return [value.numpy() for value in (result if len(names[1]) > 1 else [result])]

    return run


def tract(path: str, names: list[list[str]], registered: Any) -> Run:
    import tract

    model = tract.onnx().load(path).into_model().into_runnable()
    return lambda inputs: [value.to_numpy() for value in model.run(inputs[: len(names[0])])]


def onnxruntime_web(path: str, names: list[list[str]], registered: Any) -> Run:
    def run(inputs: list[Any]) -> Any:
        texts = ([str(float(value)).replace("inf", "Infinity") for value in each.flat] for each in inputs)
        feed = {n: {"type": a.dtype.name, "dims": a.shape, "data": t} for n, a, t in zip(names[0], inputs, texts)}
        ended = subprocess.run(
            [os.path.join(sys.prefix, "node/bin/node"), os.path.join(os.path.dirname(__file__), "web.cjs"), path],
            input=json.dumps(feed),
            env={"NODE_PATH": os.path.join(sys.prefix, "node/node_modules")},
            capture_output=True,
            text=True,
        )
        if ended.returncode:
            raise RuntimeError(ended.stderr[-600:])
        return [np.array(each["data"], float).reshape(each["dims"]) for each in json.loads(ended.stdout)]

    return run


def judge(runtime: str, folder: str, registered: Any) -> str:
    with open(os.path.join(folder, "names.txt")) as file:
        names = [line.split() for line in file]
    run = globals()[runtime.replace("-", "_")](os.path.join(folder, "model.onnx"), names, registered)
    data = np.load(os.path.join(folder, "data.npz"))
    for index in sorted({name.partition(".")[0] for name in data.files}):
        inputs, outputs = (
            [data[name] for name in data.files if name.startswith(f"{index}.{k}")] for k in ("in", "out")
        )
        results = run(inputs)
        if len(results) != len(outputs):
            return f"wrong: {len(results)} outputs, expected {len(outputs)}"
        for got, expected in zip(results, outputs):
            if got.squeeze().shape != expected.squeeze().shape or (
                got.ndim == expected.ndim and got.shape != expected.shape
            ):
                return f"wrong on set {index}: shape {got.shape}, expected {expected.shape}"
            got, expected = got.reshape(expected.shape).astype(float), expected.astype(float)
            scale = min(1, np.abs(expected[np.isfinite(expected)]).max(initial=0))
            off = ~np.isclose(got, expected, 1e-2, 1e-3 * scale, equal_nan=True)
            if off.any():
                return f"wrong on set {index}: got {got[off][:3]}, expected {expected[off][:3]}"
    return "right"


if __name__ == "__main__":
    runtime, kernels, *folders = sys.argv[1:]
    register = runpy.run_path(kernels).get(f"register_{runtime}") if kernels != "-" else None
    registered = register() if register else None
    for folder in folders:
        try:
            print(judge(runtime, folder, registered))
        except Exception as error:
            print(f"refused: {' '.join(str(error).split())[:200]}")
