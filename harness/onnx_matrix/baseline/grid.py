"""Any set of a case's cells, said exactly as a few products of axis values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from onnx_matrix.records.cell import CellKey, Exporter, version_order

Runtime = tuple[str, str]
"""A runtime's name and version."""


class Point(NamedTuple):
    """A cell's place in its case's grid."""

    torch: str | None
    exporter: Exporter | None
    opset: int | None
    runtime: Runtime

    @classmethod
    def of(cls, key: CellKey) -> "Point":
        return cls(key.torch, key.exporter, key.opset, (key.runtime, key.runtime_version))

    def key(self, case: str) -> CellKey:
        return CellKey(case, self.torch, self.exporter, self.opset, *self.runtime)


class Block(NamedTuple):
    """Every combination of these values."""

    torch: tuple[str | None, ...]
    exporter: tuple[Exporter | None, ...]
    opset: tuple[int | None, ...]
    runtime: tuple[Runtime, ...]

    def size(self) -> int:
        return len(self.torch) * len(self.exporter) * len(self.opset) * len(self.runtime)

    def points(self) -> Iterator[Point]:
        return map(Point._make, product(*self))


def in_order(points: Iterable[Point]) -> list[Point]:
    return sorted(set(points), key=lambda point: point.key("").order())


def runtimes_in_order(runtimes: Iterable[Runtime]) -> list[Runtime]:
    return sorted(set(runtimes), key=lambda runtime: (runtime[0], version_order(runtime[1])))


def blocks(points: Iterable[Point]) -> list[Block]:
    """Disjoint blocks that hold exactly these points, whatever order they come in."""
    rows: list[tuple[tuple[object, ...], ...]] = [tuple((value,) for value in point) for point in in_order(points)]
    for axis in map(Point._fields.index, ("runtime", "opset", "torch", "exporter")):
        joined: defaultdict[tuple[tuple[object, ...], ...], list[object]] = defaultdict(list)
        for row in rows:
            joined[row[:axis] + row[axis + 1 :]] += row[axis]
        rows = [(*rest[:axis], tuple(values), *rest[axis:]) for rest, values in joined.items()]
    return [Block._make(row) for row in rows]
