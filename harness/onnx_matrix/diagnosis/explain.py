"""One cell's story."""

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains.recording import lines_of
from onnx_matrix.diagnosis import source
from onnx_matrix.diagnosis.reduce import IrreducibleError, Reducer, is_reducible
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import Subject, choose, examine, holding, nearest_task, other_releases, other_tasks
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning import axes, grids
from onnx_matrix.planning.jobs import Job
from onnx_matrix.planning.plan import job_for
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Cell, Fault, Stage, Status
from onnx_matrix.records.run import Export

_MOST_NODES = 12


class Explanation(Struct, frozen=True, kw_only=True):
    cell: Cell
    export: Export
    among: int
    """How many cells the flags left open."""
    located: tuple[Located, ...] = ()
    how_located: str = ""
    passing: tuple[Cell, ...] = ()
    """The nearest cells that pass."""
    neighbours: int = 0
    """How many cells were run to find them."""


def explain(engine: Engine, request: Request) -> Explanation:
    subject = choose(engine, request)
    if subject.cell.status == Status.PASS:
        return Explanation(cell=subject.cell, export=_export(engine, subject), among=subject.among)
    with holding(engine, subject.job):
        tried = _in_other_runtimes(engine, request, subject)
        # More runtimes are more witnesses, so they may settle a fault that the cell alone left open.
        subject = next(
            (replace(each, among=subject.among) for each in tried if each.cell.key == subject.cell.key), subject
        )
        cells = [each.cell for each in tried if each.cell.key != subject.cell.key]
        cells += _in_other_exports(engine, subject.job)
    if not any(cell.status == Status.PASS and cell.runtime == subject.cell.runtime for cell in cells):
        cells += _in_other_releases(
            engine, request, subject.job, download=not any(c.status == Status.PASS for c in cells)
        )
    located, how = _locate(engine, subject)
    return Explanation(
        cell=subject.cell,
        export=_export(engine, subject),
        among=subject.among,
        located=located,
        how_located=how,
        passing=tuple(cell for cell in cells if cell.status == Status.PASS),
        neighbours=len(cells),
    )


def _export(engine: Engine, subject: Subject) -> Export:
    return next(line.export for line in lines_of(engine, subject.evidence) if line.export)


def _in_other_runtimes(engine: Engine, request: Request, subject: Subject) -> list[Subject]:
    if subject.judged.inferred is None:
        return []
    job, own = subject.job, subject.judged.runtime
    specs = axes.runtime_specs(replace(request, runtimes=None), grids.named(request.grid), engine.store)
    others = tuple(spec for spec in specs if spec.column != own.column)
    with_kernels = job_for(request, job.case, None, job.tasks, others).runtimes
    return list(examine(engine, replace(job, runtimes=(own, *with_kernels))))


def _in_other_exports(engine: Engine, job: Job) -> list[Cell]:
    """Each exporter's nearest opsets, until one passes."""
    cells: list[Cell] = []
    for task in other_tasks(engine, job):
        own = [cell for cell in cells if cell.exporter == task.exporter]
        if len(own) < 4 and not any(cell.status == Status.PASS for cell in own):
            cells += [each.cell for each in examine(engine, replace(job, tasks=(task,)))]
    return cells


def _in_other_releases(engine: Engine, request: Request, job: Job, download: bool) -> list[Cell]:
    cells: list[Cell] = []
    for other in other_releases(engine, request, job):
        assert other.torch is not None
        task = nearest_task(other)
        if task and (download or engine.builder.is_built(other.torch)):
            cells += [each.cell for each in examine(engine, replace(other, tasks=(task,)))]
            if cells[-1].status == Status.PASS:
                break
    return cells


def _locate(engine: Engine, subject: Subject) -> tuple[tuple[Located, ...], str]:
    cell = subject.cell
    if cell.blame:
        text = source.text_of(cell.blame, subject.job, engine.store)
        how = "the export stopped here" if cell.stage == Stage.EXPORT else "the error names this operator"
        return (Located(op=cell.blame.op, blame=cell.blame, text=text),), how
    if not is_reducible(cell):
        return (), ""
    try:
        reducer = Reducer(engine, subject)
        if cell.stage == Stage.COMPARE and cell.fault == Fault.EXPORTER:
            nodes = reducer.feeding_the_wrong_output()
            if not 0 < len(nodes) <= _MOST_NODES:
                return (), "the file itself is wrong, and eager torch has no values for its nodes to be held against"
            return nodes, "the file itself is wrong, and these nodes make the wrong output"
        reduced = reducer.reduce()
    except IrreducibleError as error:
        return (), str(error)
    return reduced.nodes, f"{len(reduced.nodes)} of the {reduced.before} nodes fail in the same way on their own"
