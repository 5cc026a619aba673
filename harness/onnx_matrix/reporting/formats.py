"""The text formats of a run."""

from enum import StrEnum

from onnx_matrix.records.changes import Difference
from onnx_matrix.records.run import Run


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"
    MARKDOWN = "markdown"
    JUNIT = "junit"


def render(run: Run, format: Format, difference: Difference | None = None, *, colour: bool = False) -> str:
    """The run as text whose every line ends in a newline. JSON lines and CSV hold the cells alone."""
    # The command line imports `Format` in order to start, so each renderer is loaded only when it is asked for.
    match format:
        case Format.TABLE:
            from onnx_matrix.reporting.terminal import render_table

            return render_table(run, difference, colour=colour)
        case Format.JSONL:
            from onnx_matrix.reporting.tabular import render_jsonl

            return render_jsonl(run)
        case Format.CSV:
            from onnx_matrix.reporting.tabular import render_csv

            return render_csv(run)
        case Format.MARKDOWN:
            from onnx_matrix.reporting.markdown import render_markdown

            return render_markdown(run, difference)
        case Format.JUNIT:
            from onnx_matrix.reporting.junit import render_junit

            return render_junit(run, difference)
