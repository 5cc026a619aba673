"""A verdict, and the verdict that a bad ending deserves."""

import signal

from msgspec import Struct

from onnx_matrix.records.cell import Blame, Deviation, Fault, Stage, Status, Symptom
from onnx_matrix.verdicts import messages
from onnx_matrix.verdicts.facts import End, Ending


class Verdict(Struct, frozen=True, kw_only=True):
    """The fields of a cell that say what happened."""

    status: Status
    stage: Stage | None = None
    symptom: Symptom | None = None
    message: str | None = None
    fault: Fault | None = None
    blame: Blame | None = None
    notes: tuple[str, ...] = ()
    input_set: str | None = None
    deviation: Deviation | None = None


PASS = Verdict(status=Status.PASS)


def broken(message: str) -> Verdict:
    """Our set-up broke, so nothing is known."""
    return Verdict(status=Status.ERROR, stage=Stage.ENVIRONMENT, symptom=Symptom.EXCEPTION, message=message)


def unfit(message: str) -> Verdict:
    """No environment can hold both the case and the release."""
    return Verdict(status=Status.SKIP, stage=Stage.ENVIRONMENT, message=message)


def of_ending(ending: Ending, otherwise: Stage) -> Verdict:
    """The verdict on a process that ended badly. `otherwise` is the stage that it was preparing or concluding."""
    stage = Stage(ending.stage) if ending.stage in list(Stage) else otherwise
    if ending.end == End.REFUSAL:
        return Verdict(status=Status.SKIP, stage=stage, message=" ".join(ending.refusal.split()))
    symptom, message = describe(ending, stage)
    if messages.disk_is_full(ending):
        return broken(f"the disk is full: free some space and run again ({message})")
    if stage == Stage.ENVIRONMENT:
        return broken(message)
    if ending.stage is None and symptom not in (Symptom.TIMEOUT, Symptom.MEMORY):
        return broken(f"onnx-matrix's own code failed near the {stage} stage, which is a bug to report: {message}")
    status = Status.SKIP if stage == Stage.EAGER else Status.FAIL
    return Verdict(status=status, stage=stage, symptom=symptom, message=message)


def describe(ending: Ending, stage: str) -> tuple[Symptom, str]:
    match ending.end:
        case End.TIMEOUT:
            return Symptom.TIMEOUT, f"over the time limit at {stage}: --timeout raises it"
        case End.MEMORY:
            return Symptom.MEMORY, f"over the memory limit at {stage}: --memory raises it"
        case End.SIGNAL:
            names = {member.value: member.name for member in signal.Signals}
            return Symptom.CRASH, f"killed by {names.get(ending.code, f'signal {ending.code}')} at {stage}"
        case End.EXIT:
            return Symptom.CRASH, f"the process exited with status {ending.code} at {stage}"
    symptom = Symptom.MEMORY if messages.is_out_of_memory(ending) else Symptom.EXCEPTION
    return symptom, messages.root_cause(ending)
