"""The cells that didn't pass, grouped by root cause."""

import re
from collections import Counter
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from onnx_matrix.records.cell import Cell, CellKey, Fault, Stage, Status, Symptom, export_values
from onnx_matrix.records.grid import export_point
from onnx_matrix.records.grouping import grouped
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.rules import Space


class Severity(StrEnum):
    """What a verdict means to a user, most urgent first."""

    ERROR = "error"
    WRONG = "wrong"
    """It ran without complaint and gave a wrong result."""
    CRASH = "crash"
    REFUSAL = "refusal"
    OPSET = "opset"
    """The exporter wrote another opset. Dynamo does so for whole columns of a grid, so it is kept apart."""
    PARTIAL = "partial"
    SKIP = "skip"
    PASS = "pass"


class Cause(Struct, frozen=True, kw_only=True):
    """One root cause, and where it occurs."""

    status: Status
    stage: Stage | None
    symptom: Symptom | None
    message: str
    """The commonest of its cells' messages."""
    runtime: str | None
    """None when the cause lies before the runtimes."""
    cases: tuple[str, ...]
    rule: str
    """Where it occurs, among the cells that were run for `cases` and `runtime`."""
    count: int
    """Its cells; or its exports, when the cause lies before the runtimes."""
    cells: tuple[CellKey, ...]
    case_rules: tuple[str, ...] = ()
    """The rule for each of `cases` alone."""

    @property
    def severity(self) -> Severity:
        return severity(self.status, self.symptom)


_FAILURES = {
    Symptom.VALUES: Severity.WRONG,
    Symptom.SHAPE: Severity.WRONG,
    Symptom.DTYPE: Severity.WRONG,
    Symptom.CRASH: Severity.CRASH,
    Symptom.TIMEOUT: Severity.CRASH,
    Symptom.MEMORY: Severity.CRASH,
    Symptom.WRONG_OPSET: Severity.OPSET,
}
_INCIDENTAL = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r" ?\(input set: .*\)$", ""),
        (r"^output [^:]{1,80}:", "output:"),
        # Node and value names, as onnxruntime, OpenCV and the two exporters spell them.
        (r"(?i)\b(name ?[:=]? ?)(['\"]).{0,200}?\2", r"\1_"),
        (r"\b([Nn]ode ?:? ?|[Ll]ayer |[Ii]nput |[Oo]utput )(['\"]).{0,200}?\2", r"\1_"),
        (r"\b([Nn]ode ?)\([^()]{0,200}\)", r"\1_"),
        (r"\bIn Node, \(.*\) , (?=Error)", ""),
        (r"\b(input parameter )\([^()]{0,200}\)", r"\1_"),
        (r"\bonnx_node\w*![^\s)'\"]*", "_"),
        (r"(?<![\w/])(?:\.\.)?/[\w./+-]+", "_"),
        (r"\b(?:node_[\w.]+|(?:onnx::)?[A-Za-z]\w{0,60}_\d+)\b", "_"),
        # Torch releases spell one operator as fft_rfft, ::fft_rfft and 'aten::fft_rfft'.
        (r"\baten::|(?<!\w)::|['\"`]", ""),
        (r" (?:Please feel free|Support for this operator was added).*", ""),
        (r"^[\w.]+(?:Error|Exception): (?=Exporting the operator)", ""),
        (r"\b0x[0-9a-fA-F]+|(?<![\w.])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?", "0"),
        (r"0(?:(?:, ?| ?[x×] ?| )0)+,?|0,(?=\))", "0"),
    )
]


def severity(status: Status, symptom: Symptom | None) -> Severity:
    if status != Status.FAIL:
        return Severity(status.value)
    return _FAILURES.get(symptom, Severity.REFUSAL) if symptom else Severity.REFUSAL


def causes(run: Run) -> list[Cause]:
    """The root causes of the cells that didn't pass: the most urgent kind first, then the most widespread."""
    troubled = (cell for cell in run.cells if cell.status != Status.PASS)
    groups = grouped(((_runtime_behind(cell, run), _identity(cell)), cell) for cell in troubled)
    of_cells, of_exports = Space(run.cells), Space(run.cells, export_point)
    sizes = Counter(map(_export, run.cells))
    found = []
    for (runtime, _), cells in groups.items():
        # A rule can speak of exports only if the cause takes every cell of each.
        whole = runtime is None and len(cells) == sum(sizes[export] for export in set(map(_export, cells)))
        found.append(_cause(cells, runtime, of_exports if whole else of_cells))
    rank = {kind: index for index, kind in enumerate(Severity)}
    return sorted(found, key=lambda cause: (rank[cause.severity], -len(cause.cases), -cause.count, cause.cases))


@lru_cache(maxsize=8192)
def signature(message: str) -> str:
    """A message less what differs between occurrences of one cause: node names, paths, sizes and versions."""
    message = message[:1000]
    for pattern, replacement in _INCIDENTAL:
        message = pattern.sub(replacement, message)
    return message.rstrip(". ")


def _export(cell: Cell) -> tuple[object, ...]:
    return cell.case, export_values(cell)


def _identity(cell: Cell) -> tuple[object, ...]:
    verdict = (cell.status, cell.stage, cell.symptom)
    kind = severity(cell.status, cell.symptom)
    if kind == Severity.OPSET:
        return verdict
    # "3 of 12 values differ" and "killed by SIGSEGV" read the same whatever lies behind them, so cases stay apart.
    if kind == Severity.WRONG:
        return *verdict, cell.case
    text = signature(cell.message or "")
    vague = kind == Severity.CRASH or (kind == Severity.REFUSAL and text.count(" ") < 2)
    return *verdict, text, cell.case if vague else None


def _runtime_behind(cell: Cell, run: Run) -> str | None:
    if cell.stage == Stage.ENVIRONMENT:
        export = run.exports.get(cell.key.export)
        return cell.column[0] if export and export.checker else None
    if cell.stage in (Stage.EAGER, Stage.EXPORT) or cell.symptom == Symptom.UNVERIFIED:
        return None
    return None if cell.stage == Stage.COMPARE and cell.fault == Fault.EXPORTER else cell.column[0]


def _cause(cells: list[Cell], runtime: str | None, space: Space) -> Cause:
    affected = space.by_case(cells)
    scope = space.of_runtime(runtime) if runtime else -1
    masks = [(inside, space.ran[case] & scope) for case, inside in affected.items()]
    keys = tuple(cell.key for cell in cells)
    return Cause(
        status=cells[0].status,
        stage=cells[0].stage,
        symptom=cells[0].symptom,
        message=Counter(cell.message or "" for cell in cells).most_common(1)[0][0],
        runtime=runtime,
        cases=tuple(affected),
        rule=_shared_rule(masks, space, mixed=len({cell.torch is None for cell in cells}) > 1),
        count=len(keys) if runtime else len(set(map(_export, cells))),
        cells=keys,
        case_rules=tuple(space.rule(inside, run) for inside, run in masks),
    )


def _shared_rule(masks: list[tuple[int, int]], space: Space, mixed: bool) -> str:
    """One rule for several cases. `mixed` says that ONNX files, which lack some of the axes, are among scripts."""
    inside = outside = 0
    for case_inside, case_run in masks:
        inside |= case_inside
        outside |= case_run & ~case_inside
    if not inside & outside and not (mixed and outside):
        return space.rule(inside, inside | outside)
    bounds = space.bounds(inside, inside | outside)
    return f"varies by case, within {bounds}" if bounds else "varies by case"
