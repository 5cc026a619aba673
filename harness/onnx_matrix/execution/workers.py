"""A run's workers: one for each environment, started at its first job and checked with a trivial model."""

import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.catalogue import TORCH
from onnx_matrix.environments.spec import Spec
from onnx_matrix.execution import trivial
from onnx_matrix.execution.process import Process, Reply, WorkerLostError
from onnx_matrix.execution.resources import DEFAULT_TIMEOUT, Resources
from onnx_matrix.execution.scratch import Scratch
from onnx_matrix.execution.slots import Slots
from onnx_matrix.planning.jobs import Task
from onnx_matrix.records.cell import Exporter
from onnx_matrix.records.errors import SetupError

# The two workers that need only the onnx package run in the controller's own environment.
GRAPHS = Spec(library="graph", version="", python=sys.executable)
EVALUATOR = Spec(library="evaluator", version="", python=sys.executable)

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_CHECK_MEMORY = 4 * 10**9


class StoppedError(Exception):
    """The run is over, and its remaining threads should unwind."""


class Workers:
    def __init__(self, builder: Builder, resources: Resources, scratch: Scratch) -> None:
        self._builder = builder
        self._resources = resources
        self._scratch = scratch
        self._slots = Slots(builder.store, resources.parallel)
        self._warm: dict[Spec, Process] = {}
        self._all: set[Process] = set()
        self._turns: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._checks: dict[object, SetupError | None] = {}
        self._expected: dict[str, set[Task]] = defaultdict(set)
        self._guard = threading.Lock()
        self._stopped = False
        self.interpreter: Callable[[Spec], str] = builder.interpreter
        """Gives a spec's Python. The scheduler puts its own here, to keep within the disk budget."""

    def expect(self, torch: Spec, tasks: Iterable[Task]) -> None:
        """Say what a torch release's workers should warm up for."""
        self._expected[torch.release].update(tasks)

    def check(self, spec: Spec, task: Task | None = None) -> None:
        """Raise `SetupError` unless the environment, or that exporter of it, passes a trivial model."""
        key = (spec, task.exporter if task else None)
        with self._turn(key):
            if key not in self._checks:
                self._checks[key] = self._try_trivial(spec, key[1])
                if self._checks[key] and not self._stopped and self._builder.discard_if_damaged(spec):
                    self._end([process] if (process := self._warm.pop(spec, None)) else [])
                    self._checks[key] = self._try_trivial(spec, key[1])
        if failure := self._checks[key]:
            raise SetupError(str(failure))

    def _try_trivial(self, spec: Spec, exporter: Exporter | None) -> SetupError | None:
        try:
            with self._scratch.folder() as folder:
                trivial.check(spec, exporter, folder, lambda job: self.ask(spec, job, DEFAULT_TIMEOUT, _CHECK_MEMORY))
        except SetupError as error:
            return error
        return None

    def ask(self, spec: Spec, job: dict[str, Any], timeout: float, memory: int | None = None) -> Reply:
        """Do a job, once more if something outside it got in the way. It writes only under `job["folder"]`."""
        job = job | {"job": _kind(spec), "timeout": timeout, "memory": memory or self._resources.memory_limit}
        with suppress(WorkerLostError):
            reply = self._attempt(spec, job)
            if not was_disturbed(reply):
                return reply
        self._scratch.clear(job["folder"])
        return self._attempt(spec, job)

    def retire(self, release: str) -> None:
        """End the workers of a release that no job needs any more."""
        with self._guard:
            retired = [self._warm.pop(spec) for spec in list(self._warm) if spec.release == release]
        self._end(retired)

    def close(self) -> None:
        with self._guard:
            self._stopped = True
        self._end(list(self._all))

    def _attempt(self, spec: Spec, job: dict[str, Any]) -> Reply:
        if self._resources.fresh and spec not in (GRAPHS, EVALUATOR):
            python = self.interpreter(spec)
            with self._slots.one():
                process = self._start(spec, python, warm=False)
                try:
                    return self._send(process, job)
                finally:
                    self._end([process])
        with self._turn(spec):
            if spec not in self._warm or not self._warm[spec].alive:
                python = self.interpreter(spec)
                with self._slots.one():
                    self._warm[spec] = self._start(spec, python, warm=True)
            process = self._warm[spec]
        with self._slots.one():
            return self._send(process, job)

    def _send(self, process: Process, job: dict[str, Any]) -> Reply:
        if self._stopped:
            raise StoppedError
        with self._scratch.folder() as temporary:
            return process.ask(job | {"temporary": str(temporary)})

    def _start(self, spec: Spec, python: str, warm: bool) -> Process:
        with self._guard:
            if self._stopped:
                raise StoppedError
            process = Process(python, spec.python is None, self._scratch.root)
            self._all.add(process)
        exporters: dict[str, list[int | None]] = defaultdict(list)
        for exporter, opset in sorted(self._expected[spec.release], reverse=True):
            exporters[str(exporter)].append(opset)
        setup = {"warm": warm, "job": _kind(spec), "library": spec.library, "exporters": exporters}
        try:
            process.warm_up(setup | {"model": str(trivial.MODEL)})
        except WorkerLostError as error:
            self._end([process])
            raise WorkerLostError(f"the environment of {str(spec).strip()} doesn't work: {error}") from error
        return process

    def _end(self, processes: list[Process]) -> None:
        deadline = time.monotonic() + 1
        for process in processes:
            process.stop()
        for process in processes:
            process.wait(deadline)
            self._all.discard(process)

    def _turn(self, key: object) -> threading.Lock:
        with self._guard:
            return self._turns[key]


def _kind(spec: Spec) -> str:
    return {TORCH: "export", GRAPHS.library: "graph"}.get(spec.library, "run")


def was_disturbed(reply: Reply) -> bool:
    """Whether a process of the job was killed by a signal that a model's own fault doesn't raise."""
    killed = reply.get("end") == "signal" and reply.get("code") in _FROM_OUTSIDE
    return killed or any(was_disturbed(part) for part in reply.values() if isinstance(part, dict))
