"""The machine's cores, shared among this run's jobs and among all the runs on one store."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from onnx_matrix.environments.locks import Lock
from onnx_matrix.environments.store import Store
from onnx_matrix.execution.resources import cores


class Slots:
    def __init__(self, store: Store, parallel: int) -> None:
        self._store = store
        self._own = threading.Semaphore(parallel)
        self._shared = max(parallel, cores())

    @contextmanager
    def one(self) -> Iterator[None]:
        with self._own:
            # Whoever waits holds the queue, so that a run which has just given up a core can't take it straight back.
            with self._store.claim("cores-queue"):
                while not (slot := self._free_slot()):
                    time.sleep(0.01)
            try:
                yield
            finally:
                slot.release()

    def _free_slot(self) -> Lock | None:
        slots = (self._store.claim(f"core-{number}") for number in range(self._shared))
        return next((slot for slot in slots if slot.acquire(wait=False)), None)
