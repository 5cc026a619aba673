"""One cell's story."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains.recording import lines_of
from onnx_matrix.diagnosis import blockers, exporter, mistakes, source
from onnx_matrix.diagnosis.blockers import Blocker
from onnx_matrix.diagnosis.exporter import Parting
from onnx_matrix.diagnosis.parts import IrreducibleError, is_reducible
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import (
    Subject,
    examine,
    holding,
    is_right,
    is_traceable,
    judged_anew,
    nearest_task,
    other_releases,
    other_tasks,
    usual_runtime,
    with_other_options,
)
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning import axes, grids
from onnx_matrix.planning.jobs import Job
from onnx_matrix.planning.plan import job_for
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Cell, Fault, Stage, Status
from onnx_matrix.records.run import Export
from onnx_matrix.steps.plain import plain
from onnx_matrix.worker.protocol import SAMPLE, SaveInputs


class Explanation(Struct, frozen=True, kw_only=True):
    cell: Cell
    export: Export
    among: int
    """How many cells the flags left open."""
    located: tuple[Located, ...] = ()
    """The nodes of all the blockers, or the place of the parting."""
    how_located: str = ""
    passing: tuple[Cell, ...] = ()
    """The nearest cells that pass."""
    neighbours: int = 0
    """How many cells were run to find them."""
    cause: str = ""
    """A slip in the export call, with the edit that was seen to mend it."""
    blockers: tuple[Blocker, ...] = ()
    parting: Parting | None = None
    warnings: tuple[Blocker, ...] = ()
    """The tracer's."""
    input: Path | None = None
    """Where the input that the cell fails on was saved."""


def failing_input(engine: Engine, subject: Subject) -> Path | None:
    """An .npz file under the graph's input names, which lasts as long as the engine."""
    artifact, name = subject.evidence.artifact, subject.cell.input_set
    if not (artifact and artifact.facts.reference and subject.judged.inferred and name):
        return None
    number = [each.name for each in artifact.facts.reference.sets].index(name)
    step = plain("save the input", SaveInputs(artifact.inputs.path, number, artifact.model.feeds))
    done = engine.loop.wait(engine.do(step, engine.scratch.root))
    return done.folder / SAMPLE if done.answer.ending.done else None


def explain(engine: Engine, request: Request, subject: Subject) -> Explanation:
    if subject.cell.status == Status.PASS:
        return Explanation(cell=subject.cell, export=_export(engine, subject), among=subject.among)
    with holding(engine, subject.job):
        tried = _in_other_runtimes(engine, request, subject)
        # More runtimes are more witnesses, so they may settle a fault that the cell alone left open.
        subject = next(
            (replace(each, among=subject.among) for each in tried if each.cell.key == subject.cell.key), subject
        )
        cells = [each.cell for each in tried if each.cell.key != subject.cell.key]
        cells += [each.cell for each in ([] if _is_wrong_file(subject) else with_other_options(engine, subject))]
        story = _locate(
            engine, subject, Explanation(cell=subject.cell, export=_export(engine, subject), among=subject.among)
        )
        # What the model's own code froze, it freezes at every opset and in every release.
        frozen = bool(story.cause or (subject.cell.blame and _is_wrong_file(subject)))
        job = replace(subject.job, blames=False)
        cells += _in_other_exports(engine, job, 0 if frozen else 4)
    if not frozen and not any(cell.status == Status.PASS and cell.runtime == subject.cell.runtime for cell in cells):
        cells += _in_other_releases(engine, request, job, download=not any(c.status == Status.PASS for c in cells))
    return replace(story, passing=tuple(cell for cell in cells if cell.status == Status.PASS), neighbours=len(cells))


def _is_wrong_file(subject: Subject) -> bool:
    return subject.cell.fault == Fault.EXPORTER and subject.cell.stage == Stage.COMPARE


def _export(engine: Engine, subject: Subject) -> Export:
    return next(line.export for line in lines_of(engine, subject.evidence) if line.export)


def _in_other_runtimes(engine: Engine, request: Request, subject: Subject) -> list[Subject]:
    if subject.judged.inferred is None or _is_wrong_file(subject):
        return []
    job, own = subject.job, subject.judged.runtime
    specs = axes.runtime_specs(replace(request, runtimes=None), grids.named(request.grid), engine.store)
    others = tuple(spec for spec in specs if spec.column != own.column)
    with_kernels = job_for(request, job.case, None, job.tasks, others).runtimes
    return list(examine(engine, replace(job, runtimes=(own, *with_kernels))))


def _in_other_exports(engine: Engine, job: Job, most: int) -> list[Cell]:
    """Each exporter's nearest opsets, until one passes. The other exporter gets at least one."""
    cells: list[Cell] = []
    for task in other_tasks(engine, job):
        own = [cell for cell in cells if cell.exporter == task.exporter]
        room = max(most, task.exporter != job.tasks[0].exporter)
        if len(own) < room and not any(cell.status == Status.PASS for cell in own):
            cells += [each.cell for each in examine(engine, replace(job, tasks=(task,)))]
    return cells


def _in_other_releases(engine: Engine, request: Request, job: Job, download: bool) -> list[Cell]:
    cells: list[Cell] = []
    for other in other_releases(engine, request, job):
        assert other.torch is not None
        task = nearest_task(other)
        if task and (download or engine.builder.is_built(other.torch)):
            cells += [each.cell for each in examine(engine, replace(other, tasks=(task,), blames=False))]
            if cells[-1].status == Status.PASS:
                break
    return cells


def _locate(engine: Engine, subject: Subject, story: Explanation) -> Explanation:
    cell, traceable = subject.cell, is_traceable(subject.job)
    if traceable and cell.fault != Fault.RUNTIME:
        story = replace(story, warnings=tuple(exporter.tracer_warnings(engine, subject)))
        if cause := _cause(engine, subject):
            # Whatever node then fails is innocent.
            return replace(story, cause=cause, cell=replace(cell, blame=None))
    found: list[Blocker] = []
    with suppress(IrreducibleError):
        if traceable and exporter.has_stopped(subject):
            found, how = exporter.blockers(engine, subject), "all that stops the export"
        elif is_reducible(cell) and _is_wrong_anywhere(engine, subject):
            if traceable and (parting := exporter.parting(engine, subject)):
                how = "the graph first parts from eager torch here"
                return replace(story, parting=parting, located=(parting.where,), how_located=how)
        elif is_reducible(cell) and not (cell.stage == Stage.RUN and cell.fault == Fault.EXPORTER):
            found, how = list(blockers.in_runtime(engine, subject)), f"all that is in {cell.runtime}'s way"
    if found:
        located = tuple(node for blocker in found for node in blocker.nodes)
        return replace(story, blockers=tuple(found), located=located, how_located=how)
    if cell.blame is None:
        return story
    where = Located(op=cell.blame.op, blame=cell.blame, text=source.text_of(cell.blame, subject.job, engine.store))
    if cell.stage == Stage.RUN and cell.fault == Fault.EXPORTER:
        how = "the file only fits the example's sizes, and that shows here; the cause may come earlier"
    else:
        how = {Stage.EXPORT: "the export stopped here", Stage.COMPARE: "this line is blamed"}.get(
            cell.stage or Stage.LOAD, "the error names this operator"
        )
    return replace(story, located=(where,), how_located=how)


def _cause(engine: Engine, subject: Subject) -> str:
    """Judged in the usual runtime, since the cell's own may have other obstacles besides."""
    usual, artifact = usual_runtime(engine), subject.evidence.artifact
    for mistake in mistakes.suspected(subject):
        if artifact is None or judged_anew(engine, subject, artifact, [usual])[0].cell.status == Status.PASS:
            break
        [mended] = examine(engine, replace(subject.job, source=mistake.source, runtimes=(usual,), blames=False))
        if mended.cell.status == Status.PASS:
            return f"{mistake.cause}: {mistake.remedy}"
    return ""


def _is_wrong_anywhere(engine: Engine, subject: Subject) -> bool:
    """Whether the file's values are wrong, as far as anything tells."""
    cell, artifact = subject.cell, subject.evidence.artifact
    if cell.stage != Stage.COMPARE or cell.fault or artifact is None:
        return _is_wrong_file(subject)
    return not is_right(judged_anew(engine, subject, artifact, [usual_runtime(engine)])[0].cell)
