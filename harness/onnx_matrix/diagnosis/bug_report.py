"""A folder for an upstream bug report: the reduced model, its data, a script that needs only the runtime, versions."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from msgspec import Struct

from onnx_matrix.diagnosis.reduce import Reduced
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.execution.cells import tolerance_of
from onnx_matrix.execution.process import WORKER, variables
from onnx_matrix.execution.session import Session
from onnx_matrix.records.cell import Cell
from onnx_matrix.records.files import write_atomically
from onnx_matrix.verdicts import arrays
from onnx_matrix.verdicts.tolerance import allowance

SCRIPT = "repro.py"
_KERNELS = "kernels.py"


class Reduction(Struct, frozen=True, kw_only=True):
    cell: Cell
    among: int
    nodes: tuple[Located, ...]
    before: int
    runs: int
    message: str
    folder: Path
    script_fails: bool
    """Whether the folder's script failed when it was run by itself."""


def write(session: Session, subject: Subject, reduced: Reduced, folder: Path) -> Reduction:
    for file in reduced.model.parent.glob(reduced.model.name + "*"):
        shutil.copyfile(file, folder / file.name)
    data = {f"input{index}": array for index, array in enumerate(reduced.inputs.values())}
    for name, array in reduced.expected.items():
        index = reduced.outputs.index(name)
        data[f"expected{index}"] = array
        if "float" in array.dtype.name:
            data[f"allowed{index}"] = allowance(array.astype(float), array.dtype.name, None, tolerance_of(subject.job))
    arrays.save(folder / "data.npz", data)
    if kernels := subject.job.case.kernels:
        shutil.copyfile(kernels, folder / _KERNELS)
    runtime = subject.judged.runtime
    write_atomically(folder / SCRIPT, _script(subject, reduced))
    resolved = session.builder.resolve(runtime)
    pins = resolved.requirements or [f"{name}=={version}" for name, version in resolved.record.packages.items()]
    write_atomically(folder / "requirements.txt", "".join(f"{pin}\n" for pin in pins))
    write_atomically(folder / "README.md", _readme(subject, reduced, resolved.record.python))
    return Reduction(
        cell=subject.cell,
        among=subject.among,
        nodes=reduced.nodes,
        before=reduced.before,
        runs=reduced.runs,
        message=reduced.message,
        folder=folder,
        script_fails=_script_fails(session, subject, folder),
    )


def _script_fails(session: Session, subject: Subject, folder: Path) -> bool:
    runtime = subject.judged.runtime
    python = session.builder.interpreter(runtime)
    try:
        ended = subprocess.run(
            [python, SCRIPT],
            cwd=folder,
            env=variables(python, runtime.python is None) | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=session.resources.time_limit(subject.job.case.settings.timeout),
        )
    except subprocess.TimeoutExpired:
        return True
    return ended.returncode != 0


def _script(subject: Subject, reduced: Reduced) -> str:
    """The very adapter that gave the verdict, between the few definitions that it needs and a comparison."""
    library = subject.judged.runtime.library
    adapter = (WORKER / "runtimes" / f"{library}.py").read_text("utf-8").partition("import annotations\n")[2]
    parts = {
        "adapter": re.sub(r"^from \..*\n", "", adapter, flags=re.MULTILINE).strip(),
        "inputs": repr(list(reduced.inputs)),
        "outputs": repr(list(reduced.outputs)),
        "registered": f'__import__("kernels").__dict__.get("register_{library}", list)()'
        if subject.job.case.kernels
        else "None",
    }
    template = Path(__file__).with_name("repro.py.txt").read_text("utf-8")
    return re.sub(r"\{\{ (\w+) \}\}", lambda slot: parts[slot[1]], template)


def _readme(subject: Subject, reduced: Reduced, python: str) -> str:
    cell = subject.cell
    origin = f"torch {cell.torch}, {cell.exporter} exporter, " if cell.torch else ""
    values = f"computed by {reduced.values_from}" if reduced.values_from else "stand-ins, since nothing runs the model"
    lines = [
        f"# {cell.runtime} {cell.runtime_version}: {', '.join(node.op for node in reduced.nodes[:8])}",
        "",
        f"    {reduced.message}",
        "",
        f"    pip install -r requirements.txt && python {SCRIPT}",
        "",
        f"Reduced from the {reduced.before} nodes of `{cell.case}` ({origin}opset {cell.opset}).",
        f"The values in data.npz are {values}. Python {python} on {platform.system()} {platform.machine()}.",
        "",
    ]
    for node in reduced.nodes:
        line = f": {os.path.basename(node.blame.file)}:{node.blame.line} `{node.text}`" if node.blame else ""
        lines.append(f"- {node.op} `{node.node or ''}`{line}")
    return "\n".join(lines) + "\n"
