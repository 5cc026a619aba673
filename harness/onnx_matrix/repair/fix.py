"""Search for a change that makes a cell work. Each is judged as a cell is: the whole model, on every input set."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains import cells, exports
from onnx_matrix.diagnosis.subject import (
    Subject,
    examine,
    holding,
    nearest_task,
    other_releases,
    other_tasks,
    subjects_of,
)
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Cell, Exporter, Status, Symptom, version_order
from onnx_matrix.steps.plain import plain
from onnx_matrix.worker.protocol import Rewrite, Rewritten

_ENOUGH_PAIRS = 2


class Attempt(Struct, frozen=True, kw_only=True):
    changes: tuple[str, ...]
    costs: tuple[str, ...]
    cell: Cell
    works: bool
    file: Path | None = None
    """The model that was judged. It is gone when the search is over."""


class Remedies(Struct, frozen=True, kw_only=True):
    cell: Cell
    among: int
    working: tuple[Attempt, ...]
    """Smallest change first, and those with a caveat last."""
    failed: tuple[Attempt, ...]
    saved: Path | None
    """The first working one's model."""


class _Change(Struct, frozen=True, kw_only=True):
    """One thing that a user could do. Two of one kind exclude each other."""

    kind: str
    opset: int | None = None
    exporter: Exporter | None = None
    rewrite: str | None = None
    """A function of `worker/graphs/rewrites.py`."""


def search(engine: Engine, request: Request, subject: Subject) -> list[Attempt]:
    """All that was tried, smallest change first. Pairs, then other releases, are tried only if nothing less works."""
    attempts: list[Attempt] = []
    searcher = _Searcher(engine, subject)

    def found(at_least: int = 1) -> bool:
        return sum(attempt.works for attempt in attempts) >= at_least

    with holding(engine, subject.job):
        singles = _changes(engine, subject.job)
        for change in singles:
            if change.kind not in searcher.working:
                attempts += searcher.attempt(subject.job, (change,))
        for pair in () if found() else _pairs(singles):
            attempts += searcher.attempt(subject.job, pair)
            if found(_ENOUGH_PAIRS):
                break
    releases = [] if found() else other_releases(engine, request, subject.job)
    # Each release alone, and only then the newest with a second change.
    for job, paired in (*((job, False) for job in releases), *((job, True) for job in _newest(releases))):
        if task := nearest_task(job):
            job = replace(job, tasks=(task,))
            with holding(engine, job):
                for changes in [(change,) for change in _changes(engine, job)] if paired else [()]:
                    attempts += searcher.attempt(job, changes)
                    if found():
                        return attempts
    return attempts


def _newest(jobs: list[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: version_order(job.torch.version if job.torch else None))[-1:]


def _changes(engine: Engine, job: Job) -> list[_Change]:
    changes = [_Change(kind="embed", rewrite="embed_weights" if job.case.is_model else None)]
    own, tasks = job.tasks[0], other_tasks(engine, job)
    changes += [_Change(kind="opset", opset=task.opset) for task in tasks if task.exporter == own.exporter]
    changes += [_Change(kind="inline", rewrite="inline_functions")]
    changes += [_Change(kind="defaults", rewrite="drop_default_attributes")]
    changes += [_Change(kind="exporter", exporter=name) for name in {task.exporter for task in tasks} - {own.exporter}]
    return changes if job.case.is_model else [*changes, _Change(kind="static")]


def _pairs(changes: list[_Change]) -> Iterator[tuple[_Change, ...]]:
    return (pair for pair in itertools.combinations(changes, 2) if pair[0].kind != pair[1].kind)


class _Searcher:
    def __init__(self, engine: Engine, subject: Subject) -> None:
        self._engine = engine
        self._subject = subject
        self.working: set[str] = set()
        """The kinds of change that have worked."""

    def attempt(self, job: Job, changes: tuple[_Change, ...]) -> list[Attempt]:
        """Nothing, if one of the changes would change nothing."""
        kinds = {change.kind for change in changes if not change.rewrite}
        exporter = next((change.exporter for change in changes if change.exporter), job.tasks[0].exporter)
        opset = next((change.opset for change in changes if change.opset), job.tasks[0].opset)
        job = replace(job, tasks=(Task(exporter, opset),))
        if job.torch:
            task = nearest_task(job)
            if task is None or ("opset" in kinds and task.opset != opset):
                return []
            job = replace(job, tasks=(task,))
        subject = next(examine(self._engine, job))
        facts = subject.evidence.artifact.facts if subject.evidence.artifact else None
        if "embed" in kinds and not (facts and facts.graph and facts.graph.external and exporter == Exporter.DYNAMO):
            return []
        if "static" in kinds and not (facts and facts.called.dynamic):
            return []
        if kinds & {"embed", "static"}:
            job = replace(job, embed="embed" in kinds, static="static" in kinds)
            subject = next(examine(self._engine, job))
        said = list(self._describe(job))
        for rewrite in filter(None, (change.rewrite for change in changes)):
            rewritten = self._rewrite(subject, rewrite)
            if rewritten is None:
                return []
            subject, said = rewritten[0], [*said, rewritten[1]]
        works = self._works(subject.cell)
        self.working |= {change.kind for change in changes if works and subject.cell.status == Status.PASS}
        advice, costs = tuple(text for text, _ in said), tuple(dict.fromkeys(cost for _, cost in said if cost))
        return [Attempt(changes=advice, costs=costs, cell=subject.cell, works=works, file=_file(subject))]

    def _works(self, cell: Cell) -> bool:
        caveat = cell.status == Status.PARTIAL and cell.symptom != Symptom.UNVERIFIED
        return cell.status == Status.PASS or (caveat and self._subject.cell.status != Status.PARTIAL)

    def _describe(self, job: Job) -> Iterator[tuple[str, str]]:
        original, (exporter, opset) = self._subject.cell, job.tasks[0]
        if job.torch and job.torch.version != original.torch:
            yield f"export with torch {job.torch.version}", "another torch release"
        if exporter != original.exporter:
            yield f"use the {exporter} exporter: dynamo={exporter == Exporter.DYNAMO}", ""
        if opset != original.opset:
            yield f"use opset {opset}: opset_version={opset}", ""
        if job.embed:
            yield "embed the weights: external_data=False", "the file must stay under 2 GB"
        if job.static:
            yield (
                "use static shapes: leave out dynamic_axes and dynamic_shapes",
                "the dynamic axes are lost, so only the example's shape works",
            )

    def _rewrite(self, subject: Subject, name: str) -> tuple[Subject, tuple[str, str]] | None:
        """None if there is nothing to change, or the file is too broken or too large for it."""
        engine, job, artifact = self._engine, subject.evidence.job, subject.evidence.artifact
        if artifact is None or subject.judged.inferred is None:
            return None
        wait, folder = engine.loop.wait, engine.scratch.new_folder()
        done = wait(engine.do(plain(name, Rewrite(artifact.path, name), job.case.settings.timeout), folder))
        if not (rewritten := done.answer.last(Rewritten)):
            return None
        changed = wait(exports.with_file(engine, job.case, artifact, done, folder))
        evidence = wait(cells.of_artifact(engine, job, subject.evidence.task, changed, folder))
        return subjects_of(engine, evidence)[0], (rewritten.advice, rewritten.cost)


def _file(subject: Subject) -> Path | None:
    artifact = subject.evidence.artifact
    return Path(artifact.path) if artifact and subject.judged.inferred else None


def save(attempt: Attempt, folder: Path) -> Path:
    """Copy a working model, and any weights beside it, into `folder`."""
    assert attempt.file is not None
    for file in attempt.file.parent.iterdir():
        if file.suffix not in (".tensors", ".json") and file.is_file():
            shutil.copyfile(file, folder / file.name)
    return folder / attempt.file.name
