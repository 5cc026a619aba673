"""The exports of a script, each with its reference: from the cache, or from a torch worker."""

import os
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from onnx_matrix.environments.builder import Builder
from onnx_matrix.execution import reads
from onnx_matrix.execution.cache import Cache, Entry
from onnx_matrix.execution.process import Reply, code_digest
from onnx_matrix.execution.resources import Resources
from onnx_matrix.execution.scratch import Scratch
from onnx_matrix.execution.settled import is_settled
from onnx_matrix.execution.workers import GRAPHS, Workers
from onnx_matrix.planning.cases import MODEL
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import digest
from onnx_matrix.verdicts.facts import Culprit, End, Ending, Exported, Graph, Reference

_REFERENCE = "reference"


class Exports:
    def __init__(
        self, builder: Builder, workers: Workers, cache: Cache, scratch: Scratch, resources: Resources
    ) -> None:
        self._builder = builder
        self._workers = workers
        self._cache = cache
        self._scratch = scratch
        self._resources = resources

    def cached(self, job: Job) -> dict[Task, Entry[Exported]]:
        entries = {task: self._cache.get(self.key(job, task), Exported) for task in job.tasks}
        return {task: entry for task, entry in entries.items() if entry}

    def make(self, job: Job, tasks: list[Task], folder: Path) -> Iterator[tuple[Task, Entry[Exported] | SetupError]]:
        """Run the script, and do each task. What isn't cached stays in `folder`."""
        assert job.torch is not None
        working = []
        for task in tasks:
            try:
                self._workers.check(job.torch, task)
                working.append(task)
            except SetupError as error:
                yield task, error
        if not working:
            return
        keys = {task: self.key(job, task) for task in working}
        started = reads.now(folder)
        first, entries = self._submit(job, [None, *working], folder / "0")
        outcomes = {task: (first, f"outcome{index}", folder / "0") for index, task in enumerate(working, 1)}
        has_reference = _REFERENCE in first.get("outcome0", {})
        for number, task in enumerate(working, 1):
            # Where the script's process can't fork, or was lost, each remaining export runs the script again.
            if has_reference and outcomes[task][1] not in first:
                reply, more = self._submit(job, [task], folder / str(number))
                outcomes[task], entries = (reply, "outcome0", folder / str(number)), entries + more
        state = self._cache.digests.since([job.case.file, *entries], started)
        for task, (reply, name, parent) in outcomes.items():
            own = parent / _folder_name(task)
            facts = self._facts(job, first, reply, name, own)
            for file in (folder / "0" / _REFERENCE).iterdir():
                os.link(file, own / file.name)
            self._scratch.check_space()
            settled = is_settled(facts.eager, facts.export, facts.inspection)
            yield task, self._cache.put(keys[task], facts, own, state if settled else None)

    def key(self, job: Job, task: Task) -> str:
        assert job.torch is not None
        script = (job.case.file, self._cache.digests.of_file(job.case.file), job.directory, job.arguments, job.call)
        options = (task, job.embed, job.static, self._resources.fresh)
        return digest("export", script, options, self._builder.resolve(job.torch).record.id, code_digest(), _machine())

    def _submit(self, job: Job, tasks: list[Task | None], folder: Path) -> tuple[Reply, list[str]]:
        assert job.torch is not None
        described: list[dict[str, Any]] = []
        for task in tasks:
            own = folder / (_folder_name(task) if task else _REFERENCE)
            own.mkdir(parents=True)
            wanted = {**task._asdict(), "path": str(own / MODEL), "embed": job.embed} if task else {_REFERENCE: True}
            described.append({"folder": str(own), **wanted})
        environment = self._builder.resolve(job.torch).record.id
        python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep) if job.torch.python is None else []
        request = {
            "action": "export",
            "folder": str(folder),
            "script": job.case.file,
            "directory": job.directory,
            "arguments": job.arguments,
            "python_path": [os.path.abspath(entry) for entry in python_path if entry],
            "extensions": str(self._builder.store.root / "extensions" / environment),
            "reads": str(folder / "reads"),
            "call": job.call,
            "assigns_other_inputs": job.case.assigns_other_inputs,
            "static": job.static,
            "fresh": self._resources.fresh,
            "tasks": described,
        }
        reply = self._workers.ask(job.torch, request, self._resources.time_limit(job.case.settings.timeout))
        return reply, reads.listed_in(folder / "reads")

    def _facts(self, job: Job, first: Reply, reply: Reply, name: str, folder: Path) -> Exported:
        """`first` made the reference, and `reply[name]` is the export."""
        eager = first.get("outcome0", first)
        notes = tuple(first.get("notes", ()))
        if _REFERENCE not in eager:
            failure = msgspec.convert(eager.get("failure", eager), Ending)
            log = first["log"] + (failure.log if eager is not first else "")
            return Exported(eager=failure, failed_set=eager.get("failed_set"), notes=notes, log=log)
        outcome = reply.get(name, reply)
        export = msgspec.convert(outcome, Ending)
        # A file that the exporter's own check refused is still read, for the line of the node that it names.
        inspection = self.inspect(job, folder) if export.done or (folder / MODEL).exists() else None
        return Exported(
            eager=Ending(end=End.DONE),
            reference=msgspec.convert(eager[_REFERENCE], Reference),
            dynamic=first["dynamic"],
            repeatable=reply.get("fingerprint") == first.get("fingerprint"),
            export=export,
            culprit=msgspec.convert(outcome.get("culprit"), Culprit | None),
            feeds=tuple(tuple(outcome[kind]) for kind in ("feeds", "feeds_with_constants") if kind in outcome),
            inspection=msgspec.convert(inspection, Ending | None),
            graph=msgspec.convert((inspection or {}).get("graph"), Graph | None),
            custom_operators=tuple(first.get("custom_operators", ())),
            notes=(*notes, *outcome.get("notes", ())),
            warnings=tuple(outcome.get("warnings", ())),
            log=reply["log"] + (export.log if outcome is not reply else ""),
        )

    def inspect(self, job: Job, folder: Path) -> Reply:
        with self._scratch.folder() as out:
            stacks = folder / "stacks.json"
            request = {"action": "inspect", "model": str(folder / MODEL), "stacks": str(stacks), "folder": str(out)}
            reply = self._workers.ask(GRAPHS, request, self._resources.time_limit(job.case.settings.timeout))
            stacks.unlink(missing_ok=True)
            for file in out.iterdir():
                file.rename(folder / file.name)
        return reply


def _folder_name(task: Task) -> str:
    return f"{task.exporter}-{task.opset}"


def _machine() -> object:
    """What decides how an extension is built, and where a reference is computed."""
    variables = [os.environ.get(name) for name in ("CXX", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "PYTHONPATH")]
    return variables, _tools(os.environ.get("PATH"))


@cache
def _tools(path: str | None) -> list[bool]:
    return [*(bool(shutil.which(name, path=path)) for name in ("c++", "nvcc")), os.path.exists("/dev/nvidiactl")]
