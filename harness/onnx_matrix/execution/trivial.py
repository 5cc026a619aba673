"""The trivial model that an environment must pass before its verdicts count."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from onnx_matrix.environments.catalogue import TORCH
from onnx_matrix.environments.spec import Spec
from onnx_matrix.execution.process import WORKER, Reply
from onnx_matrix.records.cell import Exporter
from onnx_matrix.records.errors import SetupError
from onnx_matrix.verdicts import arrays
from onnx_matrix.verdicts.facts import Ending
from onnx_matrix.verdicts.verdict import describe

MODEL = WORKER / "check_model.onnx"
"""`y = Relu(x)` on float[2, 3], at opset 11 and IR version 6, which every runtime release takes."""
_INPUT = np.array([[-1, 2, -3], [4, -5, 6]], np.float32)


def check(spec: Spec, exporter: Exporter | None, folder: Path, ask: Callable[[dict[str, Any]], Reply]) -> None:
    problem = _export(exporter, folder, ask) if spec.library == TORCH else _run(spec, folder, ask)
    if problem:
        remedy = "repair it" if spec.python else f"`onnx-matrix envs prune {spec.release}` lets it be built again"
        raise SetupError(f"the environment of {spec} fails a trivial model ({problem}): {remedy}")


def _export(exporter: Exporter | None, folder: Path, ask: Callable[[dict[str, Any]], Reply]) -> str | None:
    path = folder / "model.onnx"
    opset = 18 if exporter == Exporter.DYNAMO else 11
    task = {"exporter": exporter, "opset": opset, "path": str(path), "folder": str(folder), "embed": False}
    job = {"action": "export", "script": str(WORKER / "check_case.py"), "tasks": [task], "call": 1}
    job |= {"reads": str(folder / "reads"), "arguments": [], "python_path": []}
    job |= dict.fromkeys(("assigns_other_inputs", "static", "fresh"), False)
    reply = ask(job | dict.fromkeys(("folder", "directory", "extensions"), str(folder)))
    return _problem(reply) or _problem(reply["outcome0"]) or (None if path.is_file() else "no file was written")


def _run(spec: Spec, folder: Path, ask: Callable[[dict[str, Any]], Reply]) -> str | None:
    inputs, out = folder / arrays.INPUTS, folder / "out"
    out.mkdir()
    arrays.save(inputs, {"0.0": _INPUT})
    job = {"action": "run", "library": spec.library, "model": str(MODEL), "inputs": str(inputs), "folder": str(out)}
    if problem := _problem(ask(job | {"outputs": ["y"], "feeds": [["x", 0]], "sets": 1, "kernels": None})):
        return problem
    right = np.array_equal(arrays.load(out / arrays.OUTPUTS)["0.0"].ravel(), np.maximum(_INPUT, 0).ravel())
    return None if right else "a Relu gives wrong values"


def _problem(reply: Reply) -> str | None:
    ending = msgspec.convert(reply, Ending)
    return None if ending.done else describe(ending, ending.stage or "start-up")[1]
