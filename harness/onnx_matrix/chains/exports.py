"""From a job to the files that its runtimes get: each export of a script, or an ONNX file as it is."""

import asyncio
import dataclasses
import functools
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.loop import each
from onnx_matrix.planning.cases import Case
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.run import Environment
from onnx_matrix.steps import model_file, script
from onnx_matrix.steps.infer import Model
from onnx_matrix.steps.settled import is_settled
from onnx_matrix.steps.step import Done, File
from onnx_matrix.verdicts import judge
from onnx_matrix.verdicts.facts import Exported
from onnx_matrix.worker import protocol
from onnx_matrix.worker.protocol import (
    INPUTS,
    MODEL,
    NODES,
    REFERENCE,
    Called,
    End,
    Ending,
    Export,
    Narrowed,
    Node,
    Outcome,
    Trying,
)

_MOST_AVOIDED = 8


class Artifact(Struct, frozen=True, kw_only=True):
    """A model's file, and all that is known of it before a runtime sees it."""

    facts: Exported
    inputs: File
    reference: File
    path: str = ""
    inspection: Path | None = None
    environment: Environment | None = None
    parent: "tuple[Artifact, int] | None" = None
    """The export that it was made from, and the first of that one's input sets that it has."""

    @property
    def model(self) -> Model:
        """For one that goes to the runtimes."""
        graph, reference, feeds = self.facts.graph, self.facts.reference, judge.feeds(self.facts)
        assert graph and reference and feeds is not None  # noqa: PT018
        file, sets = File(self.path, graph.digest), tuple(range(len(reference.sets)))
        return Model(file=file, inputs=self.inputs, feeds=feeds, outputs=graph.outputs, sets=sets)

    def nodes(self) -> list[Node]:
        return protocol.decode((self.inspection / NODES).read_bytes()) if self.inspection and self.facts.graph else []


def exports_of(job: Job) -> dict[Export, Task]:
    return {Export(str(task.exporter), task.opset): task for task in job.tasks if task.exporter and task.opset}


async def of_model(engine: Engine, case: Case, folder: Path, generate: bool = False) -> Artifact:
    inspected = await engine.do(model_file.inspect(case, case.file), folder)
    graph, made = inspected.answer.graph, Done(Exported(Ending(End.DONE), log=inspected.answer.ending.log), folder)
    if graph:
        made = await engine.do(model_file.make_reference(case, graph, generate), folder)
    facts = dataclasses.replace(made.answer, inspection=inspected.answer.ending, graph=graph)
    inputs, reference = made.file(INPUTS), made.file(REFERENCE)
    return Artifact(facts=facts, inputs=inputs, reference=reference, path=case.file, inspection=inspected.folder)


async def with_file(engine: Engine, case: Case, artifact: Artifact, holder: Done[object], folder: Path) -> Artifact:
    """The artifact with the model in `holder` as its file, as if its export had written that."""
    path = holder.folder / MODEL
    digests = {name: known for name, known in holder.files.items() if name not in (INPUTS, REFERENCE)}
    inspected = await engine.do(model_file.inspect(case, str(path), digests or None), folder)
    facts = dataclasses.replace(artifact.facts, inspection=inspected.answer.ending, graph=inspected.answer.graph)
    return replace(artifact, facts=facts, path=str(path), inspection=inspected.folder)


async def artifact_of(engine: Engine, case: Case, made: Done[Exported], folder: Path) -> Artifact:
    facts, inputs, reference = made.answer, made.file(INPUTS), made.file(REFERENCE)
    artifact = Artifact(facts=facts, inputs=inputs, reference=reference, environment=made.environment)
    # A file that the exporter's own check refused is still read, for the line of the node that it names.
    if facts.export and (facts.export.done or MODEL in made.files):
        return await with_file(engine, case, artifact, made, folder)
    return artifact


async def recalled(engine: Engine, job: Job) -> dict[Export, Done[Exported] | None]:
    assert job.torch is not None
    labels = {export: f"export {job.case.name}, {export.exporter} opset {export.opset}" for export in exports_of(job)}
    return {each: await engine.recall(label, script.key_of(job, each), job.torch) for each, label in labels.items()}


async def run(engine: Engine, job: Job, exports: tuple[Export, ...], folder: Path, **more: Any) -> Done[Outcome]:
    """Run the script. Where it can't fork, a derived input may take the process with it, so it runs again without."""
    environment, root = job.torch or job.host, engine.store.root
    assert environment is not None
    extensions = root / "extensions" / (await engine.environment(environment)).id
    avoid: tuple[int, ...] = ()
    while True:
        done = await engine.do(
            script.run_script(job, exports, extensions, root / "claims", avoid=avoid, **more), folder
        )
        number = (done.answer.last(Trying) or Trying(None)).number
        if number is None or len(avoid) == _MOST_AVOIDED:
            return done
        avoid += (number,)


async def of_script(engine: Engine, job: Job, folder: Path) -> AsyncIterator[tuple[Task, Done[Exported] | SetupError]]:
    """Each export with its reference: from the cache, or else from one run of the script for them all."""
    assert job.torch is not None
    torch, tasks, claims, missing = job.torch, exports_of(job), engine.store.root / "claims", []
    for export, found in (await recalled(engine, job)).items():
        try:
            if found:
                yield tasks[export], found
            else:
                await engine.check(script.trial(torch, export.exporter, claims))
                missing.append(export)
        except SetupError as error:
            yield tasks[export], error
    if not missing:
        return
    usual = await run(engine, job, tuple(missing), folder)
    wider = functools.cache(lambda beyond: asyncio.ensure_future(run(engine, job, (), folder, beyond=beyond)))

    async def complete(place: int, export: Export) -> Done[Exported]:
        first = done = usual
        if first.answer.last(protocol.Reference) and script.export_in(first.answer, place) is first.answer:
            # The script's process can't fork, or was lost, so it runs again for this export.
            done, place = await run(engine, job, (export,), folder, reference=False), 0
        if beyond := _untried(first.answer, script.export_in(done.answer, place)):
            first = await wider(beyond)
        facts, own = facts_of(first.answer, done.answer, place), done.folder / str(place)
        own.mkdir(exist_ok=True)
        for file in (first.folder / "reference").glob("*") if facts.reference else ():
            os.link(file, own / file.name)
        steady = first.reads is not None and done.reads is not None and is_settled(facts.eager, facts.export)
        # What the script reads on its way to a later call is read in a shadow, and not recorded.
        reads = {**(first.reads or {}), **(done.reads or {})} if steady and job.call == 1 else None
        made = Done(facts, own, environment=done.environment, reads=reads)
        return await engine.keep(script.key_of(job, export), torch, made)

    for export, made in zip(missing, await each(complete(*pair) for pair in enumerate(missing)), strict=True):
        yield tasks[export], made


def _untried(first: Outcome, export: Outcome) -> tuple[Narrowed, ...]:
    """Where dynamo narrowed an axis, and no derived set lies outside its range."""
    reference = first.last(protocol.Reference)
    if reference is None or not any(each.derived for each in reference.sets):
        return ()

    def is_tried(edge: Narrowed) -> bool:
        example, *others = (each.shapes[reference.inputs.index(edge.path)][edge.axis] for each in reference.sets)
        return any(size >= edge.size > example or size <= edge.size < example for size in others)

    return tuple(edge for edge in export.all(Narrowed) if not is_tried(edge))


def facts_of(first: Outcome, later: Outcome, place: int) -> Exported:
    """`first` made the reference, and `later` the export at `place`."""
    called, reference, failed = (
        first.last(Called) or Called(),
        first.last(protocol.Reference),
        first.last(protocol.SetFailed),
    )
    if reference is None:
        log = first.ending.log + (failed.ending.log if failed else "")
        ending, culprit = failed.ending if failed else first.ending, first.last(protocol.Culprit)
        return Exported(ending, failed.name if failed else None, called, culprit=culprit, log=log)
    export, feeds = script.export_in(later, place), script.export_in(later, place).last(protocol.Feeds)
    return Exported(
        eager=Ending(End.DONE),
        called=called,
        reference=reference,
        repeatable=(later.last(Called) or called).fingerprint == called.fingerprint,
        export=export.ending,
        culprit=export.last(protocol.Culprit),
        feeds=feeds.candidates if feeds else (),
        notes=tuple(note.text for note in export.all(protocol.Noted)),
        warnings=tuple(dict.fromkeys(warning.text[:400] for warning in export.all(protocol.Warned))),
        log=later.ending.log + (export.ending.log if export is not later else ""),
    )
