"""Short rules that say where in a grid something holds, such as "TorchScript, up to torch 2.0".

A rule is one or more clauses joined by "; ". A clause never takes in a cell that was run and doesn't belong, and each
value that it names is one that was run. The page words its rules afresh for each choice of filters, so
html/scripts/rules.js does what this file does, and a test holds the two to the same words.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from onnx_matrix.records.axes import AXES, RUNTIME, TORCH, Axis, Runtime
from onnx_matrix.records.grid import Point
from onnx_matrix.records.grouping import grouped

EVERYWHERE = "everywhere it was run"

Pattern = Mapping[Point, bool]
"""The points that were run, and whether each belongs."""
_Box = dict[int, list[Any]]
"""By an axis's place in a point: the values that a clause lets in."""

_RANGED = [at for at, axis in enumerate(AXES) if axis.ranged]
_NAMED = [at for at, axis in enumerate(AXES) if not axis.ranged][::-1]
_SPOKEN = _NAMED + _RANGED


def either(names: Sequence[str], word: str = "or") -> str:
    """Such as `13, 17 or 18`."""
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def runtime_names(chosen: Sequence[Runtime], among: Iterable[Runtime]) -> list[str]:
    """Names for `chosen`, with versions only where `among` has a version of that runtime that wasn't chosen."""
    split = {name for name, version in among if (name, version) not in chosen}
    return list(dict.fromkeys(f"{name} {version}" if name in split else name for name, version in chosen))


def rule(pattern: Pattern, *, clauses: int = 3, advice: bool = False) -> str:
    """A rule for the points that belong. What doesn't fit in `clauses` is counted at the end.

    A condition that excludes no cell is left out, unless it is `advice`, which should say from which release an opset
    exists. A cause shouldn't blame the releases that merely have it.
    """
    if all(pattern.values()):
        return EVERYWHERE
    found = (_clauses(pattern, order, advice) for order in (_SPOKEN, _NAMED + _RANGED[::-1]))
    best = min(found, key=lambda some: (len(some), sum(len(text) for text, _ in some)))[:clauses]
    rest = sum(pattern.values()) - len(set().union(*(meant for _, meant in best)))
    return "; ".join([text for text, _ in best] + ([f"and {rest} more"] if rest else []))


def shared_rule(patterns: Iterable[Pattern]) -> str:
    """One rule for several cases; or, where they disagree, the bounds within which each has its own."""
    pooled: dict[Point, bool] = {}
    agree = True
    for pattern in patterns:
        for point, belongs in pattern.items():
            agree &= pooled.setdefault(point, belongs) == belongs
            pooled[point] |= belongs
    # ONNX files beside scripts: no clause on torch or the exporter is true of both.
    if len({point[AXES.index(TORCH)] is None for point in pooled}) > 1:
        return EVERYWHERE if agree and all(pooled.values()) else "varies by case"
    if agree:
        return rule(pooled)
    box = _around([point for point, belongs in pooled.items() if belongs])
    bounds = rule({point: _holds(box, point) for point in pooled})
    return "varies by case" + ("" if bounds == EVERYWHERE else f", within: {bounds}")


def _values(points: Iterable[Point], at: int) -> list[Any]:
    return sorted({point[at] for point in points}, key=lambda value: (value is not None, AXES[at].order(value)))


def _around(points: list[Point]) -> _Box:
    return {at: _values(points, at) for at in _SPOKEN}


def _holds(box: _Box, point: Point, but: int | None = None) -> bool:
    return all(point[at] in values for at, values in box.items() if at != but)


def _parts(pattern: Pattern, points: list[Point], order: list[int], advice: bool) -> Iterator[list[Point]]:
    """The points that belong, in boxes. Values of the first axis go together if they agree on the remaining axes."""
    if not order:
        yield points
        return
    at, *rest = order
    slices = grouped((point[at], point) for point in points)
    groups: list[tuple[dict[Any, bool], list[Point]]] = []
    for value in reversed(_values(points, at)):
        own = {tuple(point[other] for other in rest): pattern[point] for point in slices[value]}
        if not any(own.values()):
            continue
        for seen, members in groups:
            common = [place for place in own if place in seen]
            # Advice mustn't offer one exporter at the opsets of the other.
            meet = any(own[place] for place in common) or not advice
            if value is not None and meet and all(own[place] == seen[place] for place in common):
                seen.update(own)
                members += slices[value]
                break
        else:
            groups.append((own, slices[value]))
    for _, members in groups:
        yield from _parts(pattern, members, rest, advice)


def _clauses(pattern: Pattern, order: list[int], advice: bool) -> list[tuple[str, set[Point]]]:
    """Each clause with the points that it means, largest first."""
    boxes = map(_around, _parts(pattern, list(pattern), order, advice))
    found = sorted((_clause(pattern, box, advice) for box in boxes), key=lambda clause: -len(clause[1]))
    kept: list[tuple[str, set[Point]]] = []
    for text, meant in found:
        if meant.difference(*(earlier for _, earlier in kept)):
            kept.append((text, meant))
    return kept


def _clause(pattern: Pattern, box: _Box, advice: bool) -> tuple[str, set[Point]]:
    conditions = {}
    for at in [*_RANGED[::-1], *_NAMED]:
        axis, chosen, every = AXES[at], box[at], _values(pattern, at)
        across = [point for point in pattern if _holds(box, point, but=at)]
        needed = not all(pattern[point] for point in across)
        if not (needed or (axis.labels and chosen != every) or (advice and axis.ranged and chosen[0] != every[0])):
            del box[at]
        elif axis is RUNTIME:
            conditions[at] = either(runtime_names(chosen, every))
        elif not axis.ranged:
            conditions[at] = either([axis.labels.get(value, "ONNX file") for value in chosen])
        elif chosen == [None]:
            conditions[at] = f"no {axis.name}"
        else:
            near = _values(across, at)
            known = [
                value for value in every if value in near or (advice and every.index(value) < every.index(near[0]))
            ]
            conditions[at], box[at] = _stretch(axis, chosen, [value for value in known if value is not None], every)
    text = ", ".join(conditions[at] for at in _SPOKEN if at in conditions)
    return text, {point for point in pattern if _holds(box, point)}


def _stretch(axis: Axis, chosen: list[Any], known: list[Any], every: list[Any]) -> tuple[str, list[Any]]:
    """Words for some of the `known` versions or numbers, and which of `every` the words let in."""
    others = [value for value in known if value not in chosen]

    def short(value: Any) -> str:
        series = ".".join(str(value).split(".")[:2])
        alone = sum(f"{other}.".startswith(f"{series}.") for other in every) == 1
        return series if alone and str(value).replace(".", "").isdigit() else str(value)

    if len(chosen) > (1 if axis is TORCH else 2):
        if chosen == known[-len(chosen) :]:
            return f"from {axis.phrase(short(chosen[0]))}", every[every.index(chosen[0]) :]
        if chosen == known[: len(chosen)]:
            upto = [value for value in every[: every.index(chosen[-1]) + 1] if value is not None]
            return f"up to {axis.phrase(short(chosen[-1]))}", upto
        if len(others) < min(3, len(chosen)):
            rest = [value for value in every if value is not None and value not in others]
            return f"all but {axis.phrase(either([str(value) for value in others], 'and'))}", rest
    # Only neighbours make a range: 13, 17 and 18 are not "13 to 18". Releases are neighbours if none between was run.
    names = []
    steps = [every.index(value) if axis is TORCH else value for value in chosen]
    for _, stretch in groupby(enumerate(chosen), lambda each: steps[each[0]] - each[0]):
        values = [value for _, value in stretch]
        names += [f"{short(values[0])} to {short(values[-1])}"] if len(values) > 2 else [str(each) for each in values]
    return axis.phrase(either(names)), chosen
