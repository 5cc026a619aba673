"""A run for the terminal: the matrix, what else is worth knowing, the causes of failure and the changes."""

from onnx_matrix.records.changes import Difference
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.changes import draw_difference
from onnx_matrix.reporting.marks import INTERRUPTED, cause_lines, is_small, notes_of, sample_of, totals
from onnx_matrix.reporting.screen import Screen, Style
from onnx_matrix.reporting.terminal_matrix import draw_matrix
from onnx_matrix.reporting.text import counted, listed, one_line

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
    _draw_left_out(screen, run)
    _draw_notes(screen, run)
    _draw_causes(screen, run)
    if difference is not None:
        draw_difference(screen, difference)
    return screen.text()


def _draw_left_out(screen: Screen, run: Run) -> None:
    if run.left_out:
        screen.heading("Left out")
    for sentence in run.left_out[:_LEFT_OUT]:
        screen.paragraph(sentence, indent=2, hang=2)
    _draw_rest(screen, len(run.left_out) - _LEFT_OUT)


def _draw_notes(screen: Screen, run: Run) -> None:
    if not is_small(run):
        if noted := sum(bool(cell.notes) for cell in run.cells):
            screen.heading(f"The report has notes on {counted(noted, 'cell')}.", Style.DIM)
        return
    notes = list(notes_of(run).items())
    if notes:
        screen.heading("Notes")
    for (case, note), where in notes[:_NOTES]:
        screen.paragraph(f"{case}: {one_line(note, _TEXT)}", indent=2, hang=2)
        screen.paragraph(where and f"where: {one_line(where, _TEXT)}", Style.DIM, indent=4)
    _draw_rest(screen, len(notes) - _NOTES)


def _draw_causes(screen: Screen, run: Run) -> None:
    found = cause_lines(run)
    if found:
        screen.heading("Causes, worst first")
    for cause in sample_of(found, _CAUSES):
        culprits = f" in {', '.join(cause.culprits)}" if cause.culprits else ""
        title = f"{cause.verdict}{culprits} ({cause.extent}): {listed(cause.cases, 3)}"
        screen.paragraph(title, Style.BOLD, indent=2, hang=2)
        screen.paragraph(one_line(cause.message, _TEXT), indent=4)
        screen.paragraph(cause.rule and f"where: {one_line(cause.rule, _TEXT)}", Style.DIM, indent=4)
    _draw_rest(screen, len(found) - _CAUSES)


def _draw_rest(screen: Screen, more: int) -> None:
    if more > 0:
        screen.paragraph(f"… and {more:,} more in the report.", indent=2)
