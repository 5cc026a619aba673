"""A run as Markdown, for a GitHub job summary or the body of an issue."""

from onnx_matrix.records.axes import EXPORT_AXES, Runtime
from onnx_matrix.records.cell import Cell, Status
from onnx_matrix.records.changes import Difference
from onnx_matrix.records.grid import runtimes_of
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.changes import write_difference
from onnx_matrix.reporting.markdown_page import LIMIT, Page, code, prose, table_head, table_row
from onnx_matrix.reporting.marks import (
    INTERRUPTED,
    SCORES,
    Mark,
    by_case,
    by_export,
    cause_lines,
    is_small,
    mark_of,
    notes_of,
    score,
    totals,
    words,
)
from onnx_matrix.reporting.text import listed

_FEW_EXPORTS = 60
_CAUSES_SHARE = 10_000
_LIST_SHARE = 3_000


def render_markdown(run: Run, difference: Difference | None = None) -> str:
    page = Page()
    page.add("## onnx-matrix")
    if not run.complete:
        page.add(f"**{INTERRUPTED}**")
    if difference is not None:
        write_difference(page, difference)
        page.add("### Results")
    page.add(totals(run) + ".")
    if run.cells:
        _write_matrix(page, run)
    _write_causes(page, run)
    notes = [
        f"- {code(case)}: {code(note, 300)}" + (f" ({prose(where)})" if where else "")
        for (case, note), where in (notes_of(run) if is_small(run) else {}).items()
    ]
    for title, items in (("Notes", notes), ("Left out", [f"- {prose(sentence)}" for sentence in run.left_out])):
        if items:
            page.add(f"### {title}")
            page.add_some(items, _LIST_SHARE)
    return page.text()


def _write_matrix(page: Page, run: Run) -> None:
    runtimes = runtimes_of(run.cells)
    headings = [prose(" ".join(runtime), in_table=True) for runtime in runtimes]
    room = min(page.room() - _CAUSES_SHARE - _LIST_SHARE, LIMIT // 2)
    exports = by_export(run.cells)
    if len(exports) <= _FEW_EXPORTS:
        *outer, inner = EXPORT_AXES
        rows = []
        for key, row in exports.items():
            export = prose(" ".join(key.phrases(outer)), in_table=True) if key.torch else "ONNX file"
            verdicts = (_verdict(row.get(runtime)) for runtime in runtimes)
            last = "" if key[-1] is None else str(key[-1])
            rows.append(table_row((code(key.case, in_table=True), export, last, *verdicts)))
        page.add_some(rows, room, head=table_head("case", "export", inner.name, *headings))
        return
    marks = set(map(mark_of, run.cells)) - {Mark.PASS}
    legend = ", ".join(f"`{mark.sign}` {mark.meaning}" for mark in Mark if mark in marks)
    page.add(SCORES + (f"; then how the rest end: {legend}." if legend else "."))
    rows = [
        table_row((code(case, in_table=True), *(_score(row, runtime) for runtime in runtimes)))
        for case, row in by_case(run.cells).items()
    ]
    page.add_some(rows, room, head=table_head("case", *headings))


def _verdict(cell: Cell | None) -> str:
    if cell is None:
        return ""
    text = words(cell.status, cell.stage, cell.symptom)
    return f"**{text}**" if cell.status in (Status.FAIL, Status.ERROR) else text


def _score(row: dict[Runtime, list[Cell]], runtime: Runtime) -> str:
    if runtime not in row:
        return ""
    text, marks = score(row[runtime])
    return f"{text} `{''.join(mark.sign for mark in marks)}`" if marks else text


def _write_causes(page: Page, run: Run) -> None:
    rows = [
        table_row(
            (
                cause.verdict + (f" in {prose(cause.culprits, in_table=True)}" if cause.culprits else ""),
                cause.extent,
                code(cause.message, in_table=True),
                listed([code(case, in_table=True) for case in cause.cases], 3),
                prose(cause.rule, in_table=True),
            )
        )
        for cause in cause_lines(run)
    ]
    if rows:
        page.add("### Causes, worst first")
        page.add_some(
            rows, page.room() - _LIST_SHARE, head=table_head("verdict", "extent", "message", "cases", "where")
        )
