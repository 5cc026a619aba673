"""One model in one runtime: from the cache, or from that runtime's worker. Equal models run once."""

import threading
import weakref
from pathlib import Path

import msgspec
from msgspec import Struct

from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.spec import Spec
from onnx_matrix.execution import reads
from onnx_matrix.execution.cache import Cache, Entry
from onnx_matrix.execution.model_files import ONNX_VERSION
from onnx_matrix.execution.process import code_digest
from onnx_matrix.execution.resources import Resources
from onnx_matrix.execution.scratch import Scratch
from onnx_matrix.execution.settled import is_settled
from onnx_matrix.execution.workers import EVALUATOR, Workers
from onnx_matrix.records.files import digest
from onnx_matrix.verdicts.facts import Ending, Ran


class Model(Struct, frozen=True, kw_only=True):
    """A file, and what to feed it."""

    path: str
    digest: str
    inputs: str
    """The `.npz` file of the input sets."""
    inputs_digest: str
    feeds: list[tuple[str, int]]
    outputs: tuple[str, ...]
    sets: int
    kernels: str | None = None


class Runs:
    def __init__(
        self, builder: Builder, workers: Workers, cache: Cache, scratch: Scratch, resources: Resources
    ) -> None:
        self._builder = builder
        self._workers = workers
        self._cache = cache
        self._scratch = scratch
        self._resources = resources
        self._turns: weakref.WeakValueDictionary[str, threading.Lock] = weakref.WeakValueDictionary()
        self._guard = threading.Lock()

    def run(self, model: Model, runtime: Spec, timeout: float, folder: Path, keep: bool = True) -> Entry[Ran]:
        """What isn't cached stays under `folder`. Nothing is cached unless `keep`."""
        environment = ONNX_VERSION if runtime == EVALUATOR else self._builder.resolve(runtime).record.id
        kernels = model.kernels and (model.kernels, self._cache.digests.of_file(model.kernels))
        # An audit must not take it on trust that two files are equal.
        content = self._cache.digests.of_file(model.path) if self._resources.fresh else None
        what = (model.digest, content, model.inputs_digest, model.feeds, model.outputs, model.sets, kernels)
        key = digest("run", what, runtime.library, environment, code_digest(runtime.library))
        with self._guard:
            turn = self._turns.setdefault(key, threading.Lock())
        with turn:
            return self._cache.get(key, Ran) or self._make(key if keep else None, model, runtime, timeout, folder)

    def _make(self, key: str | None, model: Model, runtime: Spec, timeout: float, parent: Path) -> Entry[Ran]:
        if runtime != EVALUATOR:
            self._workers.check(runtime)
        folder = self._scratch.new_folder(parent)
        started = reads.now(folder) if model.kernels else 0
        request = {
            "action": "run",
            "library": runtime.library,
            "model": model.path,
            "inputs": model.inputs,
            "feeds": model.feeds,
            "outputs": model.outputs,
            "sets": model.sets,
            "kernels": model.kernels,
            "folder": str(folder),
            "reads": str(folder / "reads"),
        }
        reply = self._workers.ask(runtime, request, timeout)
        self._scratch.check_space()
        ran = Ran(
            ending=msgspec.convert(reply, Ending),
            finished_sets=reply.get("finished_sets", 0),
            registered=reply.get("registered"),
        )
        state = self._cache.digests.since(reads.listed_in(folder / "reads"), started)
        return self._cache.put(key or "", ran, folder, state if key and is_settled(ran.ending) else None)
