"""Whether the files and variables that a job read are still as they were. worker/reads.py lists them."""

import json
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from onnx_matrix.records.files import digest, file_digest

Reads = dict[str, str]
"""A digest for each `path`, `path/` (a folder's listing) and `$VARIABLE`."""


class Digests:
    """Digests each file once, for as long as it stays the same."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], str] = {}

    def of_file(self, path: str | Path) -> str:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                return "no file"
            if status.st_size < 100_000:
                return file_digest(Path(path))
            identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if identity not in self._known:
                self._known[identity] = file_digest(Path(path))
        except OSError:
            return "absent"
        return self._known[identity]

    def of_entry(self, entry: str) -> str:
        if entry.startswith("$"):
            return digest(ascii(os.environ.get(entry[1:])))
        if not entry.endswith("/"):
            return self.of_file(entry)
        try:
            return digest(ascii(sorted(set(os.listdir(entry)) - {"__pycache__"})))
        except OSError:
            return "absent"

    def unchanged(self, reads: Reads) -> bool:
        return all(self.of_entry(entry) == known for entry, known in reads.items())

    def since(self, entries: Iterable[str], started: int) -> Reads | None:
        """None if a file changed after `started`, since nobody knows which content the job saw."""
        reads = {entry: self.of_entry(entry) for entry in entries}
        for entry in reads:
            if not entry.isprintable():
                return None
            # The change time, since `mv` and `cp -p` keep an old modification time.
            if not entry.startswith("$") and os.path.exists(entry) and os.stat(entry).st_ctime_ns >= started:
                return None
        return reads


def now(folder: Path) -> int:
    """The time by the clock that stamps files, which moves in ticks: later than any earlier write."""
    time.sleep(0.005)
    os.utime(folder)
    return folder.stat().st_mtime_ns


def listed_in(path: Path) -> list[str]:
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
