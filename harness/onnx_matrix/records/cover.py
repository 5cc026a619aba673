"""Covering a set of a grid's points with a few boxes, from which baselines and reports make their rules.

A set of points is the bits of an integer, in the order of `Grid.points`, which keeps a large run's rules cheap.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import Any

from onnx_matrix.records.axes import AXES, Axis
from onnx_matrix.records.grid import Point, in_order
from onnx_matrix.records.grouping import grouped

Slices = dict[Axis, dict[Any, int]]
"""For each axis, its values in order, and the points that have each."""
Box = dict[Axis, int]
"""For each axis on which there is a condition, the points that meet it."""


class Grid:
    """Some points, sorted by `axes` and indexed by each axis's values."""

    def __init__(self, points: Iterable[Point], axes: Sequence[Axis] = AXES) -> None:
        self.points = in_order(points, axes)
        self.everything = (1 << len(self.points)) - 1
        self._indexes = {point: index for index, point in enumerate(self.points)}
        self.slices: Slices = {}
        for at, axis in enumerate(AXES):
            found = grouped((point[at], point) for point in self.points)
            values = sorted(found, key=lambda value: (value is not None, axis.order(value)))
            self.slices[axis] = {value: self.mask(found[value]) for value in values}

    def mask(self, points: Iterable[Point]) -> int:
        bits = bytearray(len(self.points) // 8 + 1)
        for index in map(self._indexes.__getitem__, points):
            bits[index >> 3] |= 1 << (index & 7)
        return int.from_bytes(bits, "little")

    def members(self, mask: int) -> list[Point]:
        return [point for point, bit in zip(self.points, reversed(bin(mask)), strict=False) if bit == "1"]


def union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def held(box: Box, but: Axis | None = None) -> int:
    """The points that meet the box's conditions, leaving out that on the axis `but`."""
    points = -1
    for axis, side in box.items():
        if axis is not but:
            points &= side
    return points


def around(slices: Slices, points: int) -> Box:
    """The smallest box that holds the points."""
    return {axis: union(each for each in values.values() if each & points) for axis, values in slices.items()}


def widened(slices: Slices, seed: Box, outside: int, order: Iterable[Axis]) -> Box:
    """The box, grown along each axis in turn as far as it stays clear of `outside`."""
    box = dict(seed)
    for axis in order:
        across = held(box, but=axis)
        barred = across & outside
        box[axis] |= union(each for each in slices[axis].values() if each & across and not each & barred)
    return box


def cover(
    target: int, candidates: Callable[[int], Iterable[Box]], merit: Callable[[Box], int], most: float = math.inf
) -> list[Box]:
    """Boxes over the target: each time, the candidate that holds most of what is left, or else has most `merit`."""
    boxes: list[Box] = []
    while target and len(boxes) < most:
        boxes.append(max(candidates(target), key=lambda box: ((held(box) & target).bit_count(), merit(box))))
        target &= ~held(boxes[-1])
    return boxes


def needed(boxes: Sequence[Box]) -> list[Box]:
    """The boxes, less those that the rest make needless. Of two that could go, the earlier does."""
    later = list(accumulate(map(held, reversed(boxes[1:])), or_, initial=0))
    kept, earlier = [], 0
    for box in boxes:
        if held(box) & ~(earlier | later.pop()):
            kept.append(box)
            earlier |= held(box)
    return kept
