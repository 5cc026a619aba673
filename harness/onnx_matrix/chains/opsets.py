"""The opsets that each exporter of a torch release has, and the plan that follows."""

from contextlib import suppress

from onnx_matrix.engine.engine import Engine
from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning.plan import Plan, make_plan
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Exporter
from onnx_matrix.records.errors import OnnxMatrixError
from onnx_matrix.steps.script import list_opsets
from onnx_matrix.targets.catalogue import TORCH, Opsets, catalogue, known_opsets
from onnx_matrix.worker.protocol import Export


def plan_for(engine: Engine, request: Request) -> Plan:
    return make_plan(request, engine.store, lambda torch: opsets_of(engine, torch))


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
