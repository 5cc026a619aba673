"""Threads that never keep the program from ending, which those of `concurrent.futures` do after Ctrl-C."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Threads:
    """Calls functions in the order given, on at most `count` threads."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._started = 0
        self._closed = False
        self._guard = threading.Lock()
        self._waiting: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()

    def submit(self, function: Callable[[], _Result]) -> Future[_Result]:
        future: Future[_Result] = Future()
        with self._guard:
            if self._closed:
                future.cancel()
                return future
            self._waiting.put((future, function))
            if self._started < self._count:
                self._started += 1
                threading.Thread(target=self._serve, daemon=True).start()
        return future

    def close(self) -> None:
        """Cancel what hasn't started."""
        with self._guard:
            self._closed = True
            for _ in range(self._started):
                self._waiting.put(None)

    def _serve(self) -> None:
        while item := self._waiting.get():
            future, function = item
            if self._closed:
                future.cancel()
                continue
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
