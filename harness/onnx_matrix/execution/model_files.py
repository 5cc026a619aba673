"""An ONNX file as a case: what an export would have told of it, and its reference."""

import os
from importlib.metadata import version
from pathlib import Path

import msgspec

from onnx_matrix.execution.cache import Cache, Entry
from onnx_matrix.execution.process import code_digest
from onnx_matrix.execution.resources import Resources
from onnx_matrix.execution.settled import is_settled
from onnx_matrix.execution.workers import GRAPHS, Workers
from onnx_matrix.planning.cases import Case
from onnx_matrix.records.files import digest
from onnx_matrix.verdicts.facts import End, Ending, Exported, Graph, Reference

ONNX_VERSION = version("onnx")


def prepare(case: Case, folder: Path, workers: Workers, cache: Cache, resources: Resources) -> Entry[Exported]:
    data = [os.path.join(data_set, name) for data_set in case.data_sets for name in sorted(os.listdir(data_set))]
    files = {path: cache.digests.of_file(path) for path in (case.file, *data)}
    key = digest("model", files, case.data_sets, ONNX_VERSION, code_digest())
    if entry := cache.get(key, Exported):
        return entry
    own = folder / "model"
    own.mkdir()
    timeout = resources.time_limit(case.settings.timeout)
    request = {"model": case.file, "folder": str(own), "data_sets": case.data_sets}
    reply = workers.ask(GRAPHS, request | {"action": "inspect_with_reference"}, timeout)
    inspection = msgspec.convert(reply.get("inspection", reply), Ending)
    if inspection.stage == "check" and "inspection" not in reply:
        # The checker crashed or hung, and took with it what had been learnt. The runtimes still get the file.
        reply = workers.ask(GRAPHS, request | {"action": "inspect_with_reference", "unchecked": True}, timeout)
    graph = msgspec.convert(reply.get("graph"), Graph | None)
    eager = msgspec.convert(reply, Ending) if graph else Ending(end=End.DONE)
    reference = msgspec.convert(reply.get("reference"), Reference | None)
    facts = Exported(eager=eager, reference=reference, inspection=inspection, graph=graph, log=reply["log"])
    weights = [os.path.join(os.path.dirname(case.file), name) for name in (graph.external if graph else ())]
    state = {path: cache.digests.of_file(path) for path in weights}
    steady = is_settled(eager, inspection) and cache.digests.unchanged(files)
    return cache.put(key, facts, own, state if steady else None)
