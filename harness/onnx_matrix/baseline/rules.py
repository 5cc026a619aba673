"""A case's outcomes as a few rules.

A rule is true of every cell that it matches, so rules have no order and each can be read, added or dropped alone.
A cell that no rule matches passes.
"""

from collections.abc import Iterator, Mapping

from onnx_matrix.records.axes import AXES, EXPORT_AXES, FINEST_FIRST, RUNTIME
from onnx_matrix.records.cell import Stage, Status
from onnx_matrix.records.changes import Outcome
from onnx_matrix.records.cover import Box, Grid, around, cover, held, needed, widened
from onnx_matrix.records.grid import Point
from onnx_matrix.records.grouping import grouped

PASS = Outcome(Status.PASS)
# Growing a rule along one axis can block another, so the best of these orders is kept.
_ORDERS = (FINEST_FIRST, (RUNTIME, *EXPORT_AXES), (*FINEST_FIRST[1:], RUNTIME))


def infer(grid: Grid, outcomes: Mapping[Point, Outcome]) -> list[tuple[Outcome, Box]]:
    """Few rules that give exactly these outcomes."""
    groups = grouped((outcome, point) for point, outcome in outcomes.items() if outcome != PASS)
    order = sorted(groups, key=lambda each: ([None, *Stage].index(each.stage), each.status, each.symptom or ""))
    return [(outcome, box) for outcome in order for box in _boxes(grid, grid.mask(groups[outcome]))]


def _boxes(grid: Grid, target: int) -> list[Box]:
    outside = grid.everything & ~target

    def candidates(left: int) -> Iterator[Box]:
        seed = around(grid.slices, left & -left)
        for order in _ORDERS:
            box = widened(grid.slices, seed, outside, order)
            # An axis that another implies says nothing: dynamo needs no "torch ≥ 2.5".
            for axis in sorted(AXES, key=lambda axis: not axis.ranged):
                if not held(box, but=axis) & outside:
                    del box[axis]
            yield box

    return needed(cover(target, candidates, merit=lambda box: -len(box))[::-1])[::-1]
