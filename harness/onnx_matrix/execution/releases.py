"""Take torch releases in turn, so that a grid larger than the disk budget still runs."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.catalogue import TORCH
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.store import GB


class Releases:
    """A release is held from its first use until its last job's exports are done. Only then can it be evicted."""

    def __init__(self, builder: Builder, retire: Callable[[str], None]) -> None:
        self._builder = builder
        self._retire = retire
        self._pending: Counter[str] = Counter()
        self._held: set[str] = set()
        self._guard = threading.Lock()
        self._building = threading.Lock()

    def expect(self, spec: Spec) -> None:
        with self._guard:
            self._pending[spec.release] += 1

    def done(self, spec: Spec) -> None:
        with self._guard:
            self._pending[spec.release] -= 1
            if self._pending[spec.release] == 0:
                self._retire(spec.release)
                self._builder.let_go(spec.release)
                self._held.discard(spec.release)

    def interpreter(self, spec: Spec) -> str:
        """The spec's Python. If there is no room for it, this waits until the releases that we hold are done."""
        if spec.library != TORCH or spec.python:
            return self._builder.interpreter(spec)
        if self._builder.is_built(spec):
            return self._hold(spec)
        while True:
            with self._building:
                if not self._held or spec.release in self._held or self._has_room(spec):
                    return self._hold(spec)
            time.sleep(0.1)

    def prefetch(self, spec: Spec) -> None:
        """Install a release while earlier ones work, if that evicts nothing."""
        with self._building:
            if self._pending[spec.release] and self._has_room(spec):
                # As a job of its own, since the release's last real one may end meanwhile.
                self.expect(spec)
                try:
                    self._hold(spec)
                finally:
                    self.done(spec)

    def _has_room(self, spec: Spec) -> bool:
        return self._builder.store.has_room(spec.release, int(spec.gigabytes * GB))

    def _hold(self, spec: Spec) -> str:
        self._held.add(spec.release)
        return self._builder.interpreter(spec)
