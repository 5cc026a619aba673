"""The cells of a case as points of a grid, and any set of them as a few products of axis values."""

from collections.abc import Iterable, Sequence
from typing import Any

from onnx_matrix.records.axes import AXES, FINEST_FIRST, RUNTIME, Axis, Runtime
from onnx_matrix.records.cell import Cell, CellKey, export_values
from onnx_matrix.records.grouping import grouped

Point = tuple[Any, ...]
"""A cell without its case: a value for each of `AXES`. With None for the runtime it stands for an export."""
Block = tuple[tuple[Any, ...], ...]
"""Some values for each of `AXES`. It stands for every combination of them."""


def point_of(cell: Cell | CellKey) -> Point:
    return *export_values(cell), cell.column


def export_point(cell: Cell | CellKey) -> Point:
    return *export_values(cell), None


def key_at(case: str, point: Point) -> CellKey:
    return CellKey._make((case, *point[:-1], *point[-1]))


def runtimes_of(cells: Iterable[Cell | CellKey]) -> list[Runtime]:
    return sorted({cell.column for cell in cells}, key=RUNTIME.order)


def in_order(points: Iterable[Point], axes: Sequence[Axis] = AXES) -> list[Point]:
    orders = [(axis.order, AXES.index(axis)) for axis in axes]
    return sorted(set(points), key=lambda point: [order(point[at]) for order, at in orders])


def blocks(points: Iterable[Point]) -> list[Block]:
    """Disjoint blocks that hold exactly these points, whatever order they come in."""
    rows = [tuple((value,) for value in point) for point in in_order(points)]
    for at in map(AXES.index, FINEST_FIRST):
        joined = grouped((row[:at] + row[at + 1 :], row[at][0]) for row in rows)
        rows = [(*rest[:at], tuple(values), *rest[at:]) for rest, values in joined.items()]
    return rows
