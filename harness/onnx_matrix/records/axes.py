"""The axes of the grid, as one table that keys, flags, baselines and reports read.

A new axis of exports needs a row in `EXPORT_AXES`, and a field of that name at the same place in the records.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from packaging.version import InvalidVersion, Version

Runtime = tuple[str, str]
"""A column: a runtime's name with any options, as in `onnxruntime[optimization=none]`, and its version."""


def with_options(library: str, options: str) -> str:
    """A column's name."""
    return f"{library}[{options}]" if options else library


@cache
def split_options(name: str) -> tuple[str, str]:
    """The inverse of `with_options`."""
    match = re.fullmatch(r"([\w-]+)\[(.+)\]", name)
    return (match[1], match[2]) if match else (name, "")


class Exporter(StrEnum):
    TORCHSCRIPT = "torchscript"
    DYNAMO = "dynamo"


@cache
def version_order(version: str | None) -> tuple[Version, str]:
    """A sort key for any version text. None, and text that is no version, come first."""
    try:
        return Version(version or "0"), ""
    except InvalidVersion:
        return Version("0"), version or ""


class Flag(NamedTuple):
    name: str
    metavar: str
    help: str


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    """Its field in records and baselines."""
    kind: type
    order: Callable[[Any], Any]
    """A sort key for its values, and for the None of a cell that lacks the axis."""
    title: str
    plural: str
    flag: Flag
    ranged: bool = False
    """Whether its values are numbers or versions. Those form ranges, and mean nothing without the axis's name."""
    labels: Mapping[Any, str] = field(default_factory=dict)
    """Where the values are a fixed few: each, as a sentence spells it."""

    def phrase(self, *values: Any) -> str:
        """Such as `opset 13, 17`, `dynamo` or `opencv 5.1.0.95`; empty for None."""
        text = ", ".join(" ".join(each) if self.kind is tuple else str(each) for each in values if each is not None)
        return f"{self.name} {text}" if text and self.ranged else text


TORCH = Axis(
    "torch",
    str,
    version_order,
    title="torch",
    plural="torch releases",
    flag=Flag("--torch", "VERSIONS", "Torch releases, such as 1.13.1,2.16,latest."),
    ranged=True,
)
EXPORT_AXES = (
    TORCH,
    Axis(
        "exporter",
        Exporter,
        lambda exporter: exporter == Exporter.DYNAMO,
        title="Exporter",
        plural="exporters",
        flag=Flag("--exporter", "NAMES", "torchscript, dynamo or both."),
        labels={Exporter.TORCHSCRIPT: "TorchScript", Exporter.DYNAMO: "dynamo"},
    ),
    Axis(
        "opset",
        int,
        lambda opset: opset or 0,
        title="Opset",
        plural="opsets",
        flag=Flag("--opset", "NUMBERS", "Opsets, such as 13,17-20."),
        ranged=True,
    ),
)
RUNTIME = Axis(
    "runtime",
    tuple,
    lambda runtime: (*split_options(runtime[0]), version_order(runtime[1])) if runtime else (),
    title="Runtime",
    plural="runtimes",
    flag=Flag("--runtime", "NAMES", "Runtimes, such as onnxruntime,opencv==4.14,tvm[shapes=static]."),
)
AXES = (*EXPORT_AXES, RUNTIME)
"""In the order of a key's fields."""
FINEST_FIRST = (RUNTIME, *sorted(EXPORT_AXES, key=lambda axis: axis.ranged)[::-1])
"""The order in which cells are joined into groups: a reader looks for the exporter first and the runtime last."""
