"""Timing a model, in a runtime or in eager torch."""

from __future__ import annotations

from .core import Record, Request
from .inference import Infer
from .script import RunScript


class TimeInference(Request):
    module = "measure"
    inference: Infer
    threads: int


class TimeEager(Request):
    module = "measure"
    script: RunScript
    threads: int


class Timed(Record):
    """In seconds. `low` and `high` are the 10th and the 90th percentile."""

    load: float | None
    median: float
    low: float
    high: float
    calls: int
    peak_bytes: int | None
