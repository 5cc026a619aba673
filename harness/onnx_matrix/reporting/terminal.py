"""A run for the terminal: the matrix, what else is worth knowing, the causes of failure and the changes."""

from onnx_matrix.records.changes import Difference
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.changes import draw_difference
from onnx_matrix.reporting.marks import INTERRUPTED, cause_lines, is_small, notes_of, sample_of, totals
from onnx_matrix.reporting.screen import Screen, Style
from onnx_matrix.reporting.terminal_matrix import draw_matrix
from onnx_matrix.reporting.text import counted, listed, one_line
from onnx_matrix.reporting.timings import draw_timings

_CAUSES = 15
_NOTES = 15
_LEFT_OUT = 12
_TEXT = 280


def render_table(run: Run, difference: Difference | None = None, *, colour: bool = False) -> str:
    screen = Screen(colour)
    draw_matrix(screen, run.cells)
    screen.heading(totals(run) + ".")
    if not run.complete:
        screen.paragraph(INTERRUPTED, Style.ALARM)
    _draw_list(screen, "Left out", [(sentence, "", "") for sentence in run.left_out[:_LEFT_OUT]], len(run.left_out))
    _draw_notes(screen, run)
    _draw_causes(screen, run)
    draw_timings(screen, run)
    if difference is not None:
        draw_difference(screen, difference)
    return screen.text()


def _draw_notes(screen: Screen, run: Run) -> None:
    if is_small(run):
        notes = [(f"{case}: {one_line(note, _TEXT)}", "", where) for (case, note), where in notes_of(run).items()]
        _draw_list(screen, "Notes", notes[:_NOTES], len(notes))
    elif noted := sum(bool(cell.notes) for cell in run.cells):
        screen.heading(f"The report has notes on {counted(noted, 'cell')}.", Style.DIM)


def _draw_causes(screen: Screen, run: Run) -> None:
    found, items = cause_lines(run), []
    for cause in sample_of(found, _CAUSES):
        culprits = f" in {cause.culprits}" if cause.culprits else ""
        title = f"{cause.verdict}{culprits} ({cause.extent}): {listed(cause.cases, 3)}"
        items.append((title, cause.message, cause.rule))
    _draw_list(screen, "Causes, worst first", items, len(found), Style.BOLD)


def _draw_list(
    screen: Screen, heading: str, items: list[tuple[str, str, str]], total: int, style: Style = Style.PLAIN
) -> None:
    """Some of `total` items. Each is a title, and perhaps a message and where it applies."""
    if items:
        screen.heading(heading)
    for title, message, where in items:
        screen.paragraph(title, style, indent=2, hang=2)
        screen.paragraph(one_line(message, _TEXT), indent=4)
        screen.paragraph(where and f"where: {one_line(where, _TEXT)}", Style.DIM, indent=4)
    if total > len(items):
        screen.paragraph(f"… and {total - len(items):,} more in the report.", indent=2)
