"""Shrink a graph to the few nodes that still fail in the same way."""

from pathlib import Path

from msgspec import Struct

from onnx_matrix.chains.recording import cleaned
from onnx_matrix.diagnosis.parts import IrreducibleError, Parts, is_same
from onnx_matrix.diagnosis.source import Located, of_node
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.engine.engine import Engine
from onnx_matrix.worker.protocol import CutOut


class Reduced(Struct, frozen=True, kw_only=True):
    nodes: tuple[Located, ...]
    before: int
    runs: int
    message: str
    """How the smaller graph fails."""
    values_from: str | None
    """What computed the intermediate values; None if nothing could, so that they are stand-ins."""
    folder: Path
    """Holds the model and its data."""
    cut: CutOut


def reduce(engine: Engine, subject: Subject) -> Reduced:
    parts, failure = Parts(engine, subject), subject.judged.verdict
    everything = tuple(parts.nodes)
    if not is_same(parts.result_of(everything).verdict, failure):
        reason = "nothing else computes it rightly" if parts.values_from is None else "it fails otherwise when cut"
        raise IrreducibleError(f"{subject.cell.key} can't be reduced, since {reason}: try fix")
    kept = parts.smallest(everything, failure)
    runs, last = parts.runs, parts.cut(kept, engine.scratch.root, for_report=True)
    return Reduced(
        nodes=tuple(of_node(parts.nodes[index], subject.job, engine.store) for index in kept),
        before=len(everything),
        runs=runs,
        message=cleaned(engine, subject.job, parts.run(last).verdict.message or ""),
        values_from=parts.values_from,
        folder=last.folder,
        cut=last.answer.all(CutOut)[0],
    )
