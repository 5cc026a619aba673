"""From one file to its cells: infer in each runtime, compare, judge, and say whose fault and which line."""

import dataclasses
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains import lossy
from onnx_matrix.chains.exports import Artifact
from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.loop import each
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.uv import NoSolutionError
from onnx_matrix.planning.cases import Case
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.cell import Stage, Status, Symptom
from onnx_matrix.records.errors import SetupError
from onnx_matrix.steps.compare import compare
from onnx_matrix.steps.infer import EVALUATOR, infer
from onnx_matrix.steps.step import Done, File
from onnx_matrix.targets.catalogue import errors_of
from onnx_matrix.verdicts import blame, fault, frozen, judge, notes
from onnx_matrix.verdicts.compare import of_output
from onnx_matrix.verdicts.facts import Inferred
from onnx_matrix.verdicts.tried import tried
from onnx_matrix.verdicts.verdict import Verdict, broken, of_ending, unfit
from onnx_matrix.worker.protocol import OUTPUTS, Compared, Difference, Pair

_EVALUATOR_SECONDS = 60


class Judged(Struct, frozen=True):
    runtime: Spec
    verdict: Verdict
    inferred: Done[Inferred] | None = None
    lossy: bool = False
    """Whether the verdict leaves the values out, since the file is meant to change them."""


class Evidence(Struct, frozen=True):
    """All that is known of one export. `artifact` is None if its environment failed."""

    job: Job
    task: Task
    artifact: Artifact | None
    cells: tuple[Judged, ...]


async def of_artifact(engine: Engine, job: Job, task: Task, artifact: Artifact, folder: Path) -> Evidence:
    exported = artifact.facts
    if early := judge.before_runtimes(exported, task.opset):
        if exported.culprit and early.symptom == Symptom.EXCEPTION:
            early = replace(early, blame=blame.of_stack(exported.culprit.stack, exported.culprit.op, job.case))
        elif early.fault and exported.export and not exported.export.done:
            early = replace(early, blame=blame.of_error(exported.export, artifact.nodes(), job.case))
        cells = [Judged(runtime, early) for runtime in job.runtimes]
    else:
        cells = await _Hearing(engine, job.case, artifact, folder, job.blames).everywhere(job.runtimes)
    common = notes.of_export(job, exported, task.exporter)

    def finished(cell: Judged) -> Judged:
        verdict = cell.verdict
        if cell.inferred and exported.reference:
            verdict = frozen.considered(verdict, exported, job.case, task.exporter)
            verdict = replace(verdict, tried=tried(verdict, exported.reference))
        return replace(cell, verdict=replace(verdict, notes=(*verdict.notes, *common)))

    return Evidence(job, task, artifact, tuple(map(finished, cells)))


async def compared(
    engine: Engine, case: Case, got: File, expected: File, pairs: tuple[Pair, ...], folder: Path
) -> dict[str, Compared]:
    """By the expected tensor's name. Raises `SetupError` if the comparison can't be finished."""
    if not pairs:
        return {}
    comparison = (await engine.do(compare(case, got, expected, pairs), folder)).answer
    if not comparison.ending.done:
        raise SetupError(of_ending(comparison.ending, Stage.COMPARE).message)
    return {pair.expected: output for pair, output in zip(pairs, comparison.outputs, strict=True)}


def _runs_well(cell: Judged) -> bool:
    return cell.verdict.status in (Status.PASS, Status.PARTIAL) and cell.verdict.symptom != Symptom.UNVERIFIED


class _Hearing:
    def __init__(self, engine: Engine, case: Case, artifact: Artifact, folder: Path, blames: bool) -> None:
        self._engine, self._case, self._artifact, self._folder = engine, case, artifact, folder
        self._blames = blames
        self._evaluator: Judged | None = None

    async def everywhere(self, runtimes: tuple[Spec, ...]) -> list[Judged]:
        cells = await each(map(self._judge, runtimes))
        return [await self._explained(cell, [other for other in cells if other is not cell]) for cell in cells]

    async def _judge(self, runtime: Spec) -> Judged:
        facts, step = self._artifact.facts, infer(self._case, self._artifact.model, runtime)
        if runtime == EVALUATOR:
            step = replace(step, longest=_EVALUATOR_SECONDS)
        try:
            done = await self._engine.do(step, self._folder)
            outputs = await self._compared(done, self._artifact.reference, judge.pairs(facts, done.answer))
        except SetupError as error:
            return Judged(runtime, broken(str(error)))
        except NoSolutionError as error:
            return Judged(runtime, unfit(f"no packages fit {runtime}: {error}"))
        errors, extremes = errors_of(runtime.library), self._case.settings.extremes
        exact = judge.of_inference(facts, done.answer, outputs, errors, extremes)
        if not facts.reduced or exact.status == Status.PASS:
            return Judged(runtime, exact, done)
        # The values are for `_explained` to measure.
        outputs = {
            name: dataclasses.replace(
                each,
                got=dataclasses.replace(each.got, dtype=each.expected.dtype),
                difference=each.difference and Difference(0, 0),
            )
            for name, each in outputs.items()
        }
        return Judged(runtime, judge.of_inference(facts, done.answer, outputs, errors, extremes), done, lossy=True)

    async def _explained(self, cell: Judged, others: list[Judged]) -> Judged:
        if cell.inferred is None:
            return cell
        if cell.lossy and _runs_well(cell):
            return await self._measured(cell, cell.inferred)
        verdict, library, checked = cell.verdict, cell.runtime.library, judge.checker(self._artifact.facts)
        valid, evaluator = None if checked is None else checked == judge.VALID, None
        siblings = [fault.Witness(other.verdict) for other in others]
        if self._blames and fault.is_open(verdict, siblings, valid):
            self._evaluator = self._evaluator or await self._judge(EVALUATOR)
            evaluator, *siblings = [await self._witness(cell, other) for other in (self._evaluator, *others)]
        if verdict.status == Status.FAIL:
            verdict = replace(verdict, fault=fault.whose(verdict, siblings, valid, evaluator))
            if verdict.stage in (Stage.LOAD, Stage.RUN) and verdict.symptom == Symptom.EXCEPTION:
                ending, nodes = cell.inferred.answer.ending, self._artifact.nodes()
                verdict = replace(verdict, blame=blame.of_error(ending, nodes, self._case, errors_of(library)))
        more = notes.of_inference(cell.inferred.answer, library)
        return replace(cell, verdict=replace(verdict, notes=(*verdict.notes, *more)))

    async def _measured(self, cell: Judged, inferred: Done[Inferred]) -> Judged:
        self._evaluator = self._evaluator or await self._judge(EVALUATOR)
        evaluated = self._evaluator.inferred if _runs_well(self._evaluator) else None
        try:
            verdict = await lossy.verdict_on(
                self._engine, self._case, self._artifact, inferred, evaluated, self._folder
            )
        except SetupError as error:
            verdict = broken(str(error))
        if verdict.status == Status.PASS and cell.verdict.status == Status.PARTIAL:
            verdict = replace(cell.verdict, notes=verdict.notes)
        return replace(cell, verdict=verdict)

    async def _witness(self, cell: Judged, other: Judged) -> fault.Witness:
        first, second, alike = cell.verdict, other.verdict, False
        same = (first.status, first.stage, first.input_set) == (second.status, second.stage, second.input_set)
        if (
            same
            and first.status == Status.FAIL
            and cell.inferred
            and other.inferred
            and cell.runtime.library != other.runtime.library
        ):
            counts = list(map(min, cell.inferred.answer.outputs, other.inferred.answer.outputs))
            # Both ran the example and then refused the same later set: the file has a shape baked in.
            alike = bool(counts) and first.stage == Stage.RUN and first.symptom == second.symptom
            if first.stage == Stage.COMPARE and (reference := self._artifact.facts.reference):
                index = [each.name for each in reference.sets].index(str(first.input_set))
                pairs = tuple(Pair(f"{index}.{i}", f"{index}.{i}") for i in range(counts[index]))
                with suppress(SetupError):
                    outputs = await self._compared(cell.inferred, other.inferred.file(OUTPUTS), pairs)
                    alike = all(of_output(*output).status != Status.FAIL for output in outputs.items())
        return fault.Witness(second, alike)

    async def _compared(self, got: Done[Inferred], expected: File, pairs: tuple[Pair, ...]) -> dict[str, Compared]:
        return await compared(self._engine, self._case, got.file(OUTPUTS), expected, pairs, self._folder)
