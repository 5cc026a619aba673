"""Whose fault a failure in a runtime is, from ONNX's checker, its reference evaluator and the other runtimes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from onnx_matrix.records.cell import Fault, Stage, Status, Symptom
from onnx_matrix.verdicts.arrays import Arrays
from onnx_matrix.verdicts.compare import compare
from onnx_matrix.verdicts.tolerance import Tolerance
from onnx_matrix.verdicts.verdict import Verdict


class Witness(NamedTuple):
    """What one runtime, or the evaluator, made of a file."""

    runtime: str
    verdict: Verdict
    outputs: Arrays

    @property
    def right(self) -> bool:
        caveat = self.verdict.status == Status.PARTIAL and self.verdict.symptom != Symptom.UNVERIFIED
        return self.verdict.status == Status.PASS or caveat


def whose(
    cell: Witness, siblings: Sequence[Witness], valid: bool | None, evaluator: Callable[[], Witness]
) -> Fault | None:
    """None where the evidence is absent or divided. The evaluator is slow, so it is asked only if it can matter."""
    verdict = cell.verdict
    if verdict.status != Status.FAIL or verdict.symptom in (Symptom.TIMEOUT, Symptom.MEMORY):
        return None
    if valid is False and verdict.stage != Stage.COMPARE:
        return Fault.EXPORTER
    works_elsewhere = any(other.right for other in siblings)
    if works_elsewhere and (verdict.stage == Stage.LOAD or verdict.symptom == Symptom.CRASH):
        return Fault.RUNTIME
    opinion = evaluator()
    if opinion.right:
        return Fault.RUNTIME
    if _fail_alike(cell, opinion):
        # A runtime that departs from the standard may happen to agree with torch.
        return None if works_elsewhere else Fault.EXPORTER
    if works_elsewhere:
        return Fault.RUNTIME
    independent = [other for other in siblings if other.runtime != cell.runtime]
    if verdict.stage == Stage.COMPARE and any(_fail_alike(cell, other) for other in independent):
        return Fault.EXPORTER
    return None


def _fail_alike(one: Witness, other: Witness) -> bool:
    first, second = one.verdict, other.verdict
    if (first.status, first.stage, first.input_set) != (second.status, second.stage, second.input_set):
        return False
    if first.stage == Stage.RUN:
        # Both ran the example and then refused the same later set: the file has a shape baked in.
        return bool(one.outputs and other.outputs) and first.symptom == second.symptom
    shared = one.outputs.keys() & other.outputs.keys()
    agree = (
        compare(name, one.outputs[name], other.outputs[name], Tolerance()).status != Status.FAIL for name in shared
    )
    return first.stage == Stage.COMPARE and bool(shared) and all(agree)
