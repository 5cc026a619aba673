"""A case's outcomes as a few rules, and back.

A rule is true of every cell that it matches, so rules have no order and each can be read, added or dropped alone.
A cell that no rule matches passes. Sets of cells are the bits of an integer, in the order of `Grid.points`.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from onnx_matrix.baseline.grid import Point, in_order, runtimes_in_order
from onnx_matrix.records.cell import Exporter, Stage, Status, version_order
from onnx_matrix.records.changes import Outcome

PASS = Outcome(Status.PASS)
TORCH, EXPORTER, OPSET, RUNTIME = range(4)
# Growing a rule along one axis can block another, so the best of these orders is kept.
_ORDERS = ((RUNTIME, OPSET, TORCH, EXPORTER), (RUNTIME, TORCH, EXPORTER, OPSET), (OPSET, TORCH, EXPORTER, RUNTIME))

Conditions = tuple[frozenset[Any] | None, ...]
"""For each axis of `Point`, the values that match; None for any."""


class Rule(NamedTuple):
    conditions: Conditions
    outcome: Outcome


class Grid:
    """The cells of a case, indexed by each axis's values."""

    def __init__(self, points: Iterable[Point]) -> None:
        self.points = in_order(points)
        self.everything = (1 << len(self.points)) - 1
        self.values: tuple[Sequence[Any], ...] = (
            sorted({point.torch for point in self.points}, key=lambda torch: (torch is not None, version_order(torch))),
            [each for each in (None, *Exporter) if any(point.exporter == each for point in self.points)],
            sorted({point.opset for point in self.points}, key=lambda opset: (opset is not None, opset or 0)),
            runtimes_in_order(point.runtime for point in self.points),
        )
        self._cells: list[dict[Any, int]] = [self.group([point[axis] for point in self.points]) for axis in range(4)]

    def group(self, labels: Sequence[Any]) -> dict[Any, int]:
        """The cells with each label, given a label for each point."""
        bits = {label: bytearray(len(labels) // 8 + 1) for label in set(labels)}
        for index, label in enumerate(labels):
            bits[label][index >> 3] |= 1 << (index & 7)
        return {label: int.from_bytes(field, "little") for label, field in bits.items()}

    def along(self, axis: int, values: Iterable[Any] | None) -> int:
        if values is None:
            return self.everything
        return reduce(or_, (self._cells[axis][value] for value in values), 0)

    def matching(self, conditions: Conditions, but: int | None = None) -> int:
        """The cells that meet the conditions, leaving out that on the axis `but`."""
        return reduce(and_, (self.along(axis, values) for axis, values in enumerate(conditions) if axis != but))

    def members(self, cells: int) -> Iterator[Point]:
        return (point for point, bit in zip(self.points, reversed(bin(cells)), strict=False) if bit == "1")

    def first(self, cells: int) -> Point:
        return self.points[(cells & -cells).bit_length() - 1]


def infer(grid: Grid, outcomes: Sequence[Outcome]) -> list[Rule]:
    """Few rules that give exactly these outcomes, one for each of `grid.points`."""
    groups = grid.group(outcomes)
    return [
        Rule(conditions, outcome)
        for outcome in sorted(groups.keys() - {PASS}, key=_outcome_order)
        for conditions in _cover(grid, groups[outcome])
    ]


def _outcome_order(outcome: Outcome) -> tuple[int, str, str]:
    return [None, *Stage].index(outcome.stage), outcome.status, outcome.symptom or ""


def _cover(grid: Grid, target: int) -> list[Conditions]:
    chosen: list[tuple[Conditions, int]] = []
    before = [0]
    while left := target & ~before[-1]:
        candidates = [_grow(grid, grid.first(left), target, order) for order in _ORDERS]
        best = max(candidates, key=lambda each: ((grid.matching(each) & left).bit_count(), each.count(None)))
        chosen.append((best, grid.matching(best)))
        before.append(before[-1] | chosen[-1][1])
    needed: list[Conditions] = []
    after = 0
    for (conditions, cells), earlier in reversed(list(zip(chosen, before, strict=False))):
        if cells & ~(earlier | after):
            needed.append(conditions)
            after |= cells
    return needed[::-1]


def _grow(grid: Grid, seed: Point, target: int, order: Sequence[int]) -> Conditions:
    """Conditions that match the seed and as much else of the target as they can, but nothing outside it."""
    outside = grid.everything & ~target
    conditions: list[frozenset[Any] | None] = [frozenset([value]) for value in seed]
    for axis in order:
        rest = grid.matching(tuple(conditions), but=axis)
        reached = ((value, rest & grid.along(axis, [value])) for value in grid.values[axis])
        conditions[axis] = frozenset(value for value, cells in reached if cells and not cells & outside)
    # An axis that another implies says nothing: dynamo needs no "torch ≥ 2.5".
    for axis in (TORCH, OPSET, EXPORTER, RUNTIME):
        if not grid.matching(tuple(conditions), but=axis) & outside:
            conditions[axis] = None
    return tuple(conditions)
