"""Finished exports and runs, on disk.

An entry is the folder `<key>/<variant>/`, with one variant for each state of the files that its job read. It appears
by a rename and never changes. A damaged one counts as absent.
"""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from onnx_matrix.environments.store import Store, disk_usage
from onnx_matrix.execution.reads import Digests, Reads
from onnx_matrix.records.files import digest

Facts = TypeVar("Facts")
_MANIFEST = "entry.json"
_SIZES = "sizes"
_SHARE_OF_BUDGET = 5
_LEAST_CAPACITY = 10**9


class Entry(Struct, Generic[Facts], frozen=True):
    facts: Facts
    folder: Path
    files: dict[str, str]
    """A digest of each."""
    cached: bool = False


class _Manifest(Struct, frozen=True):
    facts: msgspec.Raw
    files: dict[str, str]
    reads: Reads


class Cache:
    def __init__(self, root: Path, budget: int, digests: Digests) -> None:
        self.root = root
        self.digests = digests
        self._capacity = max(budget // _SHARE_OF_BUDGET, _LEAST_CAPACITY)
        self._size = _recorded_size(root)
        self._guard = threading.Lock()

    def get(self, key: str, kind: type[Facts]) -> Entry[Facts] | None:
        # One at a time: threads that take turns at each short system call take twice as long in all.
        with self._guard:
            return self._find(key, kind)

    def _find(self, key: str, kind: type[Facts]) -> Entry[Facts] | None:
        parent = self.root / key[:2] / key
        try:
            variants = os.listdir(parent)
        except OSError:
            return None
        for variant in variants:
            folder = parent / variant
            with suppress(OSError, ValueError, msgspec.DecodeError):
                seal, _, text = (folder / _MANIFEST).read_bytes().partition(b"\n")
                manifest = msgspec.json.decode(text, type=_Manifest)
                sealed = seal.decode() == digest(key, text)
                if sealed and not self.digests.unchanged(manifest.reads):
                    continue
                whole = all(self.digests.of_file(folder / name) == known for name, known in manifest.files.items())
                if sealed and whole:
                    os.utime(folder)
                    return Entry(msgspec.json.decode(manifest.facts, type=kind), folder, manifest.files, cached=True)
            shutil.rmtree(folder, ignore_errors=True)
        return None

    def put(self, key: str, facts: Facts, folder: Path, reads: Reads | None) -> Entry[Facts]:
        """Move `folder` into the cache. It stays where it is if `reads` is None, or if the cache is full."""
        paths = [path for path in folder.iterdir() if path.is_file()]
        files = {path.name: self.digests.of_file(path) for path in paths}
        size = sum(path.stat().st_size + 4096 for path in paths) + 12288
        if reads is None or self._size + size > self._capacity:
            return Entry(facts, folder, files)
        text = msgspec.json.encode(_Manifest(msgspec.Raw(msgspec.json.encode(facts)), files, reads))
        target = self.root / key[:2] / key / digest(reads, files)[:12]
        try:
            (folder / _MANIFEST).write_bytes(digest(key, text).encode() + b"\n" + text)
            target.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(target)
        except OSError:
            # Another run was first, or the disk is full. The result is good all the same.
            return Entry(facts, folder, files)
        with self._guard, suppress(OSError), (self.root / _SIZES).open("a") as sizes:
            self._size += size
            sizes.write(f"{size}\n")
        return Entry(facts, target, files)

    def trim(self) -> None:
        """When nearly full, remove the least recently used entries until half is free. No run may be using them."""
        if self._size < 0.8 * self._capacity:
            return
        self._size = 0
        for folder in sorted(self.root.glob("*/*/*"), key=lambda folder: -folder.stat().st_mtime):
            size = disk_usage(folder) + 8192
            if self._size + size > self._capacity / 2:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):
                    folder.parent.rmdir()
            else:
                self._size += size
        with suppress(OSError):
            (self.root / _SIZES).write_text(f"{self._size}\n")


def _recorded_size(root: Path) -> int:
    try:
        return sum(int(line) for line in (root / _SIZES).read_bytes().split() if line.isdigit())
    except OSError:
        return 0


def clear(store: Store) -> int | None:
    """Empty the cache, and give the bytes freed; None if a run is using it."""
    claim = store.claim("cache")
    if not claim.acquire(wait=False):
        return None
    try:
        folders = [store.root / name for name in ("cache", "extensions", "shipped")]
        size = sum(map(disk_usage, folders))
        for folder in folders:
            store.discard(folder)
    finally:
        claim.release()
    return size
