"""Whose fault a failure is."""

import numpy as np
import pytest

from onnx_matrix.verdicts.fault import Witness, whose
from onnx_matrix.verdicts.verdict import Verdict


def witness(text, value=None, runtime="other", input_set="example"):
    status, stage, symptom = [*text.split(), None, None][:3]
    outputs = {} if value is None else {"0.0": np.full(2, value, np.float32)}
    return Witness(runtime, Verdict(status=status, stage=stage, symptom=symptom, input_set=input_set), outputs)


RIGHT = witness("pass", 1)
WRONG = witness("fail compare values", 2)
OTHERWISE_WRONG = witness("fail compare values", 3)
REFUSES = witness("fail load exception")
REFUSES_LATER = witness("fail run exception", 1, input_set="fresh")
UNASKED = None


@pytest.mark.parametrize(
    ("cell", "siblings", "valid", "evaluator", "fault"),
    [
        (RIGHT, [], True, UNASKED, None),
        (witness("fail run timeout"), [RIGHT], False, UNASKED, None),
        (witness("fail run memory"), [RIGHT], True, UNASKED, None),
        (REFUSES, [RIGHT], False, UNASKED, "exporter"),
        (REFUSES, [RIGHT], True, UNASKED, "runtime"),
        (REFUSES, [witness("partial compare dtype", 1)], True, UNASKED, "runtime"),
        (REFUSES, [witness("partial compare unverified", 1)], True, REFUSES, None),
        (REFUSES, [REFUSES], True, REFUSES, None),
        (REFUSES, [], None, RIGHT, "runtime"),
        (witness("fail run crash"), [RIGHT], True, UNASKED, "runtime"),
        (WRONG, [WRONG], True, RIGHT, "runtime"),
        (WRONG, [], False, RIGHT, "runtime"),
        (WRONG, [], True, WRONG, "exporter"),
        (WRONG, [RIGHT], True, WRONG, None),
        (WRONG, [], True, OTHERWISE_WRONG, None),
        (WRONG, [RIGHT], True, REFUSES, "runtime"),
        (WRONG, [WRONG], True, REFUSES, "exporter"),
        (WRONG, [WRONG._replace(runtime="own")], True, REFUSES, None),
        (WRONG, [OTHERWISE_WRONG], True, REFUSES, None),
        (REFUSES_LATER, [], True, REFUSES_LATER, "exporter"),
        (witness("fail run exception"), [], True, witness("fail run exception"), None),
    ],
)
def test_the_fault_follows_the_evidence(cell, siblings, valid, evaluator, fault):
    def ask():
        assert evaluator is not UNASKED, "the evaluator is slow, and can't matter here"
        return evaluator

    assert whose(cell._replace(runtime="own"), siblings, valid, ask) == fault
