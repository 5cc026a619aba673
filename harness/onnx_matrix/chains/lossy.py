"""Measure a file that is lossy on purpose in one runtime, and find the layer at which a broken one goes wrong."""

from pathlib import Path

from msgspec.structs import replace

from onnx_matrix.chains.exports import Artifact
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.cases import Case
from onnx_matrix.records.cell import Fault, Stage
from onnx_matrix.records.errors import SetupError
from onnx_matrix.steps.plain import plain
from onnx_matrix.steps.step import Done, File
from onnx_matrix.verdicts import blame, judge, lossy
from onnx_matrix.verdicts.facts import Inferred
from onnx_matrix.verdicts.verdict import Verdict, of_ending
from onnx_matrix.worker.protocol import OUTPUTS, LocateLoss, Loss, LostAt, MeasureLoss, Pair


async def verdict_on(
    engine: Engine, case: Case, artifact: Artifact, got: Done[Inferred], evaluated: Done[Inferred] | None, folder: Path
) -> Verdict:
    """`evaluated` is by ONNX's reference evaluator, if that gave every output in the right shape."""
    facts, pairs = artifact.facts, judge.pairs(artifact.facts, got.answer)
    assert facts.reference is not None

    async def losses(one: Done[Inferred], other: File, matched: tuple[Pair, ...]) -> list[Loss]:
        step = plain(
            f"loss of {case.name}", MeasureLoss(one.file(OUTPUTS).path, other.path, matched), case.settings.timeout
        )
        outcome = (await engine.do(step, folder)).answer
        if not outcome.ending.done:
            raise SetupError(of_ending(outcome.ending, Stage.COMPARE).message)
        return outcome.all(Loss)

    measured = [await losses(got, artifact.reference, pairs)]
    if evaluated:
        measured.append(await losses(evaluated, artifact.reference, pairs))
        measured.append(await losses(got, evaluated.file(OUTPUTS), tuple(Pair(each.got, each.got) for each in pairs)))
    verdict = lossy.of_losses(facts.reduced, facts.reference.sets[0].outputs, case.settings, *measured)
    return await _located(engine, case, artifact, verdict, folder) if verdict.fault == Fault.EXPORTER else verdict


async def _located(engine: Engine, case: Case, artifact: Artifact, verdict: Verdict, folder: Path) -> Verdict:
    if artifact.parent is None or artifact.parent[0].facts.graph is None:
        return verdict
    (parent, first_set), floor = artifact.parent, case.settings.min_snr or lossy.FLOORS[artifact.facts.reduced]
    own = (artifact.path, artifact.inputs.path, artifact.model.feeds)
    request = LocateLoss(*own, parent.path, parent.inputs.path, judge.feeds(parent.facts) or (), first_set, floor)
    lost = (
        await engine.do(plain(f"locate the loss of {case.name}", request, case.settings.timeout), folder)
    ).answer.last(LostAt)
    if lost is None:
        return verdict
    node = next((node for node in parent.nodes() if lost.value in node.outputs), None)
    how = "it is lost at" if lost.snr < floor else "it is lowest at"
    message = (
        f"{verdict.message}; {how} {lost.op} {lost.node or lost.value}, whose median channel has {lost.snr:.1f} dB"
    )
    return replace(verdict, message=message, blame=node and blame.of_node(node, case))
