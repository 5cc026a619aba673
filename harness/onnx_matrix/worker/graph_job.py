"""The jobs that need only the onnx package: describe and check a file, and give an ONNX case its reference."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

import onnx

from . import graph_reference, node_tests
from .confinement import report, stage, unconfined

_STACK = "pkg.torch.onnx.stack_trace"


def warm_up(setup: dict[str, Any]) -> None:
    onnx.checker.check_model(setup["model"], full_check=True)


def inspect(job: dict[str, Any]) -> None:
    with stage("load"):
        model = onnx.load(job["model"], load_external_data=False)
        if not model.graph.output:
            raise ValueError("the file holds no graph with an output")
    nodes = list(_nodes(model))
    _save_nodes(nodes, job.get("stacks"), job["folder"])
    weights = {tensor.name for tensor in model.graph.initializer}
    weights |= {tensor.values.name for tensor in model.graph.sparse_initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    external = sorted(set(_external_files(model, nodes)))
    graph = {
        "inputs": [value.name for value in inputs],
        "outputs": [value.name for value in model.graph.output],
        "tensors_only": all(value.type.HasField("tensor_type") for value in inputs),
        "opset": next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None),
        "operators": sorted({_operator(node) for node in nodes}),
        "external": external,
        "digest": _digest(model, nodes, [os.path.join(os.path.dirname(job["model"]), name) for name in external]),
    }
    report(graph=graph)
    if not job.get("unchecked"):
        with stage("check"):
            onnx.checker.check_model(job["model"], full_check=True)


def inspect_with_reference(job: dict[str, Any]) -> None:
    """Both in one process, which halves the cost of a small file."""
    inspection = unconfined(lambda: inspect(job))
    report(inspection=inspection, graph=inspection.get("graph"))
    if "graph" in inspection:
        graph_reference.write(job["model"], job["data_sets"], job["folder"])


def write_node_tests(job: dict[str, Any]) -> None:
    node_tests.write(job["folder"], job["keywords"])


def _nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    def walk(nodes: Any) -> Iterator[onnx.NodeProto]:
        for node in nodes:
            yield node
            for graph in _subgraphs(node):
                yield from walk(graph.node)

    for body in (model.graph, *model.functions):
        yield from walk(body.node)


def _subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [graph for item in node.attribute for graph in ([item.g] if item.HasField("g") else item.graphs)]


def _operator(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}::{node.op_type}"


def _save_nodes(nodes: list[onnx.NodeProto], path: str | None, folder: str) -> None:
    """One list of nodes and their stacks for both exporters: dynamo's are in the file, TorchScript's beside it."""
    stacks = {}
    if path and os.path.exists(path):
        with open(path) as file:
            stacks = json.load(file)

    def stack(node: onnx.NodeProto) -> str:
        own = next((entry.value for entry in node.metadata_props if entry.key == _STACK), "")
        return own or next((stacks[name] for name in node.output if name in stacks), "")

    rows = [{"name": n.name, "op": _operator(n), "outputs": list(n.output), "stack": stack(n)} for n in nodes]
    with open(os.path.join(folder, "nodes.json"), "w") as file:
        json.dump(rows, file)


def _external_files(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> Iterator[str]:
    graphs = [model.graph, *(graph for node in nodes for graph in _subgraphs(node))]
    held = [tensor for graph in graphs for tensor in graph.initializer]
    held += [tensor for node in nodes for item in node.attribute for tensor in (item.t, *item.tensors)]
    return (entry.value for tensor in held for entry in tensor.external_data if entry.key == "location")


def _digest(model: onnx.ModelProto, nodes: list[onnx.NodeProto], external: list[str]) -> str:
    """Of all that a runtime acts on. This strips the model of who wrote it, doc strings and torch's own metadata."""
    model.ClearField("producer_name")
    model.ClearField("producer_version")
    graphs = [model.graph, *(graph for node in nodes for graph in _subgraphs(node))]
    values = [value for graph in graphs for value in (*graph.input, *graph.output, *graph.value_info)]
    parts: list[Any] = [model, *model.functions, *graphs, *nodes, *values]
    for part in parts:
        part.ClearField("doc_string")
        kept = [entry for entry in part.metadata_props if not re.match(r"pkg\.|namespace$", entry.key)]
        part.ClearField("metadata_props")
        part.metadata_props.extend(kept)
    digest = hashlib.sha256(model.SerializeToString(deterministic=True))
    for path in filter(os.path.isfile, external):
        with open(path, "rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()[:32]
