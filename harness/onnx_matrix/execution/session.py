"""A session: the workers, the cache and the scratch space that jobs share."""

import functools
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType

import msgspec
from msgspec.structs import replace

from onnx_matrix.environments import uv
from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.catalogue import TORCH, Opsets, catalogue, known_opsets
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.store import Store
from onnx_matrix.execution import model_files, recording
from onnx_matrix.execution.cache import Cache, Entry
from onnx_matrix.execution.cells import Cells, Evidence, without_export
from onnx_matrix.execution.exports import Exports
from onnx_matrix.execution.reads import Digests
from onnx_matrix.execution.releases import Releases
from onnx_matrix.execution.resources import DEFAULT_TIMEOUT, Resources
from onnx_matrix.execution.runs import Runs
from onnx_matrix.execution.scratch import Scratch
from onnx_matrix.execution.scrub import Scrubber
from onnx_matrix.execution.threads import Threads
from onnx_matrix.execution.workers import Workers
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.errors import OnnxMatrixError, SetupError
from onnx_matrix.records.files import cannot_write, write_atomically
from onnx_matrix.records.results import Line
from onnx_matrix.verdicts import arrays
from onnx_matrix.verdicts.facts import Ending, Exported, Graph
from onnx_matrix.verdicts.verdict import Verdict, broken, unfit


class Session:
    def __init__(self, store: Store, resources: Resources, say: Callable[[str], None]) -> None:
        self.resources = resources
        self.say = say
        self.builder = Builder(store, say)
        self.scratch = Scratch(store)
        self.scrubber = Scrubber(store.root)
        self._cache_claim = store.claim("cache", shared=True)
        self.cache = self._open_cache(store)
        self.workers = Workers(self.builder, resources, self.scratch)
        self._releases = Releases(self.builder, self.workers.retire)
        self.workers.interpreter = self._releases.interpreter
        parts = (self.builder, self.workers, self.cache, self.scratch, resources)
        self.exports = Exports(*parts)
        self.runs = Runs(*parts)
        self._cells = Cells(self.runs, resources)
        # More threads than cores, since many wait for a turn, an install or an equal run.
        self._jobs = Threads(2 * resources.parallel + 2)
        self._tasks = Threads(4 * resources.parallel)

    def _open_cache(self, store: Store) -> Cache:
        # With --no-cache there is still one for this run alone, so that equal models run once.
        root = store.root / "cache" if self.resources.cache else self.scratch.root / "cache"
        cache, alone = Cache(root, store.budget, Digests()), store.claim("cache")
        if alone.acquire(wait=False):
            cache.trim()
            alone.release()
        self._cache_claim.acquire()
        return cache

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        """End every process at once. Jobs that are under way are abandoned."""
        for part in (self._jobs, self._tasks, self._cells, self.builder, self.workers, self.scratch):
            part.close()
        self._cache_claim.release()

    def opsets_of(self, torch: Spec) -> Opsets:
        """A release newer than the catalogue is asked, once. If it can't answer, its cells will say why."""
        if (known := known_opsets(torch.version)) is not None:
            return known
        with suppress(OnnxMatrixError, KeyError):
            path = self.builder.store.root / "locks" / f"{self.builder.resolve(torch).record.id}-opsets.json"
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(path.read_bytes(), type=Opsets)
            self._releases.expect(torch)
            try:
                with self.scratch.folder() as folder:
                    said = self.workers.ask(torch, {"action": "describe", "folder": str(folder)}, DEFAULT_TIMEOUT)
            finally:
                self._releases.done(torch)
            opsets = msgspec.convert({name: found for name, found in said["opsets"].items() if found}, Opsets)
            write_atomically(path, msgspec.json.encode(opsets))
            return opsets
        return assumed_opsets(torch)

    def run(self, jobs: Sequence[Job]) -> Iterator[list[Line]]:
        """The records of each export and its cells, as they are finished."""
        results: queue.SimpleQueue[list[Line] | Future[None]] = queue.SimpleQueue()
        built = {spec: self.builder.is_built(spec) for spec in {job.torch for job in jobs} if spec}
        ready = {spec.release for spec in built if built[spec]}
        # Releases that are already built go first: otherwise each might be evicted just before its turn.
        ordered = sorted(jobs, key=lambda job: job.torch is not None and job.torch.release not in ready)
        for job in ordered:
            self.expect(job)

        def work(job: Job) -> None:
            with self.scratch.folder() as folder:
                self._perform(job, folder, lambda evidence: results.put(self.lines_of(evidence)))

        for job in ordered:
            self._jobs.submit(functools.partial(work, job)).add_done_callback(results.put)
        threading.Thread(
            target=self._prefetch, args=([j for j in ordered if j.torch and not built[j.torch]],), daemon=True
        ).start()
        remaining = len(ordered)
        while remaining:
            result = results.get()
            if isinstance(result, Future):
                result.result()
                remaining -= 1
            else:
                yield result

    def expect(self, job: Job) -> None:
        """Keep the job's torch release, and its warm worker, until the job has been done."""
        if job.torch:
            self._releases.expect(job.torch)
            self.workers.expect(job.torch, job.tasks)

    def examine(self, job: Job) -> list[Evidence]:
        """Do one job, and keep its files until the session ends."""
        found: list[Evidence] = []
        self.expect(job)
        self._perform(job, self.scratch.new_folder(), found.append)
        return sorted(found, key=lambda evidence: job.tasks.index(evidence.task))

    def examine_file(self, original: Evidence, folder: Path) -> Evidence:
        """Judge the model in `folder` as if the original's export had written it."""
        assert original.exported is not None
        for name in {arrays.INPUTS, arrays.REFERENCE} & original.exported.files.keys():
            os.link(original.exported.folder / name, folder / name)
        reply = self.exports.inspect(original.job, folder)
        graph = msgspec.convert(reply.get("graph"), Graph | None)
        facts = replace(original.exported.facts, inspection=msgspec.convert(reply, Ending), graph=graph)
        return self._cells.of_export(original.job, original.task, self.cache.put("", facts, folder, None), folder)

    @contextmanager
    def holding(self, job: Job) -> Iterator[None]:
        """Keep the job's torch worker warm between calls. Use no other release meanwhile: it may wait for the room."""
        self.expect(job)
        try:
            yield
        finally:
            if job.torch:
                self._releases.done(job.torch)

    def let_go(self, release: str) -> None:
        """Let a runtime's release be evicted."""
        self.workers.retire(release)
        self.builder.let_go(release)

    def lines_of(self, evidence: Evidence) -> list[Line]:
        return recording.lines_of(evidence, self.builder, self.scrubber)

    def _perform(self, job: Job, folder: Path, deliver: Callable[[Evidence], None]) -> None:
        def judge(task: Task, entry: Entry[Exported] | Verdict) -> None:
            try:
                if isinstance(entry, Verdict):
                    return deliver(without_export(job, task, entry))
                return deliver(self._cells.of_export(job, task, entry, folder))
            except OSError as error:
                return deliver(without_export(job, task, broken(str(cannot_write(folder, error)))))

        try:
            judging = [self._tasks.submit(functools.partial(judge, *pair)) for pair in self._exported(job, folder)]
        finally:
            if job.torch:
                self._releases.done(job.torch)
        for future in judging:
            future.result()

    def _exported(self, job: Job, folder: Path) -> Iterator[tuple[Task, Entry[Exported] | Verdict]]:
        """Every task, with its export or with the reason that there is none."""
        missing = list(job.tasks)
        try:
            if job.excluded:
                verdict = unfit(job.excluded)
            elif job.torch is None:
                yield missing[0], model_files.prepare(job.case, folder, self.workers, self.cache, self.resources)
                return
            else:
                for task, entry in self.exports.cached(job).items():
                    missing.remove(task)
                    yield task, entry
                for task, made in self.exports.make(job, list(missing), folder):
                    missing.remove(task)
                    yield task, broken(str(made)) if isinstance(made, SetupError) else made
                return
        except uv.NoSolutionError as error:
            verdict = unfit(f"no packages fit {job.torch}: {error}")
        except SetupError as error:
            verdict = broken(str(error))
        except OSError as error:
            verdict = broken(str(cannot_write(folder, error)))
        yield from ((task, verdict) for task in missing)

    def _prefetch(self, jobs: list[Job]) -> None:
        tried = set()
        for job in jobs:
            with suppress(OnnxMatrixError, OSError):
                if (
                    job.torch
                    and job.torch not in tried
                    and not job.excluded
                    and len(self.exports.cached(job)) < len(job.tasks)
                ):
                    tried.add(job.torch)
                    self._releases.prefetch(job.torch)


def assumed_opsets(torch: Spec) -> Opsets:
    """What a release has, taking one newer than the catalogue to be like the newest in it."""
    opsets = known_opsets(torch.version) or known_opsets(str(catalogue().libraries[TORCH].known[-1]))
    assert opsets is not None
    return opsets
