"""Make a plan with what only the index and the releases themselves can tell: which wheels and opsets exist."""

from contextlib import suppress

from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.loop import each
from onnx_matrix.environments.builder import NoWheelError
from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning.plan import Plan, make_plan
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Exporter
from onnx_matrix.records.errors import OnnxMatrixError
from onnx_matrix.steps.script import list_opsets
from onnx_matrix.targets.catalogue import TORCH, Opsets, catalogue, known_opsets
from onnx_matrix.worker.protocol import Export


def plan_for(engine: Engine, request: Request) -> Plan:
    async def problem(spec: Spec) -> str | None:
        try:
            await engine.environment(spec)
        except OnnxMatrixError as error:
            # Any other trouble makes its cells errors.
            return str(error) if isinstance(error, NoWheelError) else None
        return None

    def without_wheels(specs: tuple[Spec, ...]) -> dict[Spec, str]:
        found = engine.loop.wait(each(map(problem, specs), at_once=4))
        return {spec: text for spec, text in zip(specs, found, strict=True) if text}

    return make_plan(request, engine.store, lambda torch: opsets_of(engine, torch), without_wheels)


def opsets_of(engine: Engine, torch: Spec) -> Opsets:
    """A release newer than the catalogue is asked. If it can't answer, its cells will say why."""
    if (known := known_opsets(torch.version)) is not None:
        return known
    with suppress(OnnxMatrixError), engine.holding(torch), engine.scratch.folder() as folder:
        outcome = engine.loop.wait(engine.do(list_opsets(torch), folder)).answer
        found = {name: tuple(each.opset for each in outcome.all(Export) if each.exporter == name) for name in Exporter}
        if outcome.ending.done:
            return {name: opsets for name, opsets in found.items() if opsets}
    return assumed_opsets(torch)


def assumed_opsets(torch: Spec) -> Opsets:
    """What a release has, taking one newer than the catalogue to be like the newest in it."""
    opsets = known_opsets(torch.version) or known_opsets(str(catalogue().libraries[TORCH].known[-1]))
    assert opsets is not None
    return opsets
