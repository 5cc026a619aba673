"""From the facts of an export and an inference to a verdict."""

import re

from msgspec.structs import replace

from onnx_matrix.planning.imports import DISTRIBUTIONS
from onnx_matrix.records.cell import Fault, Stage, Status, Symptom
from onnx_matrix.targets.runtime import Errors
from onnx_matrix.verdicts import interface, messages
from onnx_matrix.verdicts.compare import of_output
from onnx_matrix.verdicts.facts import Exported, Inferred
from onnx_matrix.verdicts.verdict import ON_AN_EXTREME, PASS, Verdict, broken, describe, of_ending, unverified
from onnx_matrix.worker.protocol import Compared, End, InputSet, Pair, Reference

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
        if exported.called.weights_are_inputs:
            message = "with export_params=False the file has no weights, so it can't be run"
            return Verdict(status=Status.SKIP, stage=Stage.RUN, message=message)
        return broken(f"onnx-matrix can't match the graph's inputs ({names}) to the call's tensors")
    return None


def _eager_failure(exported: Exported) -> Verdict:
    verdict = of_ending(exported.eager, Stage.EAGER)
    message = verdict.message or ""
    if missing := re.search(r"No module named '([\w-]+)'", message):
        package = DISTRIBUTIONS.get(missing[1])
        advice = f"add its package with --with {package}," if package else "name the package that has it with --with,"
        message += f": {advice} or under `dependencies` in the script's header"
    if exported.failed_set not in (None, "example") and verdict.status == Status.SKIP:
        message = f"eager torch fails on {exported.failed_set}: {message}"
    fault = Fault.EXPORTER if exported.culprit else None
    return replace(verdict, message=message, fault=fault, input_set=exported.failed_set)


def feeds(exported: Exported) -> tuple[tuple[str, int], ...] | None:
    """Each of the graph's inputs, with the position of its tensor in an input set."""
    assert exported.graph is not None
    assert exported.reference is not None
    names, known = exported.graph.inputs, exported.reference.inputs
    for paths in (*exported.feeds, known):
        if len(paths) == len(names) and set(paths) <= set(known) and exported.graph.tensors_only:
            return tuple((name, known.index(path)) for name, path in zip(names, paths, strict=True))
    return None


def checker(exported: Exported) -> str | None:
    """`valid`, why ONNX's checker refuses the file, or None if it gave no answer."""
    ending = exported.inspection
    if ending is None or exported.graph is None or ending.end not in (End.DONE, End.EXCEPTION):
        return None
    return VALID if ending.done else messages.root_cause(ending)


def pairs(exported: Exported, inferred: Inferred) -> tuple[Pair, ...]:
    """Each output of each finished set, with the one of the reference that it is to be compared with."""
    assert exported.reference is not None
    sets = exported.reference.sets[: exported.known_sets] if exported.repeatable else ()
    return tuple(
        Pair(f"{index}.{output}", f"{index}.{position}")
        for index, (described, count) in enumerate(zip(sets, inferred.outputs, strict=False))
        for output, position in enumerate(_positions(described, count) or ())
    )


def _positions(described: InputSet, count: int) -> list[int] | None:
    """Where in the reference `count` outputs are. A graph may lack the Python numbers that the model returns."""
    every = list(range(len(described.outputs)))
    tensors = [position for position in every if described.outputs[position] not in described.numbers]
    return next((positions for positions in (every, tensors) if len(positions) == count), None)


def of_inference(
    exported: Exported,
    inferred: Inferred,
    compared: dict[str, Compared],
    errors: Errors = Errors(),
    extremes: bool = False,
) -> Verdict:
    """The first failure in the order of the input sets; else the weightiest caveat; else a pass.

    `compared` goes by the reference's name for each of the `pairs`. A failure on an extreme set is only a note, unless
    the case asks for `extremes`.
    """
    assert exported.reference is not None
    reference, caveats, notes = exported.reference, _caveats(exported), []
    for index, described in enumerate(reference.sets):
        stopped, lenient = index >= len(inferred.outputs), described.extreme and not extremes
        if stopped:
            verdicts = [of_ending(inferred.ending, Stage.RUN, errors)]
            if verdicts[0].stage != Stage.RUN:
                return verdicts[0]
        else:
            verdicts = _of_set(exported, index, inferred.outputs[index], compared) if exported.repeatable else []
        for verdict in verdicts:
            if verdict.status == Status.PARTIAL:
                caveats += [] if lenient else [verdict]
            elif verdict.status == Status.FAIL and (
                lenient or (_overflows(described, index, compared) and not extremes)
            ):
                notes.append(f"{ON_AN_EXTREME} ({described.about}): {verdict.message}")
                break
            elif verdict.status == Status.FAIL and described.doubtful and (stopped or verdict.symptom == Symptom.SHAPE):
                doubt = (
                    "rounding or a tie decides the result" if exported.export else "no input sizes were found to fit"
                )
                caveats.append(unverified(f"{doubt} on {described.name}: {verdict.message}"))
            elif verdict.status != Status.PASS:
                return _on_set(verdict, reference, index)
        if stopped:
            break
    else:
        if not inferred.ending.done:
            return of_ending(inferred.ending, Stage.RUN, errors)
    verdict = min(caveats, key=lambda verdict: verdict.symptom != Symptom.UNVERIFIED, default=PASS)
    return replace(verdict, notes=(*verdict.notes, *notes))


def _caveats(exported: Exported) -> list[Verdict]:
    """What keeps a file from passing in any runtime."""
    assert exported.reference is not None
    caveats, fed = [], feeds(exported) or ()
    if not exported.repeatable:
        caveats.append(unverified("the script builds a different model or example each time it runs: seed it"))
    if exported.orphan:
        caveats.append(
            unverified("it was compared with ONNX's reference evaluator only: no export has its inputs and outputs")
        )
    if lost := interface.losses(exported, fed):
        message = "; ".join(list(dict.fromkeys(lost))[:4])
        caveats.append(Verdict(status=Status.PARTIAL, stage=Stage.EXPORT, symptom=Symptom.INTERFACE, message=message))
    reached = {exported.reference.inputs[position] for _, position in fed}
    for path in exported.reference.unvaried:
        if path not in reached:
            caveats.append(unverified(f"the file doesn't take {path}, and eager torch took no other value for it"))
    return caveats


def _overflows(described: InputSet, index: int, compared: dict[str, Compared]) -> bool:
    """Larger values are ordinary, but an overflow on them is an extreme."""
    found = [each.difference for name, each in compared.items() if name.startswith(f"{index}.") and each.difference]
    wrong = [each for each in found if each.wrong]
    return described.name == "larger" and bool(wrong) and all(each.non_finite and not each.max_error for each in wrong)


def _of_set(exported: Exported, index: int, count: int, compared: dict[str, Compared]) -> list[Verdict]:
    assert exported.reference is not None
    described = exported.reference.sets[index]
    if exported.known_sets is not None and index >= exported.known_sets:
        reason = describe(exported.eager, "the reference")[1]
        return [unverified(f"it runs, and ONNX's reference evaluator can't give a reference: {reason}")]
    positions, verdicts = _positions(described, count), []
    message = f"{count} outputs, expected {len(described.outputs)}"
    if positions is None:
        return [Verdict(status=Status.FAIL, stage=Stage.COMPARE, symptom=Symptom.SHAPE, message=message)]
    if count != len(described.outputs):
        message += ": the Python numbers that the model returns are not in the graph"
        verdicts.append(Verdict(status=Status.PARTIAL, stage=Stage.COMPARE, symptom=Symptom.SHAPE, message=message))
    for position in positions:
        name = described.outputs[position]
        verdicts.append(of_output(name, compared[f"{index}.{position}"], name in described.numbers, described.derived))
    return verdicts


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
        notes=(*verdict.notes, *(ONLY_EXAMPLE_SHAPE,) * only_example),
    )
