"""Short rules that say where in a grid something holds, such as "TorchScript, torch ≤ 2.0.1".

A rule is one or more clauses joined by "; ". A clause never takes in a cell that was run and doesn't belong, and each
value that it names is one that was run.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, permutations, product
from typing import Any

from onnx_matrix.records.axes import FINEST_FIRST, RUNTIME, TORCH, Runtime
from onnx_matrix.records.cell import Cell, CellKey
from onnx_matrix.records.cover import Box, Grid, Slices, around, cover, held, needed, union, widened
from onnx_matrix.records.grid import Point, point_of
from onnx_matrix.records.grouping import grouped

EVERYWHERE = "everywhere it was run"
_NESTED = FINEST_FIRST[::-1]


def runtime_names(chosen: Sequence[Runtime], among: Iterable[Runtime]) -> list[str]:
    """Names for `chosen`, with versions only where `among` has a version of that runtime that wasn't chosen."""
    split = {name for name, version in among if (name, version) not in chosen}
    return list(dict.fromkeys(f"{name} {version}" if name in split else name for name, version in chosen))


class Space(Grid):
    """Where each case was run, and rules for sets of those points. `locate` says if a point is a cell or an export."""

    def __init__(self, cells: Sequence[Cell | CellKey], locate: Callable[[Cell | CellKey], Point] = point_of) -> None:
        # Newest last, as clauses grow from the highest bit: the first clause is then about current releases.
        super().__init__(map(locate, cells), _NESTED)
        self._locate = locate
        self._rules: dict[tuple[int, int, int, bool], str] = {}
        self.ran = self.by_case(cells)

    def by_case(self, cells: Iterable[Cell | CellKey]) -> dict[str, int]:
        cases = grouped((cell.case, cell) for cell in cells)
        return {case: self.mask(map(self._locate, cases[case])) for case in sorted(cases)}

    def of_runtime(self, name: str) -> int:
        """The points of every version of one runtime."""
        return union(points for runtime, points in self.slices[RUNTIME].items() if runtime and runtime[0] == name)

    def rule(self, inside: int, run: int, *, clauses: int = 3, explicit: bool = False) -> str:
        """A rule for the points `inside`, among the points `run` of one case or of several that agree.

        What doesn't fit in `clauses` is counted at the end. A condition that excludes no cell is left out, unless
        `explicit`: advice should name the torch releases that have an opset, but a cause shouldn't blame them.
        """
        key = (inside, run, clauses, explicit)
        if key not in self._rules:
            self._rules[key] = _rule(self._within(run), inside, run & ~inside, clauses, explicit)
        return self._rules[key]

    def bounds(self, inside: int, run: int) -> str:
        """One clause that takes in all of `inside`, and perhaps more; empty if that says nothing."""
        slices = self._within(run)
        if any(len(values) > 1 and None in values for values in slices.values()):
            return ""  # ONNX files beside scripts: no clause on torch or the exporter is true of both.
        box = held(around(slices, inside))
        return _clause(slices, box, run & ~box, explicit=False)[0]

    def _within(self, run: int) -> Slices:
        return {
            axis: {value: points & run for value, points in self.slices[axis].items() if points & run}
            for axis in _NESTED
        }


def _rule(slices: Slices, inside: int, outside: int, limit: int, explicit: bool) -> str:
    if not outside:
        return EVERYWHERE
    orders = list(permutations(axis for axis, values in slices.items() if len(values) > 1))
    # Only the first axis to grow and the direction of the rest matter much: more than eight gain next to nothing.
    orders = orders[:: len(orders) // 8 or 1]

    def candidates(left: int) -> Iterator[Box]:
        seeds = [around(slices, seed) for seed in sorted({1 << (left.bit_length() - 1), left & -left}, reverse=True)]
        for seed, order in product(seeds, orders):
            # Twice, since a value may have no cell to add until another axis has grown.
            box = widened(slices, seed, outside, order * 2)
            # This joins exporters that were run at different opsets. In advice it would offer each at the other's.
            releases = {axis: box[axis] for axis in (TORCH, RUNTIME)}
            yield box if explicit or held(releases) & outside else releases

    boxes = needed(cover(inside, candidates, merit=lambda box: held(box).bit_count(), most=limit + 2))
    largest = sorted(map(held, boxes), key=int.bit_count, reverse=True)[:limit]
    clauses = [_clause(slices, box, outside, explicit) for box in largest]
    rest = (inside & ~union(meant for _, meant in clauses)).bit_count()
    return "; ".join([text for text, _ in clauses] + ([f"and {rest} more"] if rest else []))


def _clause(slices: Slices, box: int, outside: int, explicit: bool) -> tuple[str, int]:
    """The text for a box, and the points that the text lets in: more than the box, if a condition wasn't needed."""
    sides = around(slices, box)
    conditions = {}
    for axis in FINEST_FIRST:
        values, barred = slices[axis], held(sides, but=axis) & outside
        chosen = [value for value, points in values.items() if points & box]
        if not (barred or explicit or axis.labels) or len(chosen) == len(values):
            sides[axis] = union(values.values())
        elif axis is RUNTIME:
            conditions[axis] = " or ".join(runtime_names(chosen, values))
        elif axis.ranged:
            ranges, sides[axis] = _ranges(values, box, barred, open_ended=axis is TORCH)
            conditions[axis] = axis.phrase(ranges)
        else:
            conditions[axis] = " or ".join(axis.labels.get(value, str(value or "ONNX file")) for value in chosen)
    return ", ".join(conditions[axis] for axis in (RUNTIME, *_NESTED[:-1]) if axis in conditions), held(sides)


def _ranges(points: dict[Any, int], box: int, barred: int, open_ended: bool) -> tuple[str, int]:
    """The text for an axis's values in `box`, and the points that the text lets in."""
    values, texts, side = list(points), [], 0
    for clear, stretch in groupby(values, key=lambda value: not points[value] & barred):
        used = [value for value in stretch if points[value] & box]
        if not clear or not used:
            continue
        low, high = values.index(used[0]), values.index(used[-1])
        named = values[low : high + 1]
        if open_ended and len(used) > 1 and (low == 0 or high == len(values) - 1):
            texts.append(f"≤ {used[-1]}" if low == 0 else f"≥ {used[0]}")
        elif len(used) > 2:
            texts.append(f"{used[0]} to {used[-1]}")
        else:
            texts.extend(map(str, used))
            named = used
        side |= union(points[value] for value in named)
    return " or ".join(texts), side
