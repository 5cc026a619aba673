"""Changes to a file that keep its meaning. Each gives None if it has nothing to change."""

from __future__ import annotations

from typing import NamedTuple

import onnx
import onnx.inliner
from onnx import helper

from .walking import nodes_in


class Changed(NamedTuple):
    model: onnx.ModelProto
    external: set[str]
    advice: str
    cost: str = ""


def embed_weights(model: onnx.ModelProto, external: set[str]) -> Changed | None:
    advice = "embed the weights: load the file with onnx.load and save it again"
    return Changed(model, set(), advice, "the file must stay under 2 GB") if external else None


def inline_functions(model: onnx.ModelProto, external: set[str]) -> Changed | None:
    if not model.functions:
        return None
    advice = "inline the functions: onnx.inliner.inline_local_functions(model)"
    return Changed(onnx.inliner.inline_local_functions(model), external, advice, "a step after the export")


def drop_default_attributes(model: onnx.ModelProto, external: set[str]) -> Changed | None:
    opsets, dropped = {entry.domain: entry.version for entry in model.opset_import}, set()
    for node in nodes_in(model.graph.node):
        if node.domain in opsets and onnx.defs.has(node.op_type, opsets[node.domain], node.domain):
            schema = onnx.defs.get_schema(node.op_type, opsets[node.domain], node.domain).attributes
            for attribute in list(node.attribute):
                default = schema[attribute.name].default_value if attribute.name in schema else None
                if (
                    default
                    and default.type
                    and helper.get_attribute_value(default) == helper.get_attribute_value(attribute)
                ):
                    node.attribute.remove(attribute)
                    dropped.add(f"{node.op_type}.{attribute.name}")
    advice = f"drop the attributes that have their default values ({', '.join(sorted(dropped))})"
    return Changed(model, external, advice, "a step after the export") if dropped else None
