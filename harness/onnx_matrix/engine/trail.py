"""What a chain's answers rested on, so that its conclusion can be cached as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from onnx_matrix.engine.reads import Reads


class Trail:
    def __init__(self) -> None:
        self._reads: Reads = {}
        self._unsettled: set[str] = set()
        self._steady = True

    def asked(self, key: str, files: Reads) -> None:
        self._unsettled.add(key)
        self._add(files)

    def answered(self, key: str, reads: Reads | None) -> None:
        """`reads` is None for an answer that may not be cached."""
        self._unsettled.discard(key)
        self._steady &= reads is not None
        self._add(reads or {})

    def _add(self, reads: Reads) -> None:
        self._steady &= all(self._reads.setdefault(entry, known) == known for entry, known in reads.items())

    @property
    def reads(self) -> Reads | None:
        """None if the same chain might end otherwise, though nothing that it read has changed."""
        return self._reads if self._steady and not self._unsettled else None


_current: ContextVar[Trail] = ContextVar("trail")


def current() -> Trail:
    return _current.get(None) or Trail()


@contextmanager
def followed() -> Iterator[Trail]:
    """Of this task, and of the tasks that it starts."""
    token = _current.set(Trail())
    try:
        yield _current.get()
    finally:
        _current.reset(token)
