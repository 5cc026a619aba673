"""File locks that the kernel releases when their holder dies, so that none is ever stale."""

import fcntl
import os
from pathlib import Path
from types import TracebackType

from onnx_matrix.records.files import cannot_write


class Lock:
    """A lock on `path`: shared among readers, or exclusive. Each object is one holder, even within a process."""

    def __init__(self, path: Path, shared: bool = False) -> None:
        self._path = path
        self._mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        self._descriptor: int | None = None

    def acquire(self, wait: bool = True) -> bool:
        try:
            if not self._path.parent.is_dir():
                self._path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise cannot_write(self._path, error) from error
        try:
            fcntl.flock(descriptor, self._mode | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(descriptor)
            return False
        self._descriptor = descriptor
        return True

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def __enter__(self) -> "Lock":
        self.acquire()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.release()


def is_held(path: Path) -> bool:
    probe = Lock(path)
    free = probe.acquire(wait=False)
    probe.release()
    return not free
