"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from types import TracebackType

from rich import progress as bars
from rich.console import Console

from onnx_matrix.api.progress import Progress
from onnx_matrix.cli.console import tell
from onnx_matrix.reporting.text import one_line

_SECONDS_BETWEEN_LINES = 20


class Shown(Progress):
    def __init__(self) -> None:
        self._bar: bars.Progress | None = None
        self._total = self._done = 0
        self._began = self._told = time.monotonic()

    def __enter__(self) -> "Shown":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()

    def say(self, text: str) -> None:
        if self._bar:
            self._bar.console.print(one_line(text), markup=False, highlight=False, emoji=False, soft_wrap=True)
        else:
            tell(text)

    def start(self, cells: int) -> None:
        self._total, self._began = cells, time.monotonic()
        if sys.stderr.isatty():
            columns = (
                bars.BarColumn(),
                bars.MofNCompleteColumn(),
                "cells",
                bars.TimeElapsedColumn(),
                "{task.description}",
            )
            self._bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2)
            self._bar.add_task("", total=cells)
            self._bar.start()

    def advance(self, cells: int) -> None:
        self._done += cells
        now = time.monotonic()
        left = (now - self._began) * (self._total - self._done) / max(self._done, 1)
        estimate = f"about {left / 60:.0f} min left" if left > 90 else f"about {left:.0f} s left"
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._done, description=estimate)
        elif self._done and now - self._told > _SECONDS_BETWEEN_LINES:
            self._told = now
            tell(f"{self._done:,} of {self._total:,} cells, {estimate}")
