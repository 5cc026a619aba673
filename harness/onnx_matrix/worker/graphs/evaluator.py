"""The adapter of ONNX's reference evaluator: a second opinion on what a file means, and never a column."""

from typing import Any, Callable

import onnx
from onnx.reference import ReferenceEvaluator

ML_DTYPES = True


def load(model: Any) -> Callable[[dict[str, Any]], list[Any]]:
    evaluator = ReferenceEvaluator(onnx.load(model.path))
    return lambda feed: list(evaluator.run(model.outputs, feed))
