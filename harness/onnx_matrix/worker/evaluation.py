"""ONNX's reference evaluator."""

from __future__ import annotations

from typing import Any

import onnx


def evaluator_of(path: str) -> Any:
    """It takes nodes in the order of the file, which onnxruntime's converters leave unsorted."""
    from onnx.reference import ReferenceEvaluator

    model = onnx.load(path)
    graph = model.graph
    pending, order = {name for node in graph.node for name in node.output if name}, []
    waiting = list(graph.node)
    while waiting:
        later = []
        for node in waiting:
            if pending.intersection(node.input):
                later.append(node)
            else:
                order.append(node)
                pending.difference_update(node.output)
        if len(later) == len(waiting):
            raise ValueError("the graph has a cycle")
        waiting = later
    if any(one is not other for one, other in zip(order, graph.node)):
        graph.ClearField("node")
        graph.node.extend(order)
    return ReferenceEvaluator(model)
