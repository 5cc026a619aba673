"""ONNX's reference evaluator: a second opinion on what a file means. It is never a column of the matrix."""

from __future__ import annotations

from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator

from ..tensors import as_array
from . import Model, Session


def warm_up(path: str) -> None:
    ReferenceEvaluator(path)


def load(model: Model, registered: Any) -> Session:
    evaluator = ReferenceEvaluator(onnx.load(model.path))
    return lambda feed: list(evaluator.run(model.outputs, {name: as_array(value) for name, value in feed.items()}))
