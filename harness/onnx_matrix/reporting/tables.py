"""What the terminal and Markdown both say of a run, in marks and few words."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from onnx_matrix.records.axes import AXES, EXPORT_AXES, FINEST_FIRST, RUNTIME, Runtime
from onnx_matrix.records.cell import Cell, ExportKey, Stage, Status, Symptom
from onnx_matrix.records.grid import Point, blocks, point_of
from onnx_matrix.records.grouping import grouped
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.causes import Cause, Severity, causes
from onnx_matrix.reporting.text import counted

INTERRUPTED = "This run is partial: it was interrupted, so some cells are absent. The same command goes on from here."
SCORES = f"Cells that pass, of all {', '.join(axis.plural for axis in EXPORT_AXES[:-1])} and {EXPORT_AXES[-1].plural}"


class Mark(Enum):
    """One character for a verdict, and what it means."""

    PASS = "✓", "pass"
    PARTIAL = "~", "partial"
    EXPORT = "E", "fails to export"
    OPSET = "O", "wrote another opset"
    LOAD = "L", "fails to load"
    RUN = "R", "fails to run"
    WRONG = "W", "wrong result"
    CRASH = "C", "crash"
    LIMIT = "T", "out of time or memory"
    OTHER = "F", "fails before export"
    SKIP = "-", "skip"
    ERROR = "!", "error in our set-up"

    def __init__(self, sign: str, meaning: str) -> None:
        self.sign = sign
        self.meaning = meaning


_BY_STATUS = {Status.PASS: Mark.PASS, Status.PARTIAL: Mark.PARTIAL, Status.SKIP: Mark.SKIP, Status.ERROR: Mark.ERROR}
_BY_SYMPTOM: dict[Symptom | None, Mark] = {
    Symptom.WRONG_OPSET: Mark.OPSET,
    Symptom.CRASH: Mark.CRASH,
    Symptom.TIMEOUT: Mark.LIMIT,
    Symptom.MEMORY: Mark.LIMIT,
}
_BY_STAGE: dict[Stage | None, Mark] = {
    Stage.EXPORT: Mark.EXPORT,
    Stage.LOAD: Mark.LOAD,
    Stage.RUN: Mark.RUN,
    Stage.COMPARE: Mark.WRONG,
}


def mark_of(cell: Cell) -> Mark:
    return _BY_STATUS.get(cell.status) or _BY_SYMPTOM.get(cell.symptom) or _BY_STAGE.get(cell.stage, Mark.OTHER)


def words(status: Status, stage: Stage | None, symptom: Symptom | None) -> str:
    """A verdict in few words, such as `fail: load`, `fail: run crash` or `partial: shape`."""
    # These symptoms occur at one stage only, and an exception is the usual way to stop.
    implied = stage == Stage.COMPARE or symptom == Symptom.WRONG_OPSET
    parts = (None if implied and symptom else stage, None if symptom == Symptom.EXCEPTION else symptom)
    detail = " ".join(part for part in parts if part)
    return f"{status}: {detail}" if detail else str(status)


def totals(run: Run) -> str:
    """Such as `6 cells in 1 case: 4 pass, 2 fail`."""
    if not run.cells:
        return "No cells"
    counts = Counter(cell.status for cell in run.cells)
    cases = len({cell.case for cell in run.cells})
    tally = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
    return f"{counted(len(run.cells), 'cell')} in {counted(cases, 'case')}: {tally}"


def by_export(cells: Iterable[Cell]) -> dict[ExportKey, dict[Runtime, Cell]]:
    rows = grouped((cell.key.export, cell) for cell in cells)
    return {export: {(cell.runtime, cell.runtime_version): cell for cell in row} for export, row in rows.items()}


def by_case(cells: Iterable[Cell]) -> dict[str, dict[Runtime, list[Cell]]]:
    rows = grouped((cell.case, ((cell.runtime, cell.runtime_version), cell)) for cell in cells)
    return {case: grouped(row) for case, row in rows.items()}


def score(cells: list[Cell]) -> tuple[str, list[Mark]]:
    """How many of the cells pass, as `41/57`, and the marks of the others."""
    marks = Counter(map(mark_of, cells))
    return f"{marks[Mark.PASS]}/{len(cells)}", [mark for mark in Mark if marks[mark] and mark != Mark.PASS]


def places(points: Iterable[Point]) -> list[str]:
    """Exactly these cells of a case, in few phrases: `torch 2.0.1 · torchscript · opset 13, 17 · opencv 5.1.0.95`."""
    phrases = ((axis.phrase(*values) for axis, values in zip(AXES, block, strict=True)) for block in blocks(points))
    return [" · ".join(filter(None, parts)) for parts in phrases]


def notes_of(run: Run) -> dict[tuple[str, str], str]:
    """Where each note applies, by case and note. It is empty where that is every cell of the case."""
    ran = grouped((cell.case, point_of(cell)) for cell in run.cells)
    noted = grouped(((cell.case, note), point_of(cell)) for cell in run.cells for note in cell.notes)
    return {key: "; ".join(places(_telling(set(inside), set(ran[key[0]])))) for key, inside in noted.items()}


def _telling(inside: set[Point], ran: set[Point]) -> set[Point]:
    """The points, blank on each axis that isn't needed to tell them from the others."""
    outside = ran - inside
    for at in map(AXES.index, (*FINEST_FIRST[1:], RUNTIME)):
        within, without = ({(*point[:at], None, *point[at + 1 :]) for point in side} for side in (inside, outside))
        if not within & without:
            inside, outside = within, without
    return inside


class CauseLine(NamedTuple):
    """What is said of a cause, or of several that differ only in their runtime."""

    verdict: str
    cases: tuple[str, ...]
    message: str
    rule: str
    culprits: str
    """The runtimes; or `the exporter`, for a wrong result that is its fault."""
    extent: str


def cause_lines(run: Run) -> list[CauseLine]:
    """Worst first."""
    alike = grouped(
        ((words(each.status, each.stage, each.symptom), each.cases, each.message, each.rule, not each.runtime), each)
        for each in causes(run)
    )
    return [
        CauseLine(
            *shared[:-1],
            culprits=", ".join(sorted(filter(None, map(_culprit, group)))),
            extent=counted(sum(cause.count for cause in group), "cell" if group[0].runtime else "export"),
        )
        for shared, group in alike.items()
    ]


def _culprit(cause: Cause) -> str | None:
    return cause.runtime or ("the exporter" if cause.severity == Severity.WRONG else None)


def sample_of(lines: list[CauseLine], limit: int) -> list[CauseLine]:
    """The first few of each verdict, in their order, so that many wrong results don't hide every failed export."""
    seen: Counter[str] = Counter()
    turns = []
    for index, line in enumerate(lines):
        seen[line.verdict] += 1
        turns.append((seen[line.verdict], index))
    return [lines[index] for index in sorted(index for _, index in sorted(turns)[:limit])]


def is_small(run: Run) -> bool:
    """Whether the run is about a few models, so that there is room for their notes."""
    return len({cell.case for cell in run.cells}) <= 5
