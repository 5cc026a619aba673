"""A folder for an upstream bug report: the reduced model, its data, a script that needs only the runtime, versions."""

import os
import platform
import re
import shutil
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains.recording import cleaned
from onnx_matrix.diagnosis.parts import has_same_cause
from onnx_matrix.diagnosis.reduce import Reduced
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.settings import read_text
from onnx_matrix.records.cell import Cell, Stage
from onnx_matrix.records.files import write_atomically
from onnx_matrix.steps.plain import plain
from onnx_matrix.targets import options
from onnx_matrix.targets.catalogue import catalogue, errors_of
from onnx_matrix.verdicts.verdict import of_ending
from onnx_matrix.worker.protocol import MODEL, RunRepro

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
    """Whether the folder's script failed as the cell does, when it was run by itself."""
    script_otherwise: str | None = None
    """How it failed, if that was in another way."""


def write(engine: Engine, subject: Subject, reduced: Reduced, folder: Path) -> Reduction:
    for file in (*reduced.folder.glob(f"{MODEL}*"), reduced.folder / "data.npz"):
        shutil.copyfile(file, folder / file.name)
    hide = engine.secrets(subject.judged.runtime.extras).hide
    if kernels := subject.job.case.kernels:
        write_atomically(folder / _KERNELS, hide(read_text(Path(kernels))))
    runtime = subject.judged.runtime
    write_atomically(folder / SCRIPT, _script(subject, reduced))
    resolved = engine.builder.resolve(runtime)
    pins = resolved.requirements or [f"{name}=={version}" for name, version in resolved.record.packages.items()]
    write_atomically(folder / "requirements.txt", hide("".join(f"{pin}\n" for pin in pins)))
    write_atomically(folder / "README.md", hide(_readme(subject, reduced, resolved.record.python)))
    same, how = _try_script(engine, subject, folder)
    return Reduction(
        cell=subject.cell,
        among=subject.among,
        nodes=reduced.nodes,
        before=reduced.before,
        runs=reduced.runs,
        message=reduced.message,
        folder=folder,
        script_fails=same,
        script_otherwise=None if same else how,
    )


def _try_script(engine: Engine, subject: Subject, folder: Path) -> tuple[bool, str | None]:
    """Whether it fails as the cell does, and how it fails if it does at all."""
    runtime, original = subject.judged.runtime, subject.judged.verdict
    step = plain(SCRIPT, RunRepro(str(folder.absolute() / SCRIPT)), subject.job.case.settings.timeout, runtime)
    ending = engine.loop.wait(engine.do(replace(step, forks=False), engine.scratch.root)).answer.ending
    if ending.done:
        return False, None
    verdict = of_ending(ending, Stage.RUN, errors_of(runtime.library))
    wrong = bool(ending.errors) and ending.errors[0].kinds[0] == "WrongOutput"
    same = wrong if original.stage == Stage.COMPARE else has_same_cause(verdict, original)
    return same, cleaned(engine, subject.job, verdict.message or "")


def _script(subject: Subject, reduced: Reduced) -> str:
    """The very adapter that gave the verdict, and then a comparison."""
    library = subject.judged.runtime.library
    runtime, register = catalogue().runtime(library), f"register_{library.replace('-', '_')}"
    parts = {
        "adapter": re.sub(r"^# mypy: .*\n", "", read_text(Path(runtime.adapter)), flags=re.MULTILINE).strip(),
        "inputs": repr(list(reduced.cut.inputs)),
        "outputs": repr(list(reduced.cut.outputs)),
        "options": repr(options.read(library, subject.judged.runtime.options)),
        "registered": f'vars(__import__("kernels")).get("{register}", list)()' if subject.job.case.kernels else "None",
    }
    template = Path(__file__).with_name("repro.py.txt").read_text("utf-8")
    return re.sub(r"\{\{ (\w+) \}\}", lambda slot: parts[slot[1]], template)


def _readme(subject: Subject, reduced: Reduced, python: str) -> str:
    cell = subject.cell
    origin = f"torch {cell.torch}, {cell.exporter} exporter, " if cell.torch else ""
    values = f"computed by {reduced.values_from}" if reduced.values_from else "stand-ins, since nothing runs the model"
    lines = [
        f"# {' '.join(cell.column)}: {', '.join(node.op for node in reduced.nodes[:8])}",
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
