"""From the facts of an export and a run to a verdict."""

import re

from msgspec.structs import replace

from onnx_matrix.records.cell import Fault, Stage, Status, Symptom
from onnx_matrix.verdicts import messages
from onnx_matrix.verdicts.arrays import Arrays, of_set
from onnx_matrix.verdicts.compare import compare
from onnx_matrix.verdicts.facts import End, Exported, Ran, Reference
from onnx_matrix.verdicts.tolerance import Tolerance
from onnx_matrix.verdicts.verdict import PASS, Verdict, describe, of_ending

VALID = "valid"
ONLY_EXAMPLE_SHAPE = "only the example shape works"


def before_runtimes(exported: Exported, opset: int | None) -> Verdict | None:
    """The verdict of every cell of an export that leaves nothing to run; else None."""
    if exported.reference is None and not exported.eager.done:
        return _eager_failure(exported)
    if exported.export and not exported.export.done:
        verdict = of_ending(exported.export, Stage.EXPORT)
        theirs = verdict.status == Status.FAIL and verdict.symptom in (Symptom.EXCEPTION, Symptom.CRASH)
        return replace(verdict, fault=Fault.EXPORTER if theirs else None)
    if exported.graph is None:
        assert exported.inspection is not None
        verdict = of_ending(exported.inspection, Stage.LOAD)
        if verdict.status != Status.FAIL or not exported.export:
            return verdict
        message = f"the export wrote no readable model: {verdict.message}"
        return replace(verdict, stage=Stage.EXPORT, message=message, fault=Fault.EXPORTER)
    if exported.export and exported.graph.opset not in (opset, None):
        return Verdict(
            status=Status.FAIL,
            stage=Stage.EXPORT,
            symptom=Symptom.WRONG_OPSET,
            message=f"asked for opset {opset}, wrote {exported.graph.opset}",
            fault=Fault.EXPORTER,
        )
    if feeds(exported) is None:
        names = ", ".join(exported.graph.inputs[:8])
        message = f"the graph's inputs ({names}) don't match the call's tensors, so it can't be fed"
        return Verdict(status=Status.SKIP, stage=Stage.RUN, message=message)
    return None


def _eager_failure(exported: Exported) -> Verdict:
    verdict = of_ending(exported.eager, Stage.EAGER)
    message = verdict.message or ""
    if missing := re.search(r"No module named '([\w-]+)'", message):
        message += f": add its package with --with {missing[1]}, or under `dependencies` in the script's header"
    if exported.failed_set not in (None, "example"):
        message = f"eager torch fails on {exported.failed_set}: {message}"
    return replace(verdict, message=message, input_set=exported.failed_set)


def feeds(exported: Exported) -> list[tuple[str, int]] | None:
    """Each of the graph's inputs, with the position of its tensor in an input set."""
    assert exported.graph is not None
    assert exported.reference is not None
    names, known = exported.graph.inputs, exported.reference.inputs
    for paths in (*exported.feeds, known):
        if len(paths) == len(names) and set(paths) <= set(known) and exported.graph.tensors_only:
            return [(name, known.index(path)) for name, path in zip(names, paths, strict=True)]
    return None


def checker(exported: Exported) -> str | None:
    """`valid`, why ONNX's checker refuses the file, or None if it gave no answer."""
    ending = exported.inspection
    if ending is None or exported.graph is None or ending.end not in (End.DONE, End.EXCEPTION):
        return None
    return VALID if ending.done else messages.root_cause(ending)


def of_run(exported: Exported, expected: Arrays, ran: Ran, got: Arrays, tolerance: Tolerance) -> Verdict:
    """The first failure in the order of the input sets; else the weightiest caveat; else a pass."""
    assert exported.reference is not None
    reference, caveats = exported.reference, []
    if not exported.repeatable:
        caveats.append(_unverified("the script builds a different model or example each time it runs: seed it"))
    for index in range(len(reference.sets)):
        if index >= ran.finished_sets:
            verdict = of_ending(ran.ending, Stage.RUN)
            return _on_set(verdict, reference, index) if verdict.stage == Stage.RUN else verdict
        for verdict in _of_set(exported, index, expected, got, tolerance) if exported.repeatable else ():
            if verdict.status == Status.FAIL:
                return _on_set(verdict, reference, index)
            if verdict.status == Status.PARTIAL:
                caveats.append(verdict)
    if not ran.ending.done:
        return of_ending(ran.ending, Stage.RUN)
    return min(caveats, key=lambda verdict: verdict.symptom != Symptom.UNVERIFIED, default=PASS)


def _of_set(exported: Exported, index: int, expected: Arrays, got: Arrays, tolerance: Tolerance) -> list[Verdict]:
    assert exported.reference is not None
    described, outputs = exported.reference.sets[index], of_set(got, index)
    if f"{index}.0" not in expected:
        reason = describe(exported.eager, "the reference")[1]
        return [_unverified(f"it runs, and ONNX's reference evaluator can't give a reference: {reason}")]
    positions, verdicts = list(range(len(described.outputs))), []
    if len(outputs) != len(positions):
        message = f"{len(outputs)} outputs, expected {len(positions)}"
        positions = [position for position in positions if described.outputs[position] not in described.numbers]
        if len(outputs) != len(positions):
            return [Verdict(status=Status.FAIL, stage=Stage.COMPARE, symptom=Symptom.SHAPE, message=message)]
        message += ": the Python numbers that the model returns are not in the graph"
        verdicts.append(Verdict(status=Status.PARTIAL, stage=Stage.COMPARE, symptom=Symptom.SHAPE, message=message))
    for output, position in zip(outputs, positions, strict=True):
        name, key = described.outputs[position], f"{index}.{position}"
        noise, again = expected.get(f"{key}.noise"), expected.get(f"{key}.again")
        number = name in described.numbers
        verdicts.append(compare(name, output, expected[key], tolerance, noise=noise, again=again, is_number=number))
    return verdicts


def _unverified(message: str) -> Verdict:
    return Verdict(status=Status.PARTIAL, stage=Stage.COMPARE, symptom=Symptom.UNVERIFIED, message=message)


def _on_set(verdict: Verdict, reference: Reference, index: int) -> Verdict:
    failed = reference.sets[index]
    if index == 0 or verdict.status != Status.FAIL:
        return replace(verdict, input_set=failed.name)
    example = reference.sets[0].shapes
    only_example = failed.shapes != example and all(other.shapes == example for other in reference.sets[:index])
    return replace(
        verdict,
        input_set=failed.name,
        message=f"{verdict.message} (input set: {failed.name})",
        notes=(ONLY_EXAMPLE_SHAPE,) if only_example else (),
    )
