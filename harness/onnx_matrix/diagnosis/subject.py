"""The one cell that a command is about."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from onnx_matrix.chains import jobs as chain
from onnx_matrix.chains import recording
from onnx_matrix.chains.cells import Evidence, Judged, of_artifact
from onnx_matrix.chains.exports import Artifact, exports_of, run
from onnx_matrix.chains.planning import opsets_of, plan_for
from onnx_matrix.engine.engine import Engine
from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning import axes, grids
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.planning.plan import job_for
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Cell, Exporter, Stage, Status, Symptom
from onnx_matrix.records.errors import SetupError, UsageError
from onnx_matrix.steps.step import Done
from onnx_matrix.targets import options
from onnx_matrix.targets.catalogue import TORCH, known_opsets
from onnx_matrix.verdicts.verdict import Verdict
from onnx_matrix.worker.protocol import Outcome, RunScript

USUAL_OPSET = 18


class Subject(Struct, frozen=True):
    evidence: Evidence
    judged: Judged
    cell: Cell
    among: int = 1
    """How many cells the flags left open."""

    @property
    def job(self) -> Job:
        """For this cell alone."""
        return replace(self.evidence.job, tasks=(self.evidence.task,), runtimes=(self.judged.runtime,))


def jobs_of(engine: Engine, request: Request) -> list[Job]:
    """The request's jobs, newest torch first."""
    jobs = plan_for(engine, request).jobs
    if len(names := sorted({job.case.name for job in jobs})) > 1:
        some = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
        raise UsageError(f"{request.cases[0]} holds {len(names)} cases: name one of them ({some})")
    return list(reversed(jobs))


def in_order(tasks: tuple[Task, ...]) -> list[Task]:
    """The usual opset first: dynamo writes no older one of its own."""
    return sorted(tasks, key=lambda task: (abs((task.opset or 0) - USUAL_OPSET), task.exporter == Exporter.DYNAMO))


def holding(engine: Engine, job: Job) -> AbstractContextManager[None]:
    """Keep the job's torch worker warm between calls."""
    return engine.holding(job.torch, exports_of(job))


def examine(engine: Engine, job: Job) -> Iterator[Subject]:
    for evidence in chain.examine(engine, job):
        yield from subjects_of(engine, evidence)


def subjects_of(engine: Engine, evidence: Evidence) -> list[Subject]:
    cells = [line.cell for line in recording.lines_of(engine, evidence) if line.cell]
    return [Subject(evidence, judged, cell) for judged, cell in zip(evidence.cells, cells, strict=True)]


def choose(engine: Engine, request: Request, suits: Callable[[Subject], bool] = lambda subject: True) -> Subject:
    """The first failure that suits, from the newest torch and the usual opset on; else the worst cell of all."""
    jobs, seen = jobs_of(engine, request), []
    among = sum(job.cells for job in jobs)
    for job in jobs:
        with holding(engine, job):
            for task in in_order(job.tasks):
                found = sorted(examine(engine, replace(job, tasks=(task,))), key=lambda one: _gravity(one.cell))
                seen += found
                worst = found[0].cell
                if worst.status == Status.FAIL and worst.symptom != Symptom.WRONG_OPSET and suits(found[0]):
                    return replace(found[0], among=among)
    subject = min(seen, key=lambda one: _gravity(one.cell))
    if subject.cell.status == Status.ERROR:
        raise SetupError(subject.cell.message)
    return replace(subject, among=among)


def _gravity(cell: Cell) -> tuple[int, bool, bool]:
    order = (Status.FAIL, Status.ERROR, Status.PARTIAL, Status.PASS, Status.SKIP)
    return order.index(cell.status), cell.stage != Stage.COMPARE, cell.symptom != Symptom.CRASH


def usual_runtime(engine: Engine) -> Spec:
    """The default grid's first, which tells what a file means."""
    grid = grids.named(grids.DEFAULT)
    name, version = grid.runtimes[0]
    return axes.managed(name, version or "latest", grid.date, engine.store)


def is_right(verdict: Verdict | Cell) -> bool:
    """A pass, or right values with a caveat."""
    return verdict.status == Status.PASS or (verdict.status == Status.PARTIAL and verdict.symptom != Symptom.UNVERIFIED)


def judged_anew(engine: Engine, subject: Subject, artifact: Artifact, runtimes: Sequence[Spec]) -> list[Subject]:
    """The subject's cell in these runtimes, with that file."""
    job, folder = replace(subject.job, runtimes=tuple(runtimes), blames=False), engine.scratch.new_folder()
    return subjects_of(engine, engine.loop.wait(of_artifact(engine, job, subject.evidence.task, artifact, folder)))


def with_other_options(engine: Engine, subject: Subject) -> list[Subject]:
    """The cell under each other value of its runtime's options."""
    runtime, artifact = subject.judged.runtime, subject.evidence.artifact
    if artifact is None or subject.judged.inferred is None:
        return []
    others = options.alternatives(runtime.library, runtime.version, runtime.options)
    return judged_anew(engine, subject, artifact, [replace(runtime, options=text) for text in others])


def ask(engine: Engine, job: Job, kind: type[RunScript], **fields: Any) -> Done[Outcome]:
    """Run the job's script up to its export call, and put a question there."""
    with holding(engine, job):
        return engine.loop.wait(run(engine, job, tuple(exports_of(job)), engine.scratch.root, kind=kind, **fields))


def is_traceable(job: Job) -> bool:
    """Whether the file is the work of one export call, which `ask` can get to."""
    return job.torch is not None and not job.is_whole


def other_tasks(engine: Engine, job: Job) -> list[Task]:
    """Each exporter and opset of the full grid that the job's release has, nearest to the job's own first."""
    if job.torch is None:
        return []
    own, full = job.tasks[0], grids.named("full")
    wanted = {*full.opsets, own.opset}
    tasks = [
        Task(name, opset)
        for name, opsets in opsets_of(engine, job.torch).items()
        for opset in opsets
        if opset in wanted
    ]
    return sorted(
        (task for task in tasks if task != own),
        key=lambda task: (task.exporter != own.exporter, abs((task.opset or 0) - (own.opset or 0)), -(task.opset or 0)),
    )


def other_releases(engine: Engine, request: Request, job: Job) -> list[Job]:
    """The job in other torch releases: the installed ones, nearest first, then the grid's, which cost a download."""
    if job.torch is None or job.torch.python:
        return []
    grid, own = grids.named(request.grid), job.torch
    prefix, suffix = f"{TORCH}-", f"-{own.backend}" if own.backend else ""
    names = [release.name for release in engine.store.releases() if release.environments]
    installed = [
        name.removeprefix(prefix).removesuffix(suffix)
        for name in names
        if name.startswith(prefix) and name.endswith(suffix)
    ]
    line = sorted({own.version, *(version for version in installed if "-" not in version)}, key=Version)
    nearest = sorted(
        line, key=lambda version: (abs(line.index(version) - line.index(own.version)), -line.index(version))
    )
    exact = [version for version in reversed(grid.torch) if version[0].isdigit() and version.count(".") == 2]
    return [
        job_for(
            request,
            job.case,
            Spec(library=TORCH, version=version, date=grid.date, backend=own.backend),
            job.tasks,
            job.runtimes,
        )
        for version in dict.fromkeys([*nearest, *exact])
        if version != own.version
    ]


def nearest_task(job: Job) -> Task | None:
    """The job's task, or the same exporter at the nearest opset that its release has."""
    assert job.torch is not None
    exporter, opset = job.tasks[0]
    available = known_opsets(job.torch.version)
    if available is None or exporter is None:
        return job.tasks[0]
    opsets = available.get(exporter, ())
    return Task(exporter, min(opsets, key=lambda each: abs(each - (opset or 0)))) if opsets else None
