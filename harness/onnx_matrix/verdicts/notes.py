"""What is worth knowing of a cell besides its verdict."""

from onnx_matrix.planning.jobs import Job
from onnx_matrix.records.cell import Exporter
from onnx_matrix.verdicts.facts import Exported, Inferred
from onnx_matrix.verdicts.frozen import CALL_EVAL
from onnx_matrix.verdicts.judge import VALID, checker
from onnx_matrix.worker.protocol import Reference

_STANDARD_DOMAINS = ("ai.onnx.ml::", "pkg.")


def of_export(job: Job, exported: Exported, exporter: Exporter | None) -> tuple[str, ...]:
    notes = [*filter(None, [of_the_rest(job)]), *exported.called.notes, *exported.notes]
    if exported.reference:
        notes += exported.reference.notes
        notes += [f"eager torch took no other value for {path}" for path in exported.reference.unvaried[:4]]
        if exported.reference.needs_eval and exporter == Exporter.DYNAMO:
            notes.append(CALL_EVAL)
        if _ignores_input(exported.reference):
            notes.append("the reference doesn't depend on the input, so a pass shows little")
    if (objection := checker(exported)) not in (VALID, None):
        notes.append(f"ONNX's checker refuses the file: {objection}")
    if exported.graph and exported.called.custom_operators and not _has_custom_node(exported):
        names = ", ".join(exported.called.custom_operators)
        notes.append(f"the custom node is absent from the graph: {names} became standard operators or nothing")
    return tuple(dict.fromkeys(notes))


def of_inference(inferred: Inferred, runtime: str) -> tuple[str, ...]:
    return (f"the kernels file has no register_{runtime.replace('-', '_')}()",) if inferred.registered is False else ()


def of_the_rest(job: Job) -> str | None:
    """What a script that is stopped at an export call would have gone on to do."""
    case = job.case
    if job.is_whole or job.torch is None:
        return None
    if len(case.export_lines) > 1 or case.repeats_export:
        lines = ", ".join(map(str, case.export_lines))
        more = f" of several (lines {lines})" if len(case.export_lines) > 1 else ", and the script may make more"
        return f"this is export call {job.call}{more}: --export N picks another, and --whole-script judges them all"
    if case.changes_file:
        return f"the script seems to change the file at line {case.changes_file}: only --whole-script judges the result"
    if not case.export_lines:
        return (
            "the export call is in another file, and only it is judged: --whole-script judges all that the script makes"
        )
    return None


def _ignores_input(reference: Reference) -> bool:
    """Whether inputs of one shape differed, and never made the outputs differ."""
    by_shape: dict[object, list[tuple[str, str]]] = {}
    for each in (each for each in reference.sets if not each.extreme):
        by_shape.setdefault(each.shapes, []).append((each.inputs_digest, each.outputs_digest))
    varied = [sets for sets in by_shape.values() if len({inputs for inputs, _ in sets}) > 1]
    if varied:
        return all(len({outputs for _, outputs in sets}) == 1 for sets in varied)
    return len(by_shape) > 1 and len({each.outputs_digest for each in reference.sets} - {""}) == 1


def _has_custom_node(exported: Exported) -> bool:
    assert exported.graph is not None
    foreign = any("::" in name and not name.startswith(_STANDARD_DOMAINS) for name in exported.graph.operators)
    return foreign or "No Op registered" in (checker(exported) or "")
