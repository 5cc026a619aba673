"""The matrix in a terminal, in the most detailed of three layouts that fits: words, marks or counts."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from string import ascii_lowercase

from rich.cells import cell_len, set_cell_size

from onnx_matrix.records.axes import AXES, EXPORT_AXES, Runtime, split_options
from onnx_matrix.records.cell import Cell, ExportKey
from onnx_matrix.records.grid import export_point, in_order, runtimes_of
from onnx_matrix.reporting.marks import SCORES, Mark, by_case, by_export, mark_of, score, words
from onnx_matrix.reporting.screen import WIDTH, Screen, Span, Style, pad, unbroken
from onnx_matrix.reporting.text import one_line

_FEW_EXPORTS = 24
_ONE_CASE_EXPORTS = 80
_NAME_WIDTH = 36
_LEAST_NAME_WIDTH = 24
_HEADING_WIDTH = 24
_GAP = 2

_STYLES = {
    Mark.PASS: Style.GOOD,
    Mark.PARTIAL: Style.CAUTION,
    Mark.WRONG: Style.ALARM,
    Mark.CRASH: Style.ALARM,
    Mark.SKIP: Style.DIM,
    Mark.ERROR: Style.BROKEN,
}

Entry = list[Span]


def draw_matrix(screen: Screen, cells: Sequence[Cell]) -> None:
    # ONNX files have no torch or exporter and each has its own opset, so they don't share the scripts' columns.
    if scripts := [cell for cell in cells if cell.torch is not None]:
        exports = {cell.key.export for cell in scripts}
        one_case = len({key.case for key in exports}) == 1
        if len(exports) <= (_ONE_CASE_EXPORTS if one_case else _FEW_EXPORTS):
            _draw_words(screen, scripts)
        elif not (_draw_marks(screen, scripts, spaced=True) or _draw_marks(screen, scripts, spaced=False)):
            _draw_counts(screen, scripts)
    if files := [cell for cell in cells if cell.torch is None]:
        _draw_words(screen, files)


def _style(mark: Mark) -> Style:
    return _STYLES.get(mark, Style.BAD)


def _draw_words(screen: Screen, cells: list[Cell]) -> None:
    """A row for each export, and a verdict in words for each runtime."""
    exports = by_export(cells)
    named = (axis.labels or {getattr(key, axis.name) for key in exports} for axis in EXPORT_AXES)
    widths = [min(max(len(str(value)) for value in values), _HEADING_WIDTH) for values in named]

    def columns(values: Iterable[object]) -> str:
        return "".join(f"  {value or ''!s:{width}}" for value, width in zip(values, widths, strict=True)).rstrip()

    title = "ONNX file" if cells[0].torch is None else columns(axis.name for axis in EXPORT_AXES)
    rows: list[tuple[str, dict[Runtime, Entry]]] = []
    for case, keys in groupby(exports, lambda key: key.case):
        for number, key in enumerate(keys):
            label = case + "".join(f" ({phrase})" for phrase in key.phrases())
            if key.torch is not None:
                label = columns(key[1:])
                rows += [] if number else [(case, {})]
            entries = {
                runtime: [(words(cell.status, cell.stage, cell.symptom), _style(mark_of(cell)))]
                for runtime, cell in exports[key].items()
            }
            rows.append((label, entries))
    _draw_by_runtime(screen, title, runtimes_of(cells), rows)
    if any(mark_of(cell) != Mark.PASS for cell in cells):
        screen.paragraph("After the colon: the stage at which the cell stopped, or what is wrong with it.", Style.DIM)


def _draw_counts(screen: Screen, cells: list[Cell]) -> None:
    """A row for each case, and for each runtime how many cells pass."""
    scores = {case: {each: score(group) for each, group in row.items()} for case, row in by_case(cells).items()}
    width = max(len(text) for row in scores.values() for text, _ in row.values())

    def entry(text: str, marks: list[Mark]) -> Entry:
        signs = [(mark.sign, _style(mark)) for mark in marks]
        return [(text.rjust(width), Style.PLAIN if marks else Style.GOOD), (" ", Style.PLAIN), *signs]

    rows = [(case, {runtime: entry(*each) for runtime, each in row.items()}) for case, row in scores.items()]
    _draw_by_runtime(screen, "", runtimes_of(cells), rows)
    screen.paragraph(f"{SCORES}; then how the rest end.", Style.DIM)
    _draw_legend(screen, set(map(mark_of, cells)) - {Mark.PASS})


def _draw_by_runtime(
    screen: Screen, title: str, runtimes: list[Runtime], rows: list[tuple[str, dict[Runtime, Entry]]]
) -> None:
    """A column for each runtime. Those that don't fit go on in another table below."""
    parts = {(name, version): (*split_options(name), version) for name, version in runtimes}
    lines = 2 + max(len(options.split(",")) if options else 0 for _, options, _ in parts.values())
    headings = {
        runtime: [_heading(part) for part in [name, version, *options.split(","), *[""] * lines][:lines]]
        for runtime, (name, options, version) in parts.items()
    }
    widths = {runtime: max(map(cell_len, headings[runtime])) for runtime in runtimes}
    for _, entries in rows:
        for runtime, entry in entries.items():
            widths[runtime] = max(widths[runtime], _width(entry))
    longest = max(cell_len(one_line(label)) for label, entries in [*rows, (title, True)] if entries)
    name_width = min(longest, max(_NAME_WIDTH + 10, WIDTH - sum(width + _GAP for width in widths.values())))
    panels: list[list[Runtime]] = [[]]
    for runtime in runtimes:
        if name_width + sum(widths[each] + _GAP for each in [*panels[-1], runtime]) > WIDTH:
            panels.append([])
        panels[-1].append(runtime)
    for panel in panels:
        screen.gap()
        for line, label in enumerate([*[""] * (lines - 1), title]):
            heading = "".join(" " * _GAP + pad(headings[runtime][line], widths[runtime]) for runtime in panel)
            screen.row(((pad(label, name_width) + heading).rstrip(), Style.BOLD))
        for label, entries in rows:
            spans: Entry = []
            for runtime in panel if entries else ():
                entry = entries.get(runtime, [])
                spans += [(" " * _GAP, Style.PLAIN), *entry, (" " * (widths[runtime] - _width(entry)), Style.PLAIN)]
            _draw_row(screen, label, name_width, spans)
    screen.gap()


def _draw_marks(screen: Screen, cells: list[Cell], *, spaced: bool) -> bool:
    """A row for each case and a mark for each cell. False, with nothing drawn, if that doesn't fit."""
    runtimes = runtimes_of(cells)
    columns = [point[:-1] for point in in_order(map(export_point, cells))]
    between = " " if spaced else ""
    letters = between.join(ascii_lowercase[: len(runtimes)])
    # With one runtime there are no letters to keep apart, and the last axis's value sets the width.
    step = max(len(letters), *(len(str(column[-1])) for column in columns)) + (_GAP if spaced else 1)
    starts = {}
    headings = {axis.name: "" for axis in AXES}
    *outer, inner, lettered = headings
    end = 0
    for shared, group in groupby(columns, lambda column: column[:-1]):
        end += 1
        for name, value in zip(outer, shared, strict=True):
            headings[name] = pad(headings[name], end) + one_line(str(value)) + " "
        for column in group:
            starts[column] = end
            headings[inner] = pad(headings[inner], end) + one_line(str(column[-1]))
            headings[lettered] = pad(headings[lettered], end) + letters
            end += step
        end = max(end, *map(cell_len, headings.values()))
    room = WIDTH - max(cell_len(heading.rstrip()) for heading in headings.values()) - 2
    cases = dict.fromkeys(cell.case for cell in cells)
    longest = max(cell_len(one_line(name)) for name in [*cases, *headings])
    if len(runtimes) > len(ascii_lowercase) or room < min(longest, _NAME_WIDTH - 6 if spaced else _LEAST_NAME_WIDTH):
        return False
    name_width = min(longest, room) + 1
    screen.gap()
    for label, heading in headings.items():
        screen.row((label.rjust(name_width - 1) + " ", Style.DIM), (heading.rstrip(), Style.BOLD))
    exports = by_export(cells)
    absent = False
    for case in cases:
        spans: Entry = []
        end = 0
        for column, start in starts.items():
            row = exports.get(ExportKey(case, *column), {})
            absent = absent or len(row) < len(runtimes)
            for number, runtime in enumerate(runtimes):
                if runtime in row:
                    mark, place = mark_of(row[runtime]), start + number * (1 + len(between))
                    spans += [(" " * (place - end), Style.PLAIN), (mark.sign, _style(mark))]
                    end = place + 1
        _draw_row(screen, case, name_width, spans)
    named = (unbroken(f"{letter} {' '.join(each)} ") for letter, each in zip(ascii_lowercase, runtimes, strict=False))
    screen.heading(" ".join(named), Style.DIM)
    _draw_legend(screen, set(map(mark_of, cells)), "(blank) no cell" if absent else "")
    return True


def _draw_row(screen: Screen, label: str, width: int, spans: Entry) -> None:
    """A name that is too long gets lines of its own, since a shortened one might be another case's."""
    label = one_line(label)
    if cell_len(label) > width:
        screen.paragraph(label, indent=2 if label.startswith("  ") else 0)
        label = ""
    if label or spans:
        screen.row((pad(label, width), Style.PLAIN), *spans)


def _draw_legend(screen: Screen, marks: set[Mark], more: str = "") -> None:
    items = [f"{mark.sign} {mark.meaning} " for mark in Mark if mark in marks]
    screen.paragraph(" ".join(map(unbroken, [*items, more])), Style.DIM)


def _heading(text: str) -> str:
    text = one_line(text)
    return text if cell_len(text) <= _HEADING_WIDTH else set_cell_size(text, _HEADING_WIDTH - 1) + "…"


def _width(entry: Entry) -> int:
    return sum(len(text) for text, _ in entry)
