"""From one export to its cells: run it in each runtime, judge it, and say whose fault and which line."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.uv import NoSolutionError
from onnx_matrix.execution.cache import Entry
from onnx_matrix.execution.resources import Resources
from onnx_matrix.execution.runs import Model, Runs
from onnx_matrix.execution.threads import Threads
from onnx_matrix.execution.workers import EVALUATOR
from onnx_matrix.planning.cases import MODEL
from onnx_matrix.planning.jobs import Job, Task
from onnx_matrix.records.cell import Stage, Status, Symptom
from onnx_matrix.records.errors import SetupError
from onnx_matrix.verdicts import arrays, blame, fault, judge, notes
from onnx_matrix.verdicts.facts import Exported, Node, Ran
from onnx_matrix.verdicts.tolerance import Tolerance
from onnx_matrix.verdicts.verdict import Verdict, broken, unfit

_EVALUATOR_SECONDS = 60


class Judged(Struct, frozen=True):
    runtime: Spec
    verdict: Verdict
    ran: Entry[Ran] | None = None


class Evidence(Struct, frozen=True):
    """All that is known of one export. `exported` is None if its environment failed."""

    job: Job
    task: Task
    exported: Entry[Exported] | None
    cells: tuple[Judged, ...]


def without_export(job: Job, task: Task, verdict: Verdict) -> Evidence:
    return Evidence(job, task, None, tuple(Judged(runtime, verdict) for runtime in job.runtimes))


def model_of(job: Job, entry: Entry[Exported]) -> Model:
    """For an export that goes to the runtimes."""
    exported, feeds = entry.facts, judge.feeds(entry.facts)
    assert exported.graph is not None
    assert exported.reference is not None
    assert feeds is not None
    return Model(
        path=str(entry.folder / MODEL) if MODEL in entry.files else job.case.file,
        digest=exported.graph.digest,
        inputs=str(entry.folder / arrays.INPUTS),
        inputs_digest=entry.files[arrays.INPUTS],
        feeds=feeds,
        outputs=exported.graph.outputs,
        sets=len(exported.reference.sets),
        kernels=job.case.kernels,
    )


def tolerance_of(job: Job) -> Tolerance:
    return Tolerance(job.case.settings.rtol, job.case.settings.atol)


def nodes_of(entry: Entry[Exported]) -> list[Node]:
    return msgspec.json.decode((entry.folder / "nodes.json").read_bytes(), type=list[Node])


class Cells:
    def __init__(self, runs: Runs, resources: Resources) -> None:
        self._runs = runs
        self._resources = resources
        self._threads = Threads(8 * resources.parallel)

    def close(self) -> None:
        self._threads.close()

    def of_export(self, job: Job, task: Task, entry: Entry[Exported], folder: Path) -> Evidence:
        exported = entry.facts
        if early := judge.before_runtimes(exported, task.opset):
            if exported.culprit and early.symptom == Symptom.EXCEPTION:
                early = replace(early, blame=blame.of_stack(exported.culprit.stack, exported.culprit.op, job.case))
            elif early.fault and exported.export and (entry.folder / "nodes.json").exists():
                early = replace(early, blame=blame.of_error(exported.export, nodes_of(entry), job.case))
            cells = [Judged(runtime, early) for runtime in job.runtimes]
        else:
            cells = self._run_everywhere(job, entry, folder)
        common = notes.of_export(job, exported)
        noted = (replace(cell, verdict=replace(cell.verdict, notes=(*cell.verdict.notes, *common))) for cell in cells)
        return Evidence(job, task, entry, tuple(noted))

    def _run_everywhere(self, job: Job, entry: Entry[Exported], folder: Path) -> list[Judged]:
        model, expected = model_of(job, entry), arrays.load(entry.folder / arrays.REFERENCE)
        timeout = self._resources.time_limit(job.case.settings.timeout)

        def witness(runtime: Spec) -> tuple[fault.Witness, Entry[Ran] | None]:
            try:
                if runtime == EVALUATOR:
                    ran = self._runs.run(
                        replace(model, kernels=None), runtime, min(timeout, _EVALUATOR_SECONDS), folder
                    )
                else:
                    ran = self._runs.run(model, runtime, timeout, folder)
            except SetupError as error:
                return fault.Witness(runtime.library, broken(str(error)), {}), None
            except NoSolutionError as error:
                return fault.Witness(runtime.library, unfit(f"no packages fit {runtime}: {error}"), {}), None
            got = arrays.load(ran.folder / arrays.OUTPUTS) if ran.facts.finished_sets else {}
            verdict = judge.of_run(entry.facts, expected, ran.facts, got, tolerance_of(job))
            return fault.Witness(runtime.library, verdict, got), ran

        others = [self._threads.submit(functools.partial(witness, runtime)) for runtime in job.runtimes[1:]]
        results = [witness(job.runtimes[0]), *(future.result() for future in others)]
        evaluator = functools.cache(lambda: witness(EVALUATOR)[0])
        checked = judge.checker(entry.facts)
        valid = None if checked is None else checked == judge.VALID
        cells = []
        for runtime, (own, ran) in zip(job.runtimes, results, strict=True):
            verdict = own.verdict
            if ran and verdict.status == Status.FAIL:
                whose = fault.whose(own, [other for other, _ in results if other is not own], valid, evaluator)
                verdict = replace(verdict, fault=whose)
                if verdict.stage in (Stage.LOAD, Stage.RUN) and verdict.symptom == Symptom.EXCEPTION:
                    verdict = replace(verdict, blame=blame.of_error(ran.facts.ending, nodes_of(entry), job.case))
            more: Sequence[str] = notes.of_run(ran.facts, runtime.library) if ran else ()
            cells.append(Judged(runtime, replace(verdict, notes=(*verdict.notes, *more)), ran))
        return cells
