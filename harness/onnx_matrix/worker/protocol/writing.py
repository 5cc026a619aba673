"""Writing cases."""

from __future__ import annotations

from .core import Record, Request


class WriteNodeTests(Request):
    module = "node_tests"
    out: str
    keywords: tuple[str, ...]


class NodeTests(Record):
    written: int
    left_out: int


class ListOperators(Request):
    module = "sweep"


class Operator(Record):
    name: str
    label: str
    """With its variant."""
    names: tuple[str, ...]


class WriteScripts(Request):
    module = "sweep"
    label: str
    dtype: str
    samples: int


class Script(Record):
    path: str
    text: str
