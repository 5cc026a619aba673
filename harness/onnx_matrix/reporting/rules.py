"""Short rules that say where in a grid something holds, such as "TorchScript, torch ≤ 2.0.1".

A rule is one or more clauses joined by "; ". A clause never takes in a cell that was run and doesn't belong, and each
value that it names is one that was run. Sets of places are bit masks, which keeps a large run's rules cheap.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby, permutations, product
from typing import Any, NamedTuple

from onnx_matrix.records.cell import Cell, CellKey, Exporter, version_order

EVERYWHERE = "everywhere it was run"
EXPORTER_NAMES = {Exporter.TORCHSCRIPT: "TorchScript", Exporter.DYNAMO: "dynamo"}

Runtime = tuple[str, str]
Place = tuple[Exporter | None, str | None, int | None, Runtime | None]
"""A cell without its case: exporter, torch, opset and runtime. With no runtime it stands for an export."""

_EXPORTER, _TORCH, _OPSET, _RUNTIME = _AXES = range(4)
_ORDERS: tuple[Any, ...] = (
    lambda exporter: exporter == Exporter.DYNAMO,
    version_order,
    lambda opset: opset or 0,
    lambda runtime: (runtime[0], version_order(runtime[1])) if runtime else (),
)


class _Value(NamedTuple):
    value: Any
    places: int


_Axes = list[list[_Value]]


def place(cell: Cell | CellKey) -> Place:
    return cell.exporter, cell.torch, cell.opset, (cell.runtime, cell.runtime_version)


def export_place(cell: Cell | CellKey) -> Place:
    return cell.exporter, cell.torch, cell.opset, None


def runtime_order(runtime: Runtime) -> tuple[str, object]:
    return runtime[0], version_order(runtime[1])


def runtime_names(chosen: Sequence[Runtime], among: Sequence[Runtime]) -> list[str]:
    """Names for `chosen`, with versions only where `among` has a version of that runtime that wasn't chosen."""
    split = {name for name, version in among if (name, version) not in chosen}
    return list(dict.fromkeys(f"{name} {version}" if name in split else name for name, version in chosen))


class Space:
    """The places of a run, and rules for sets of them."""

    def __init__(self, places: Iterable[Place]) -> None:
        # Newest last, as clauses grow from the highest bit: the first clause is then about current releases.
        ordered = sorted(set(places), key=lambda at: [_ORDERS[axis](at[axis]) for axis in _AXES])
        self._bits = {at: 1 << index for index, at in enumerate(ordered)}
        self._axes: _Axes = []
        for axis in _AXES:
            masks: dict[Any, int] = {}
            for at, bit in self._bits.items():
                masks[at[axis]] = masks.get(at[axis], 0) | bit
            self._axes.append([_Value(value, masks[value]) for value in sorted(masks, key=_ORDERS[axis])])
        self._rules: dict[tuple[int, int, int, bool], str] = {}

    def mask(self, places: Iterable[Place]) -> int:
        mask = 0
        for at in places:
            mask |= self._bits[at]
        return mask

    def of_runtime(self, name: str) -> int:
        """The places of every version of one runtime."""
        return _union(value for value in self._axes[_RUNTIME] if value.value and value.value[0] == name)

    def rule(self, inside: int, run: int, *, clauses: int = 3, explicit: bool = False) -> str:
        """A rule for the places `inside`, among the places `run` of one case or of several that agree.

        What doesn't fit in `clauses` is counted at the end. A condition that excludes no cell is left out, unless
        `explicit`: advice should name the torch releases that have an opset, but a cause shouldn't blame them.
        """
        key = (inside, run, clauses, explicit)
        if key not in self._rules:
            self._rules[key] = self._cover(inside, run, clauses, explicit)
        return self._rules[key]

    def bounds(self, inside: int, run: int) -> str:
        """One clause that takes in all of `inside`, and perhaps more; empty if that says nothing."""
        axes = self._axes_of(run)
        if any(len(values) > 1 and any(value.value is None for value in values) for values in axes):
            return ""  # ONNX files beside scripts: no clause on torch or the exporter is true of both.
        box = run
        for values in axes:
            box &= _union(value for value in values if value.places & inside)
        return _clause(axes, box, run & ~box, explicit=False)[0]

    def _axes_of(self, run: int) -> _Axes:
        return [[_Value(value, places & run) for value, places in values if places & run] for values in self._axes]

    def _cover(self, inside: int, run: int, limit: int, explicit: bool) -> str:
        if inside == run:
            return EVERYWHERE
        axes, outside, left = self._axes_of(run), run & ~inside, inside
        varying = [axis for axis in _AXES if len(axes[axis]) > 1]
        # Only the first axis to grow and the direction of the rest matter much; all 24 orders gain next to nothing.
        orders = list(permutations(varying))[:: 3 if len(varying) == 4 else 1]
        boxes: list[int] = []
        while left and len(boxes) < limit + 2:
            seeds = {1 << (left.bit_length() - 1), left & -left}
            starts = product(sorted(seeds, reverse=True), orders)
            grown = [_grow(axes, seed, outside, order, leap=not explicit) for seed, order in starts]
            boxes.append(max(grown, key=lambda box: ((box & left).bit_count(), box.bit_count())))
            left &= ~boxes[-1]
        for box in boxes[:]:
            if not box & ~_either(other for other in boxes if other != box):
                boxes.remove(box)
        boxes = sorted(boxes, key=int.bit_count, reverse=True)[:limit]
        clauses = [_clause(axes, box, outside, explicit) for box in boxes]
        rest = (inside & ~_either(meant for _, meant in clauses)).bit_count()
        return "; ".join([text for text, _ in clauses] + ([f"and {rest} more"] if rest else []))


def _either(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union


def _union(values: Iterable[_Value]) -> int:
    return _either(value.places for value in values)


def _across(sides: list[int], axis: int) -> int:
    """The places that every side of a box but one lets in."""
    return sides[axis - 1] & sides[axis - 2] & sides[axis - 3]


def _grow(axes: _Axes, seed: int, outside: int, order: Sequence[int], leap: bool) -> int:
    """The places of a box around `seed`, widened along each axis in turn as far as it stays clear of `outside`.

    With `leap` it also joins exporters that were run at different opsets. Advice doesn't, as it would seem to offer
    each exporter at the other's opsets.
    """
    sides = [next(places for _, places in values if places & seed) for values in axes]
    # Twice, since a value may have no cell to add until another axis has grown.
    for axis in (*order, *order):
        across = _across(sides, axis)
        barred = across & outside
        for _, places in axes[axis]:
            if places & across and not places & barred:
                sides[axis] |= places
    if leap:
        both = sides[_TORCH] & sides[_RUNTIME]
        if not both & outside:
            return both
    return sides[0] & _across(sides, 0)


def _clause(axes: _Axes, box: int, outside: int, explicit: bool) -> tuple[str, int]:
    """The text for a box, and the places that the text lets in: more than the box, if a condition wasn't needed."""
    sides = [_union(value for value in values if value.places & box) for values in axes]
    conditions = {}
    for axis in (_RUNTIME, _OPSET, _TORCH, _EXPORTER):
        values, barred = axes[axis], _across(sides, axis) & outside
        needed = barred or explicit or axis == _EXPORTER
        if not needed or all(places & box for _, places in values):
            sides[axis] = _union(values)
        elif axis == _EXPORTER:
            conditions[axis] = next(EXPORTER_NAMES[value] for value, places in values if places & box)
        elif axis == _RUNTIME:
            chosen = [value for value, places in values if places & box]
            conditions[axis] = " or ".join(runtime_names(chosen, [value for value, _ in values]))
        else:
            ranges, sides[axis] = _ranges(values, box, barred, open_ended=axis == _TORCH)
            conditions[axis] = f"{'torch' if axis == _TORCH else 'opset'} {ranges}"
    text = ", ".join(conditions[axis] for axis in (_RUNTIME, _EXPORTER, _TORCH, _OPSET) if axis in conditions)
    return text, sides[0] & _across(sides, 0)


def _ranges(values: list[_Value], box: int, barred: int, open_ended: bool) -> tuple[str, int]:
    """The text for the values in `box`, and the places that the text lets in."""
    texts, side = [], 0
    for clear, stretch in groupby(values, key=lambda value: not value.places & barred):
        used = [value for value in stretch if value.places & box]
        if not clear or not used:
            continue
        low, high = values.index(used[0]), values.index(used[-1])
        named = values[low : high + 1]
        if open_ended and len(used) > 1 and (low == 0 or high == len(values) - 1):
            texts.append(f"≤ {used[-1].value}" if low == 0 else f"≥ {used[0].value}")
        elif len(used) > 2:
            texts.append(f"{used[0].value} to {used[-1].value}")
        else:
            texts.extend(str(value.value) for value in used)
            named = used
        side |= _union(named)
    return " or ".join(texts), side
