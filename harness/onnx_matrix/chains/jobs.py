"""From jobs to the evidence on each of their exports."""

import asyncio
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onnx_matrix.chains import cells, concluded, exports, keeping, parts, recording
from onnx_matrix.chains.cells import Evidence, Judged
from onnx_matrix.chains.parts import Part
from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.loop import each
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.uv import NoSolutionError
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.errors import OnnxMatrixError, SetupError
from onnx_matrix.records.files import cannot_write
from onnx_matrix.records.results import Line
from onnx_matrix.steps.step import Done
from onnx_matrix.verdicts.facts import Exported
from onnx_matrix.verdicts.verdict import Verdict, broken, unfit


def run(engine: Engine, jobs: Sequence[Job], keep: Path | None = None) -> Iterator[list[Line]]:
    """The records of each export and its cells, as they are finished. The files are saved in the folder `keep`."""
    built = {spec: engine.builder.is_built(spec) for spec in {job.torch for job in jobs} if spec}
    ready = {spec.release for spec in built if built[spec]}
    # Releases that are already built go first: otherwise each might be evicted just before its turn.
    ordered = sorted(jobs, key=lambda job: job.torch is not None and job.torch.release not in ready)
    expected = [_expect(engine, job) for job in ordered]

    async def produce(give: Callable[[list[Line]], None]) -> None:
        async def perform(job: Job, exported: Callable[[], None], give: concluded.Give) -> None:
            def deliver(evidence: Evidence) -> None:
                if keep:
                    keeping.keep(evidence, keep)
                give(recording.lines_of(engine, evidence))

            with engine.scratch.folder() as folder:
                await _perform(engine, job, folder, exported, deliver)

        async def work(job: Job, exported: Callable[[], None]) -> None:
            anew = functools.partial(perform, job, exported)
            await (anew(give) if keep else concluded.once(engine, job, anew, give))
            exported()

        prefetching = asyncio.create_task(_prefetch(engine, [j for j in ordered if j.torch and not built[j.torch]]))
        # More jobs than cores, since many wait for a turn, an install or an equal inference.
        await each(map(work, ordered, expected), at_once=2 * engine.resources.parallel + 2)
        prefetching.cancel()

    return engine.loop.stream(produce)


def examine(engine: Engine, job: Job) -> list[Evidence]:
    """Do one job, and keep its files until the engine is closed."""
    found: list[Evidence] = []
    exported = _expect(engine, job)
    engine.loop.wait(_perform(engine, job, engine.scratch.new_folder(), exported, found.append))
    return sorted(found, key=lambda evidence: job.tasks.index(evidence.task))


def _expect(engine: Engine, job: Job) -> Callable[[], None]:
    return engine.expect((job.against or job).torch, exports.exports_of(job.against or job))


async def _perform(
    engine: Engine, job: Job, folder: Path, exported: Callable[[], None], deliver: Callable[[Evidence], None]
) -> None:
    """Every task is delivered, with its cells or with the reason that there are none."""

    async def judge(task: Task, made: Part | Verdict) -> None:
        own = job if isinstance(made, Verdict) else replace(job, case=made.case)
        try:
            if not isinstance(made, Verdict):
                return deliver(await cells.of_artifact(engine, own, task, made.artifact, folder))
        except (SetupError, OSError) as error:
            made = _of_error(error, job.torch, folder)
        return deliver(Evidence(own, task, None, tuple(Judged(runtime, made) for runtime in job.runtimes)))

    made: dict[Task, Done[Exported] | SetupError] = {}

    async def parts_of(task: Task, otherwise: Verdict | None) -> Sequence[Part | Verdict]:
        found = made.get(task)
        try:
            if isinstance(found, SetupError):
                raise found
            if found:
                return [Part(job.case, await exports.artifact_of(engine, job.case, found, folder))]
            return [otherwise] if otherwise else await parts.of_task(engine, job, task, folder)
        except (NoSolutionError, SetupError, OSError) as error:
            return [_of_error(error, (job.against or job).torch or job.host, folder)]

    excluded = (job.against or job).excluded
    otherwise = unfit(excluded) if excluded else None
    try:
        try:
            if job.torch and not job.excluded and not job.is_whole:
                async for task, result in exports.of_script(engine, job, folder):
                    made[task] = result
        except (NoSolutionError, SetupError, OSError) as error:
            otherwise = _of_error(error, job.torch, folder)
        found = await each(parts_of(task, otherwise) for task in job.tasks)
    finally:
        exported()
    await each(judge(task, part) for task, listed in zip(job.tasks, found, strict=True) for part in listed)


def _of_error(error: Exception, torch: Spec | None, folder: Path) -> Verdict:
    if isinstance(error, NoSolutionError):
        return unfit(f"no packages fit {torch}: {error}")
    return broken(str(cannot_write(folder, error) if isinstance(error, OSError) else error))


async def _prefetch(engine: Engine, jobs: list[Job]) -> None:
    tried = set()
    for job in jobs:
        with suppress(OnnxMatrixError, OSError):
            if job.torch and job.torch not in tried and not job.excluded:
                await asyncio.sleep(0)
                if None in (await exports.recalled(engine, job)).values():
                    tried.add(job.torch)
                    await engine.releases.prefetch(job.torch)
