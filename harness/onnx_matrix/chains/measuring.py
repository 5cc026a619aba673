"""Once every verdict is in, time the cells that work, one at a time."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from onnx_matrix.chains.exports import Artifact, exports_of
from onnx_matrix.chains.jobs import examine
from onnx_matrix.chains.recording import cleaned
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.jobs import Job, only
from onnx_matrix.records.cell import CellKey, Status
from onnx_matrix.records.errors import OnnxMatrixError
from onnx_matrix.records.results import Line
from onnx_matrix.records.timings import EAGER, Timing
from onnx_matrix.steps.infer import infer
from onnx_matrix.steps.measure import timed
from onnx_matrix.steps.script import run_script
from onnx_matrix.steps.step import Step
from onnx_matrix.targets.catalogue import catalogue
from onnx_matrix.worker.protocol import Timed

_WORKING = (Status.PASS, Status.PARTIAL)


def after(engine: Engine, jobs: Sequence[Job], finished: Iterable[list[Line]], threads: int) -> Iterator[list[Line]]:
    """The records of `finished`, and then the timings."""
    working: set[CellKey] = set()
    for lines in finished:
        working.update(line.cell.key for line in lines if line.cell and line.cell.status in _WORKING)
        yield lines
    engine.say(f"Measuring the cells that work: {len(working):,}")
    sitting = _Sitting(engine, threads, working)
    for job in jobs:
        if parts := list(only(job, working)):
            source = job.against or job
            with engine.holding(source.torch, exports_of(source)):
                yield from ([Line(timing=timing)] for part in parts for timing in sitting.of_cells(part))
                if source.torch and not source.is_whole:
                    yield [Line(timing=sitting.of_eager(source, job.case.name))]


class _Sitting:
    def __init__(self, engine: Engine, threads: int, working: set[CellKey]) -> None:
        self._working = working
        self._engine, self._threads, self._name = engine, threads, uuid.uuid4().hex[:12]
        self._known: dict[object, Timed | str] = {}

    def of_cells(self, job: Job) -> Iterator[Timing]:
        """The files come from the cache. Equal ones share a timing, or noise alone would tell them apart."""
        for evidence in examine(self._engine, job):
            for cell in evidence.cells:
                artifact, runtime = evidence.artifact, cell.runtime
                threads = self._threads if catalogue().runtime(runtime.library).threads else 1
                timing = Timing(
                    **evidence.job.export_key(evidence.task)._asdict(),
                    runtime=runtime.library,
                    runtime_version=runtime.version,
                    runtime_options=runtime.options,
                    sitting=self._name,
                    threads=threads,
                )
                if timing.key not in self._working:
                    continue
                if artifact is None or cell.verdict.status not in _WORKING:
                    yield self._filled(job, timing, f"it did not work a second time: {cell.verdict.message}")
                    continue
                model = artifact.model
                same = (timing.case, model.file.digest or model.file.path, model.inputs.digest, model.feeds, runtime)
                if same not in self._known:
                    self._known[same] = self._time(infer(evidence.job.case, model, runtime), threads)
                yield self._filled(job, replace(timing, file_bytes=_size(artifact)), self._known[same])

    def of_eager(self, job: Job, case: str) -> Timing:
        assert job.torch is not None
        engine, version = self._engine, job.torch.version
        extensions = engine.store.root / "extensions" / engine.loop.wait(engine.environment(job.torch)).id
        step = run_script(job, (), extensions, engine.store.root / "claims")
        key = CellKey(case, version, None, None, EAGER, version)._asdict()
        timing = Timing(**key, sitting=self._name, threads=self._threads)
        return self._filled(job, timing, self._time(step, self._threads))

    def _time(self, step: Step[Any], threads: int) -> Timed | str:
        try:
            return self._engine.loop.wait(self._engine.alone(timed(step, threads), threads))
        except OnnxMatrixError as error:
            return str(error)

    def _filled(self, job: Job, timing: Timing, found: Timed | str) -> Timing:
        if isinstance(found, str):
            return replace(timing, problem=cleaned(self._engine, job, found))
        return replace(
            timing,
            load_seconds=found.load,
            median_seconds=found.median,
            low_seconds=found.low,
            high_seconds=found.high,
            calls=found.calls,
            peak_bytes=found.peak_bytes,
        )


def _size(artifact: Artifact) -> int:
    """With its external weights."""
    assert artifact.facts.graph is not None
    external = (os.path.join(os.path.dirname(artifact.path), name) for name in artifact.facts.graph.external)
    return sum(map(os.path.getsize, filter(os.path.isfile, {artifact.path, *external})))
