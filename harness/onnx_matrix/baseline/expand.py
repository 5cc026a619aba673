"""From the tables of a baseline file to its cells. What is wrong with them raises `UsageError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct, ValidationError, convert

from onnx_matrix.baseline.document import VERSION
from onnx_matrix.baseline.expected import Baseline, outcome_text
from onnx_matrix.baseline.grid import Block, Point
from onnx_matrix.baseline.notation import NONE, Term, read_outcome, read_runtime, select
from onnx_matrix.baseline.rules import PASS, Grid
from onnx_matrix.records.cell import CellKey, Exporter
from onnx_matrix.records.changes import Outcome
from onnx_matrix.records.errors import UsageError, unknown

MAX_CELLS = 2_000_000


class _Rule(Struct, forbid_unknown_fields=True):
    expect: str
    torch: str | list[str] | None = None
    exporter: str | list[str] | None = None
    opset: Term | list[Term] | None = None
    runtime: str | list[str] | None = None


class _Case(Struct, forbid_unknown_fields=True):
    grid: str
    path: str = ""
    rules: tuple[_Rule, ...] = ()


class _Block(Struct, forbid_unknown_fields=True):
    runtime: tuple[str, ...]
    torch: tuple[str, ...] = (NONE,)
    exporter: tuple[str, ...] = (NONE,)
    opset: tuple[Term, ...] = (NONE,)


class _Grid(Struct, forbid_unknown_fields=True):
    blocks: tuple[_Block, ...]


class _Document(Struct, forbid_unknown_fields=True):
    """Cases and grids stay raw here, so that an error can name the table that it is in."""

    format: str
    version: int
    end: dict[str, Any]
    cases: dict[str, Any] | None = None
    grids: dict[str, Any] | None = None
    packages: dict[str, dict[str, str]] | None = None


def expand(tables: dict[str, Any]) -> Baseline:
    with _within("at the top level"):
        document = convert(tables, _Document)
        if document.version != VERSION:
            raise UsageError(f"the version is {document.version} and this release reads {VERSION}: upgrade onnx-matrix")
    shapes = {}
    for name, table in (document.grids or {}).items():
        with _within(f"in grid {name!r}"):
            shapes[name] = [_block(block) for block in convert(table, _Grid).blocks]
    cases = {}
    for name, table in (document.cases or {}).items():
        with _within(f"in case {name!r}"):
            cases[name] = convert(table, _Case)
            if cases[name].grid not in shapes:
                raise UsageError(f"there is no grid {cases[name].grid!r}: restore it, or drop the case and accept anew")
    sizes = {name: sum(map(Block.size, shape)) for name, shape in shapes.items()}
    if sum(sizes[case.grid] for case in cases.values()) > MAX_CELLS:
        raise UsageError(f"it has more than the limit of {MAX_CELLS:,} cells: split it into several baselines")
    used = {case.grid for case in cases.values()}
    grids = {name: Grid(point for block in shapes[name] for point in block.points()) for name in used}
    cells: dict[CellKey, Outcome] = {}
    for name, case in cases.items():
        with _within(f"in case {name!r}"):
            cells.update(_cells(name, case, grids[case.grid]))
    return Baseline(cells, {name: case.path for name, case in cases.items()}, document.packages or {})


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise UsageError(f"{place}, {error}: correct it or restore the file") from error
    except UsageError as error:
        raise UsageError(f"{place}, {error}") from error


def _block(block: _Block) -> Block:
    for exporter in block.exporter:
        if exporter not in (NONE, *Exporter):
            raise unknown("exporter", exporter, [each.value for each in Exporter])
    for opset in block.opset:
        if isinstance(opset, str) and opset != NONE:
            raise UsageError(f"the opset {opset!r} is no number: list each opset, without quotes")
    return Block(
        tuple(None if torch == NONE else torch for torch in block.torch),
        tuple(None if exporter == NONE else Exporter(exporter) for exporter in block.exporter),
        tuple(opset if isinstance(opset, int) else None for opset in block.opset),
        tuple(map(read_runtime, block.runtime)),
    )


def _cells(name: str, case: _Case, grid: Grid) -> dict[CellKey, Outcome]:
    claimed: dict[Outcome, int] = {}
    for rule in case.rules:
        outcome = read_outcome(rule.expect)
        conditions = (_condition(axis, getattr(rule, field), grid) for axis, field in enumerate(Point._fields))
        matched = grid.matching(tuple(conditions))
        if not matched:
            raise UsageError(f"a rule for `{rule.expect}` matches no cell of the case's grid: correct it or drop it")
        for other, cells in claimed.items():
            if other != outcome and cells & matched:
                raise UsageError(
                    f"two rules contradict each other: {grid.first(cells & matched).key(name)} is both "
                    f"`{outcome_text(other)}` and `{outcome_text(outcome)}`. Narrow or drop one of them"
                )
        claimed[outcome] = claimed.get(outcome, 0) | matched
    outcomes = {point: outcome for outcome, cells in claimed.items() for point in grid.members(cells)}
    return {point.key(name): outcomes.get(point, PASS) for point in grid.points}


def _condition(axis: int, written: Term | list[Term] | None, grid: Grid) -> frozenset[Any] | None:
    if written is None:
        return None
    terms = written if isinstance(written, list) else [written]
    return frozenset(value for term in terms for value in select(axis, term, grid.values[axis]))
