"""Once every verdict of a run is in, look for a remedy for each cell that fails."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from onnx_matrix.diagnosis.subject import examine, holding
from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.loop import each, in_thread
from onnx_matrix.planning.jobs import Job, only
from onnx_matrix.records.cell import Cell, CellKey, Status, Symptom
from onnx_matrix.records.errors import OnnxMatrixError
from onnx_matrix.records.results import Line
from onnx_matrix.repair.fix import Fixer, ranked


def after(engine: Engine, jobs: Sequence[Job], finished: Iterable[list[Line]]) -> Iterator[list[Line]]:
    """The records of `finished`, and then each cell that has a remedy once more, with it."""
    failing: dict[CellKey, Cell] = {}
    for lines in finished:
        failing |= {line.cell.key: line.cell for line in lines if line.cell and _may_be_mended(line.cell)}
        yield lines
    engine.say(f"Looking for remedies for the cells that fail: {len(failing):,}")

    async def produce(give: Callable[[list[Line]], None]) -> None:
        def mend(job: Job) -> None:
            try:
                for key, remedy in _remedies(engine, job, failing):
                    give([Line(cell=replace(failing[key], remedy=remedy))])
            except OnnxMatrixError as error:
                engine.say(f"Warning: the search for a remedy for {job.case.name} stopped: {error}")

        parts = (part for job in jobs for part in only(job, failing))
        await each((in_thread(functools.partial(mend, part)) for part in parts), at_once=engine.resources.parallel + 1)

    yield from engine.loop.stream(produce)


def _may_be_mended(cell: Cell) -> bool:
    return cell.status == Status.FAIL and cell.symptom != Symptom.WRONG_OPSET


def _remedies(engine: Engine, job: Job, failing: dict[CellKey, Cell]) -> Iterator[tuple[CellKey, str]]:
    """Other opsets, exporters and releases are other cells, so they aren't tried."""
    with holding(engine, job):
        for subject in examine(engine, job):
            if subject.cell.key in failing and _may_be_mended(subject.cell):
                for best in ranked(Fixer(engine, subject, subject.job.runtimes).within_the_cell())[:1]:
                    costs = f" (cost: {'; '.join(best.costs)})" if best.costs else ""
                    yield subject.cell.key, "; and ".join(best.changes) + costs
