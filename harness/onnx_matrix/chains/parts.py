"""The files that people ship: all that a whole script leaves, a script's own graphs, and a file made elsewhere."""

import dataclasses
import filecmp
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains import exports
from onnx_matrix.chains.exports import Artifact
from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.loop import each
from onnx_matrix.planning.cases import Case, part_of
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.cell import Stage, Status
from onnx_matrix.records.errors import SetupError
from onnx_matrix.steps import script
from onnx_matrix.steps.plain import plain
from onnx_matrix.steps.step import Done
from onnx_matrix.verdicts import judge
from onnx_matrix.verdicts.facts import Exported
from onnx_matrix.verdicts.verdict import of_ending, problem_of
from onnx_matrix.worker import protocol
from onnx_matrix.worker.protocol import FILES, INPUTS, MODEL, REFERENCE, Declared, End, Ending, Left, Outcome, Reached


class Part(Struct, frozen=True):
    case: Case
    artifact: Artifact


async def of_task(engine: Engine, job: Job, task: Task, folder: Path) -> list[Part]:
    """For any job but a script that is stopped at its export call."""
    if job.against:
        return [await _against_script(engine, job, folder)]
    if job.case.is_model:
        return [Part(job.case, await exports.of_model(engine, job.case, folder))]
    script_only = replace(
        job, case=replace(job.case, part=None, info=replace(job.case.info, name=job.case.script_name))
    )
    found = await (
        _of_graph_script(engine, script_only, folder)
        if job.host
        else _of_whole_script(engine, script_only, task, folder)
    )
    if job.case.part is None or not any(part.case.part for part in found):
        return found
    if wanted := [part for part in found if part.case.part == job.case.part]:
        return wanted
    reason = f"the script makes no {job.case.part}, but {', '.join(part.case.part or 'fails' for part in found)}"
    return [Part(job.case, replace(found[0].artifact, facts=Exported(Ending(End.SKIP, "eager", reason=reason))))]


async def _of_whole_script(engine: Engine, job: Job, task: Task, folder: Path) -> list[Part]:
    """A part for each export call and each file that is left, and one for the script itself if it fails."""
    assert job.torch is not None
    [export] = exports.exports_of(replace(job, tasks=(task,)))
    await engine.check(script.trial(job.torch, export.exporter, engine.store.root / "claims"))
    done = await exports.run(engine, job, (export,), folder, kind=protocol.RunWhole)
    outcome = _with_real_paths(done)
    calls = []
    for reached, own in _by_call(outcome):
        facts = exports.facts_of(own, own, reached.number)
        made = await engine.digested(Done(facts, done.folder / str(reached.number), environment=done.environment))
        calls.append((reached, await exports.artifact_of(engine, job.case, made, folder)))
    left = done.answer.all(Left)
    unchanged = {
        reached.number: file
        for reached, artifact in calls
        for file in left
        if file.shown == reached.destination and artifact.path and _is_same(file.path, artifact)
    }
    derived = [file for file in left if file not in unchanged.values()]
    parents = [(f"the export at {reached.line}", artifact) for reached, artifact in calls]
    adopting = (
        _adopted(engine, job.case, file.path, parents, file.origin and file.origin - 1, folder) for file in derived
    )
    children = await each(adopting)
    # A call that names no file is judged through the file that its program is saved to.
    saved = {file.origin for file in derived}
    kept = [place for place, (reached, _) in enumerate(calls) if reached.destination or reached.number not in saved]
    paths = [file.shown for file in derived] + [calls[place][0].destination or f"export{place + 1}" for place in kept]
    artifacts = [*children, *(calls[place][1] for place in kept)]
    parts = [Part(part_of(job.case, name), made) for name, made in zip(_names(paths), artifacts, strict=True)]
    # What follows a failed export fails for that.
    explained = any(not (made.facts.export and made.facts.export.done) for _, made in calls)
    if not parts or not (outcome.ending.done or explained):
        parts.append(Part(job.case, _stopped(done, outcome, began=bool(calls))))
    return parts


def _with_real_paths(done: Done[Outcome]) -> Outcome:
    """Without the shadow's folder before each of the user's."""
    shadow = protocol.encode(str(done.folder / FILES))[1:-2]
    outcome: Outcome = protocol.decode(protocol.encode(done.answer).replace(shadow, b""))
    return outcome


def _by_call(outcome: Outcome) -> Iterator[tuple[Reached, Outcome]]:
    starts = [place for place, fact in enumerate(outcome.facts) if isinstance(fact, Reached)]
    for reached, start, end in zip(outcome.all(Reached), starts, [*starts[1:], None], strict=False):
        own = Outcome(outcome.ending, outcome.facts[start:end])
        skipped = own.last(protocol.Unreferenced)
        yield reached, dataclasses.replace(own, ending=skipped.ending) if skipped else own


def _is_same(path: str, artifact: Artifact) -> bool:
    """With the weights that lie beside it."""
    weights = artifact.facts.graph.external if artifact.facts.graph else ()
    pairs = [
        (Path(path), Path(artifact.path)),
        *((Path(path).parent / w, Path(artifact.path).parent / w) for w in weights),
    ]
    return all(os.path.isfile(one) and filecmp.cmp(one, other, shallow=False) for one, other in pairs)


def _stem(path: str | None) -> str:
    return re.sub(r"(?i)\.onnx$", "", os.path.basename(path or ""))


def _names(paths: Sequence[str]) -> list[str]:
    """Each file's stem, after its folder's name if another has the same. A file that was replaced is `.exported`."""
    names: list[str] = []
    for path in paths:
        elsewhere = any(_stem(other) == _stem(path) and other != path for other in paths)
        name = f"{Path(path).parent.name}.{_stem(path)}" if elsewhere else _stem(path)
        choices = (name, f"{name}.exported", *(f"{name}.{number}" for number in range(2, len(paths) + 1)))
        names.append(next(choice for choice in choices if choice not in names))
    return names


def _stopped(done: Done[Outcome], outcome: Outcome, began: bool) -> Artifact:
    """Once it has exported, a script that fails has failed to make what it ships. Before that, it doesn't run."""
    ending = outcome.ending
    if ending.done:
        ending = Ending(
            End.SKIP, "eager", reason="the script made no export call, and left no .onnx file", log=ending.log
        )
    elif began and ending.stage == "eager" and not any("ImportError" in error.kinds for error in ending.errors):
        ending = dataclasses.replace(ending, stage="export")
    facts = Exported(ending, culprit=outcome.last(protocol.Culprit) if not began else None, log=ending.log)
    return Artifact(facts=facts, inputs=done.file(INPUTS), reference=done.file(REFERENCE), environment=done.environment)


async def _of_graph_script(engine: Engine, job: Job, folder: Path) -> list[Part]:
    """Each graph is judged on the inputs that the script ran it on, and on generated ones."""
    done = await exports.run(engine, job, (), folder, kind=protocol.RunGraphs)
    outcome = _with_real_paths(done)
    graphs: dict[str, str] = {}
    for built in sorted(done.answer.all(protocol.Built), key=lambda built: built.file is None):
        graphs.setdefault(built.folder, built.file or built.graph or "graph")
    if not graphs:
        return [Part(job.case, _stopped(done, outcome, began=False))]
    problem = problem_of(outcome.ending)
    notes = (f"the script itself ended with {problem}",) if problem else ()
    names = [
        re.sub(r"\.exported$", ".1", name) for name in _names([re.sub(r"[/\\]", "_", each) for each in graphs.values()])
    ]

    async def part(graph: str, name: str) -> Part:
        data = tuple(map(str, sorted(Path(graph).glob("test_data_set_*"))))
        model = replace(job.case, file=os.path.join(graph, MODEL), data_sets=data)
        made = await exports.of_model(engine, model, folder, generate=True)
        facts = dataclasses.replace(made.facts, notes=notes, log=outcome.ending.log + made.facts.log)
        return Part(
            part_of(job.case, name) if len(graphs) > 1 else job.case,
            replace(made, facts=facts, environment=done.environment),
        )

    return await each(map(part, graphs, names))


async def _against_script(engine: Engine, job: Job, folder: Path) -> Part:
    """The script is exported too, which tells the names of its inputs and of its inner values."""
    assert job.against is not None
    source, parents = job.against, []
    async for _, made in exports.of_script(engine, source, folder):
        if isinstance(made, SetupError):
            raise made
        artifact = await exports.artifact_of(engine, source.case, made, folder)
        parents.append((f"the model of {source.case.info.path} in {source.torch}", artifact))
    if all(artifact.facts.reference is None for _, artifact in parents):
        return Part(job.case, parents[0][1])
    return Part(job.case, await _adopted(engine, job.case, job.case.file, parents, None, folder, one_model=True))


async def _adopted(
    engine: Engine,
    case: Case,
    path: str,
    parents: list[tuple[str, Artifact]],
    likely: int | None,
    folder: Path,
    one_model: bool = False,
) -> Artifact:
    """The file, with the reference of the export that it came from. With none, ONNX's evaluator gives one."""
    usable = [(place, name, made) for place, (name, made) in enumerate(parents) if made.facts.reference]
    request = protocol.Adopt(path, tuple(_parent(made, place == likely) for place, _, made in usable))
    done = await engine.digested(await engine.do(plain(f"adopt {case.name}", request, case.settings.timeout), folder))
    adopted, ending = done.answer.last(protocol.Adopted), done.answer.ending
    if not ending.done and of_ending(ending, Stage.LOAD).status == Status.ERROR:
        raise SetupError(of_ending(ending, Stage.LOAD).message)
    if adopted is None:
        alone = await exports.of_model(engine, replace(case, file=str(done.folder / MODEL), data_sets=()), folder)
        return replace(alone, facts=dataclasses.replace(alone.facts, orphan=bool(parents)))
    _, name, parent = usable[adopted.parent]
    assert parent.facts.reference is not None
    reference = parent.facts.reference
    sets = tuple(reference.sets[index] for index in adopted.sets)
    notes = [
        f"compared with {name}" + ("" if adopted.certain or one_model else ", the likeliest of those that it fits")
    ]
    if not adopted.reduced and len(sets) < len(reference.sets):
        notes.append("the file has fixed a size that the export left open, so it was tried at that size only")
    facts = Exported(
        eager=parent.facts.eager,
        called=dataclasses.replace(parent.facts.called, declared=Declared(), custom_operators=()),
        reference=dataclasses.replace(reference, sets=sets),
        feeds=(tuple(reference.inputs[place] for place in adopted.feeds),),
        notes=tuple(notes),
        reduced=adopted.reduced,
    )
    files = {"inputs": done.file(INPUTS), "reference": done.file(REFERENCE)}
    own = Artifact(facts=facts, **files, environment=parent.environment, parent=(parent, adopted.sets[0]))  # type: ignore[arg-type]
    own = await exports.with_file(engine, case, own, done, folder)
    graph = own.facts.graph and dataclasses.replace(own.facts.graph, outputs=adopted.outputs)
    return replace(own, facts=dataclasses.replace(own.facts, graph=graph))


def _parent(made: Artifact, likely: bool) -> protocol.Parent:
    facts, reference = made.facts, made.facts.reference
    assert reference is not None
    fed = (facts.graph and judge.feeds(facts)) or ()
    tensors = [
        place
        for place, dtype in enumerate(reference.dtypes)
        if dtype not in ("int", "float", "bool") or reference.sets[0].shapes[place]
    ]
    names = {path: place for place, path in enumerate(reference.inputs)}
    names |= dict(zip(facts.called.declared.inputs, tensors, strict=False)) | dict(fed)
    turning = {name for place in reference.frozen for name in place.turned_by[:1]}
    # A quantiser is calibrated for real inputs, so made-up ones are used only where there are none.
    made_up = {"fresh"} if sum(not each.derived for each in reference.sets) == 1 else set()
    return protocol.Parent(
        model=made.path if facts.graph else None,
        inputs=made.inputs.path,
        expected=made.reference.path,
        reference=reference,
        feeds=tuple(names.items()),
        order=tuple(place for _, place in fed) or tuple(tensors),
        outputs=facts.graph.outputs if facts.graph else facts.called.declared.outputs,
        typical=tuple(i for i, each in enumerate(reference.sets) if not each.derived or each.name in turning | made_up),
        likely=likely,
    )
