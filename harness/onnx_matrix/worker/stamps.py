"""The state of a file or a folder when a step read it, by which the controller tells whether it has changed since."""

from __future__ import annotations

import hashlib
import json
import os
import stat
import time

_stat = os.stat
# Two writes within one tick of the file system's clock get the same time, so a recent file is known by its content.
RECENT = 60 * 10**9


def line(entry: str, started: int) -> bytes:
    """For the list of reads. A file written since the step `started` may come from anywhere, and matches nothing."""
    changed = _changed(entry)
    by_content = changed > time.time_ns() - RECENT
    stamp = None if changed > started and not entry.endswith("/") else of(entry, by_content)
    return json.dumps([entry, by_content, stamp]).encode() + b"\n"


def of(entry: str, by_content: bool) -> str:
    """`entry` is a path, `path/` for a folder's listing, or `$VARIABLE`."""
    if entry.startswith("$"):
        return ""
    try:
        if entry.endswith("/"):
            return hashlib.sha256(ascii(sorted(set(os.listdir(entry)) - {"__pycache__"})).encode()).hexdigest()
        status = _stat(entry)
        if not stat.S_ISREG(status.st_mode):
            return "no file"
        return str([status.st_ino, status.st_size, _changed(entry), by_content and content(entry)])
    except OSError:
        return "absent"


def content(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def note(destination: str, paths: list[str]) -> None:
    """List files that are about to be read."""
    with open(destination, "ab") as file:
        file.writelines(line(path, time.time_ns()) for path in paths)


def _changed(path: str) -> int:
    """The change time counts too, since `mv` and `cp -p` keep an old modification time."""
    try:
        status = _stat(path)
    except OSError:
        return 0
    return max(status.st_mtime_ns, status.st_ctime_ns)
