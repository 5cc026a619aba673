"""Whether the files and variables that a step read are still as they were. worker/reads.py lists them."""

import json
import os
import stat
import time
from pathlib import Path

from onnx_matrix.records.files import digest, file_digest
from onnx_matrix.worker import stamps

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
            if status.st_size < 100_000 or status.st_ctime_ns > time.time_ns() - stamps.RECENT:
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
        return stamps.of(entry, False) if entry.endswith("/") else self.of_file(entry)

    def changed(self, reads: Reads) -> str | None:
        """The first entry that is no longer as it was."""
        return next((entry for entry, known in reads.items() if self.of_entry(entry) != known), None)

    def of_list(self, path: Path) -> Reads | None:
        """Take a worker's list. None if an entry has changed since, as nobody knows then what the step saw."""
        if not path.exists():
            return {}
        listed = [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
        path.unlink()
        reads = {entry: self.of_entry(entry) for entry, _, _ in listed}
        steady = all(entry.isprintable() and stamps.of(entry, content) == stamp for entry, content, stamp in listed)
        return reads if steady else None
