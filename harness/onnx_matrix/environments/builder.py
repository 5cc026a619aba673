"""Resolve specs to locks, and build the environments that jobs need."""

import csv
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from onnx_matrix.environments import existing, uv
from onnx_matrix.environments.catalogue import TORCH, catalogue
from onnx_matrix.environments.locks import Lock
from onnx_matrix.environments.spec import Resolved, Spec
from onnx_matrix.environments.store import GB, Release, Store
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import cannot_write, digest, write_atomically
from onnx_matrix.records.run import Environment

_EXTRA_GIGABYTES = 0.2


class Builder:
    """One run's use of the store. A release that it has built from can't be evicted until `let_go`."""

    def __init__(self, store: Store, say: Callable[[str], None]) -> None:
        self.store = store
        self._say = say
        self._resolved: dict[Spec, Resolved | Exception] = {}
        self._turns: dict[Spec, threading.Lock] = defaultdict(threading.Lock)
        self._claims: dict[str, Lock] = {}
        self._guard = threading.Lock()
        self._closed = False

    def is_built(self, spec: Spec) -> bool:
        if spec.python:
            return True
        resolved = self._stored(spec)
        return resolved is not None and (self._folder(spec, resolved) / "ready").exists()

    def resolve(self, spec: Spec) -> Resolved:
        """The spec's lock. Raises `NoSolutionError` if its extras don't fit the release, else `SetupError`."""
        with self._guard:
            turn = self._turns[spec]
        with turn:
            if spec not in self._resolved:
                try:
                    self._resolved[spec] = self._resolve(spec)
                except (SetupError, uv.NoSolutionError) as error:
                    self._resolved[spec] = error
        result = self._resolved[spec]
        if isinstance(result, Exception):
            raise result
        return result

    def interpreter(self, spec: Spec) -> str:
        """The Python of the spec's environment, which is built first if need be."""
        if spec.python:
            return spec.python
        resolved = self.resolve(spec)
        folder = self._folder(spec, resolved)
        python = folder / "bin" / "python"
        self._claim(spec.release)
        with self.store.claim(f"{spec.release}.build"):
            if not ((folder / "ready").exists() and python.exists()):
                self._build(spec, resolved, folder)
        self.store.touch(spec.release)
        return str(python)

    def discard_if_damaged(self, spec: Spec) -> bool:
        """Remove the spec's environment if files have gone from it, so that its next use builds it again."""
        if spec.python or not self.is_built(spec):
            return False
        folder = self._folder(spec, self.resolve(spec))
        with self.store.claim(f"{spec.release}.build"):
            damaged = not all(map(os.path.exists, _installed_files(folder)))
            if damaged:
                self.store.discard(folder)
                self.store.discard(self.store.folder(spec.release) / "uv")
        return damaged

    def let_go(self, release: str) -> None:
        with self._guard:
            claim = self._claims.pop(release, None)
        if claim:
            self.store.touch(release)
            claim.release()

    def close(self) -> None:
        self._closed = True
        for release in list(self._claims):
            self.let_go(release)

    def _claim(self, release: str) -> None:
        with self._guard:
            if release not in self._claims:
                self._claims[release] = self.store.claim(release, shared=True)
                self._claims[release].acquire()

    def _folder(self, spec: Spec, resolved: Resolved) -> Path:
        return self.store.folder(spec.release) / resolved.record.id.rpartition("-")[2]

    def _lock_file(self, spec: Spec) -> Path:
        era = catalogue().libraries[spec.library].era(spec.version)
        return self.store.root / "locks" / f"{spec.release}-{digest(spec, era.companions, era.pythons)[:12]}.json"

    def _stored(self, spec: Spec) -> Resolved | None:
        try:
            return msgspec.json.decode(self._lock_file(spec).read_bytes(), type=Resolved)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def _resolve(self, spec: Spec) -> Resolved:
        if spec.python:
            return Resolved(record=existing.find(spec.python).record(spec.library, spec.version))
        if resolved := self._stored(spec):
            return resolved
        with self.store.claim(self._lock_file(spec).name):
            resolved = self._stored(spec) or self._compile(spec)
            write_atomically(self._lock_file(spec), msgspec.json.encode(resolved))
        return resolved

    def _compile(self, spec: Spec) -> Resolved:
        library = catalogue().libraries[spec.library]
        era = library.era(spec.version)
        wanted = [f"{library.distributions[0]}=={spec.version}", *era.companions, *spec.extras]
        try:
            with tempfile.TemporaryDirectory(dir=self.store.root) as folder:
                cache, requirements = Path(folder, "cache"), Path(folder, "wanted.in")
                requirements.write_text("\n".join(wanted))
                minor, python = uv.find_python(era.pythons, cache)
                command = ["pip", "compile", str(requirements), "--no-header", "--no-annotate", *_backend(spec)]
                command += ["--python", python] if python else ["--python-version", minor]
                command += ["--only-binary", library.distributions[0]]
                pins = _as_of(spec.date, lambda *options: uv.run(*command, *options, cache=cache)).splitlines()
        except OSError as error:
            raise cannot_write(self.store.root, error) from error
        except uv.NoSolutionError as error:
            if spec.extras:
                # If the release alone can't be had either, the trouble is ours and not the case's.
                self.resolve(msgspec.structs.replace(spec, extras=()))
                raise
            raise SetupError(f"{spec} can't be installed here: {error}") from error
        parsed = [Requirement(pin) for pin in pins if pin.strip() and not pin.startswith(("#", "-"))]
        record = Environment(
            id=f"{spec.library}-{spec.version}-{digest(minor, pins, spec.backend)[:12]}",
            library=spec.library,
            version=spec.version,
            python=minor,
            packages={canonicalize_name(pin.name): str(pin.specifier).lstrip("=") or "local" for pin in parsed},
        )
        return Resolved(record=record, requirements=tuple(pins))

    def _build(self, spec: Spec, resolved: Resolved, folder: Path) -> None:
        release = self.store.folder(spec.release)
        present = next((r.bytes for r in self.store.releases() if r.name == spec.release and r.environments), 0)
        size = int(_EXTRA_GIGABYTES * GB if present else spec.gigabytes * GB)
        self.store.reserve(spec.release, present + size, self._may_wait(spec), self._say)
        self._say(f"Installing {spec}: about {size / GB:.1f} GB on disk")
        try:
            self.store.discard(folder)
            cache = release / "uv"
            minor, python = uv.find_python((resolved.record.python,), cache)
            try:
                uv.run("venv", folder, "--python", python or minor, "--no-project", cache=cache)
            except SetupError as error:
                if python:
                    raise
                raise SetupError(f"{spec} needs Python {minor}, which is not here: install it. {error}") from error
            write_atomically(folder / "lock.txt", "\n".join(resolved.requirements))
            uv.run("pip", "sync", folder / "lock.txt", "--python", folder, *_backend(spec), cache=cache)
            write_atomically(folder / "ready", str(spec))
        except uv.NoSolutionError as error:
            raise SetupError(f"the index no longer serves the lock of {spec}: {error}") from error
        finally:
            if not self._closed:
                self.store.measure(spec.release)

    def _may_wait(self, spec: Spec) -> Callable[[Release], bool]:
        """Wait only for another run's torch release, and only while we hold none, so that there is no deadlock."""

        def may_wait(other: Release) -> bool:
            holding = any(name.startswith(TORCH) and self.store.folder(name).exists() for name in list(self._claims))
            theirs = other.in_use and other.name.startswith(TORCH)
            return spec.library == TORCH and theirs and not holding and not self._closed

        return may_wait


def _installed_files(folder: Path) -> Iterator[Path]:
    packages = list(folder.glob("lib/*/site-packages"))
    yield from packages or [folder / "lib" / "site-packages"]
    for record in (record for each in packages for record in each.glob("*.dist-info/RECORD")):
        rows = csv.reader(record.read_text("utf-8").splitlines())
        yield from (record.parent.parent / row[0] for row in rows if row)


def _backend(spec: Spec) -> list[str]:
    return ["--torch-backend", spec.backend] if spec.backend else []


def _as_of(date: str | None, compile_with: Callable[..., str]) -> str:
    """A package newer than the date, or an index that gives no dates, is resolved as of today."""
    if date:
        try:
            return compile_with("--exclude-newer", f"{date}T23:59:59Z")
        except uv.NoSolutionError:
            pass
    return compile_with()
