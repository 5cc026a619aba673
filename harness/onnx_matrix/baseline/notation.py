"""How a baseline file spells outcomes, axis values and conditions. Bad spelling raises `UsageError`."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from packaging.version import InvalidVersion, Version

from onnx_matrix.records.axes import RUNTIME, Axis, Runtime
from onnx_matrix.records.cell import Stage, Status, Symptom, version_order
from onnx_matrix.records.changes import Outcome
from onnx_matrix.records.errors import UsageError, unknown

Term = str | int
NONE = "none"
"""The torch release and the exporter of an ONNX file."""

_RANGE = re.compile(r"<=(?P<most>.+)|>=(?P<least>.+)|(?P<low>.+?)\.\.(?P<high>.+)")


def read_outcome(text: str) -> Outcome:
    """The inverse of `outcome_text`."""
    status, *rest = text.split() or [""]
    if status not in list(Status) or status == Status.ERROR:
        raise unknown("status", status, [each.value for each in Status if each != Status.ERROR])
    stage = Stage(rest.pop(0)) if rest and rest[0] in list(Stage) else None
    symptom = Symptom(rest.pop(0)) if rest and rest[0] in list(Symptom) else None
    if rest:
        raise UsageError(
            f"unexpected {rest[0]!r} in {text!r}: write a status, a stage and a symptom, as in 'fail load exception'"
        )
    return Outcome(Status(status), stage, symptom)


def spell(value: Runtime | Term | None) -> Term:
    if isinstance(value, tuple):
        return "==".join(value)
    return NONE if value is None else value


def read_value(axis: Axis, term: Term) -> Any:
    """The inverse of `spell`."""
    if axis is RUNTIME:
        name, equals, version = str(term).partition("==")
        if not equals:
            raise UsageError(f"the runtime {term!r} has no version: write it as NAME==VERSION")
        return name, version
    if term == NONE:
        return None
    if axis.labels and term not in axis.labels:
        raise unknown(axis.name, str(term), map(str, axis.labels))
    if axis.kind is int and isinstance(term, str):
        raise UsageError(f"the {axis.name} {term!r} is no number: list each {axis.name}, without quotes")
    return axis.kind(term)


def terms(axis: Axis, chosen: frozenset[Any], values: Sequence[Any]) -> list[Term]:
    """The shortest way to name `chosen` among the `values` that a grid has on this axis."""
    found: list[Term] = []
    if axis is RUNTIME:
        for name, group in groupby(values, lambda runtime: runtime[0]):
            versions = list(group)
            found += [name] if chosen.issuperset(versions) else [spell(each) for each in versions if each in chosen]
        return found
    for inside, group in groupby(values, chosen.__contains__):
        if inside:
            found += _stretch(axis, list(group), values)
    return found


def _stretch(axis: Axis, stretch: list[Any], values: Sequence[Any]) -> list[Term]:
    """Neighbouring values as a range. An open end keeps the rule's line unchanged when the grid gains a release."""
    low, high = stretch[0], stretch[-1]
    short = f"<={high}" if low == values[0] else f">={low}" if high == values[-1] else f"{low}..{high}"
    try:
        if axis.ranged and len(stretch) > (2 if ".." in short else 1) and select(axis, short, values) == stretch:
            return [short]
    except UsageError:
        pass  # A build whose version isn't a version can only be listed.
    return list(map(spell, stretch))


def select(axis: Axis, term: Term, values: Sequence[Any]) -> list[Any]:
    """Those of a grid's values that a term names."""
    if named := [value for value in values if str(spell(value)) == str(term)]:
        return named
    if axis is RUNTIME and (named := [value for value in values if value[0] == term]):
        return named
    if axis.ranged and (match := _RANGE.fullmatch(str(term))):
        try:
            low, high = (
                Version(text) if text else None
                for text in (match["least"] or match["low"], match["most"] or match["high"])
            )
        except InvalidVersion:
            raise UsageError(f"{term!r} is no range: write <=HIGH, >=LOW or LOW..HIGH") from None
        releases = ((value, version_order(str(value))[0]) for value in values if value is not None)
        return [value for value, at in releases if (low is None or low <= at) and (high is None or at <= high)]
    known = ", ".join(str(spell(value)) for value in values[:12]) + (", ..." if len(values) > 12 else "")
    raise UsageError(f"{term!r} is not in the case's grid: choose from {known}")
