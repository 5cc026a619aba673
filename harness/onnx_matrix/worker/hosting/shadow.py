"""A shadow of the file system, which a script reads as if it were the real one, and writes to in its place.

The shadow of `/a/b` is `<root>/a/b`. It begins as a link to the real thing. Before anything is written there, each
folder on the way becomes a real one that holds links, and the file itself a copy. The script runs inside the shadow,
and Python's own file functions take an absolute path there. Native code writes unseen, so the small files and the
models in the script's folders are copied beforehand.
"""

from __future__ import annotations

import builtins
import collections
import functools
import importlib.machinery
import io
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, Callable

from ..channel import Skip
from ..imports import after_import
from ..reads import INSTALLED

_MOST_ENTRIES, _MOST_BYTES, _LARGEST = 5000, 1 << 28, 1 << 24
_MODELS = (".onnx", ".ort", ".data", "_data")
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# Each event that changes something: its paths' places, and whether what is there matters.
_CHANGES = {
    "os.mkdir": ((0,), False),
    "os.remove": ((0,), False),
    "os.rmdir": ((0,), True),
    "os.rename": ((0, 1), True),
}
_CHANGES.update({f"os.{name}": ((0,), True) for name in ("truncate", "chmod", "chown", "utime")})
_CHANGES.update({"os.link": ((0, 1), True), "os.symlink": ((1,), False), "shutil.rmtree": ((0,), True)})
_READING = ("stat", "lstat", "readlink", "access", "listdir", "scandir")
_WRITING = "open chdir mkdir remove unlink rmdir rename replace truncate chmod utime link"
# Native code that scripts hand a model's path to, and whether it writes there.
_NATIVE = {
    "torch": (("save", True), ("jit.save", True), ("jit.load", False)),
    "onnx": (("checker.check_model", False), ("shape_inference.infer_shapes_path", True)),
    "onnxruntime": (("InferenceSession.__init__", False),),
    "cv2": (("dnn.readNetFromONNX", False), ("dnn.readNet", False), ("imwrite", True)),
}


class Shadow:
    def __init__(self, root: str, folders: list[str], ours: list[str]) -> None:
        """The script's own `folders` are prepared. What lies in `ours`, or in a cache, is left as it is."""
        if not hasattr(sys, "addaudithook"):
            raise Skip("under Python 3.7 a script can only be run up to its first export call")
        self.root, self._busy = root, False
        self._folders = tuple(os.path.join(folder, "") for folder in folders)
        caches = [os.environ.get(name) for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TORCH_HOME")]
        shared = [*filter(None, caches), os.path.expanduser("~/.cache"), "/dev", "/proc", "/sys"]
        self._ours = tuple(os.path.join(folder, "") for folder in (root, *ours)) + INSTALLED
        self._shared = tuple(os.path.join(folder, "") for folder in shared)
        self._unfolded: set[str] = set()
        self._copies: dict[str, tuple[int, int]] = {}
        os.symlink(os.path.abspath(os.sep), root, target_is_directory=True)
        for folder in folders:
            self._prepare(self.of(folder))

    def of(self, path: str) -> str:
        return self.root + os.path.splitdrive(os.path.abspath(path))[1].rstrip(os.sep)

    def real(self, path: str) -> str:
        return path.replace(self.root, "")

    def written(self) -> Iterator[str]:
        """Each file that is new or has changed."""
        for parent, folders, names in os.walk(self.root):
            folders.sort()
            for path in (os.path.join(parent, name) for name in sorted(names)):
                if not os.path.islink(path) and self._copies.get(path) != _stamp(path):
                    yield path

    def cast(self) -> None:
        """From now on, for this process."""
        builtins.open = io.open = self._redirected(
            io.open, lambda *a, **k: set("wax+") & set(k.get("mode", "".join(a[1:2])))
        )
        for name in (*_READING, *_WRITING.split()):
            reads = name in _READING
            writes = (lambda *a, **k: k.get("flags", sum(a[1:2])) & _WRITES) if name == "open" else not reads
            original = getattr(os, name)
            setattr(os, name, self._redirected(original, writes))
            for supporters in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                supporters.update([getattr(os, name)] * (original in supporters))
        shutil.rmtree = self._redirected(shutil.rmtree, True)  # type: ignore[assignment]
        for module, functions in _NATIVE.items():
            after_import(module, functools.partial(self._redirect_native, functions))
        self._redirect_programs()
        loader: Any = importlib.machinery.SourceFileLoader
        # With no bytecode, and under the user's own name for the file.
        loader.get_code = lambda own, name, usual=loader.get_code: (
            usual(own, name)
            if own.path.startswith(INSTALLED)
            else own.source_to_code(own.get_data(own.path), self.real(own.path))
        )
        sys.addaudithook(self._audit)

    def take(self, path: Any, writes: bool = True) -> Any:
        """The path to use in place of `path`, ready to be written if need be."""
        given = self._translated(path, writes)
        if writes and isinstance(given, (str, os.PathLike)):
            self._guarded(given, True)
        return given

    def _is_users(self, path: str) -> bool:
        inside = os.path.join(path, "")
        return not inside.startswith(self._ours) and (
            inside.startswith(self._folders) or not inside.startswith(self._shared)
        )

    def _translated(self, path: Any, writes: bool) -> Any:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if (
            self._busy
            or not isinstance(text, str)
            or not os.path.isabs(text)
            or not self._is_users(os.path.abspath(text))
        ):
            return path
        shadow = self.of(text)
        # A link that only stands for the real thing must not show, or `realpath` would go round in a circle.
        if not writes and os.path.islink(shadow) and os.readlink(shadow) == os.path.abspath(text):
            return path
        parents = (shadow[:end] for end in range(len(self.root) + 1, len(shadow)) if shadow[end] == os.sep)
        return shadow if writes or shadow in self._unfolded or any(each in self._unfolded for each in parents) else path

    def _redirected(self, function: Any, writes: Any, native: bool = False) -> Callable[..., Any]:
        @functools.wraps(function)
        def redirected(*arguments: Any, **options: Any) -> Any:
            writing = bool(writes(*arguments, **options) if callable(writes) else writes)
            move = functools.partial(self.take if native else self._translated, writes=writing)
            return function(*map(move, arguments), **{name: move(value) for name, value in options.items()})

        return redirected

    def _redirect_native(self, functions: tuple[tuple[str, bool], ...], module: Any) -> None:
        for dotted, writes in functions:
            *parents, name = dotted.split(".")
            owner = functools.reduce(lambda each, part: getattr(each, part, None), parents, module)
            if hasattr(owner, name):
                setattr(owner, name, self._redirected(getattr(owner, name), writes, native=True))
        if hasattr(module, "SessionOptions"):
            options, where = module.SessionOptions, module.SessionOptions.optimized_model_filepath
            options.optimized_model_filepath = property(where.fget, lambda own, path: where.fset(own, self.take(path)))

    def _redirect_programs(self) -> None:
        """Another program may write to any model that its command names."""

        def moved(command: Any) -> Any:
            if not isinstance(command, (str, os.PathLike)):
                return command if isinstance(command, bytes) else [moved(word) for word in command]
            words = os.fspath(command).split(" ")
            paths = [word.rpartition("=")[2].strip("'\"") for word in words]
            models = [path if path.endswith(_MODELS) else "" for path in paths]
            return " ".join(word.replace(path, self.take(path)) if path else word for word, path in zip(words, models))

        start, system = subprocess.Popen.__init__, os.system
        subprocess.Popen.__init__ = lambda own, args, *rest, **more: start(own, moved(args), *rest, **more)  # type: ignore[method-assign,assignment]
        os.system = lambda command: system(moved(command))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        places, content = _CHANGES.get(event, ((), False))
        if event == "open" and arguments[2] & _WRITES:
            places, content = (0,), True
        for place in () if self._busy else places:
            if not isinstance(arguments[place], int):
                self._guarded(arguments[place], content)

    def _guarded(self, path: Any, content: bool) -> None:
        path = os.path.abspath(os.fsdecode(path))
        if path.startswith(self.root + os.sep):
            self._busy = True
            try:
                self._own(path if content else os.path.dirname(path))
            finally:
                self._busy = False
        elif self._is_users(path):
            raise PermissionError(f"onnx-matrix can't keep this write from changing {path}: give a relative path")

    def _own(self, path: str) -> None:
        """Leave no link on the way to `path`, nor at it."""
        if path != self.root:
            self._own(os.path.dirname(path))
        if not os.path.islink(path):
            return
        real = os.path.realpath(path)
        os.unlink(path)
        if os.path.isdir(real):
            os.mkdir(path)
            self._unfolded.add(path)
            for name in os.listdir(real) if os.access(real, os.R_OK) else ():
                target = os.path.join(real, name)
                os.symlink(target, os.path.join(path, name), target_is_directory=os.path.isdir(target))
        elif os.path.isfile(real):
            shutil.copy2(real, path)
            self._copies[path] = _stamp(path)

    def _prepare(self, top: str) -> None:
        self._own(top)
        queue, entries, room = collections.deque([top]), 0, _MOST_BYTES
        while queue and entries < _MOST_ENTRIES:
            self._own(queue[0])
            for entry in sorted(os.scandir(queue.popleft()), key=lambda each: each.name):
                entries += 1
                if entry.is_dir():
                    plain = not entry.name.startswith(".") and not os.path.islink(self.real(entry.path))
                    if (
                        plain
                        and self._is_users(self.real(entry.path))
                        and not os.path.exists(f"{entry.path}/pyvenv.cfg")
                    ):
                        queue.append(entry.path)
                elif entry.is_file() and os.access(entry.path, os.R_OK):
                    size = entry.stat().st_size
                    if entry.name.endswith(_MODELS) or (size <= min(_LARGEST, room) and entries < _MOST_ENTRIES):
                        room -= size
                        self._own(entry.path)


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
