"""List the local files and the environment variables that a case uses, so that the cache notices when they change.

Each is appended to a file at once, with its stamp, so the list survives forks and crashes. A path stands for a
file's content, `path/` for a folder's listing, and `$NAME` for a variable.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import importlib.machinery
import os
import site
import sys
import sysconfig
import time
from collections.abc import Iterable
from types import FrameType
from typing import Any

from . import stamps
from .imports import after_import

_stat = os.stat
_seen: set[str] = set()
_descriptor = _started = -1
_ignored: tuple[str, ...] = ()
_ROOTS = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
_ROOTS += [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(__file__)]
# What the environment's lock, or the worker's digest, already stands for.
INSTALLED = tuple({os.path.join(form(root), "") for root in _ROOTS for form in (os.path.abspath, os.path.realpath)})
_BUNDLED = os.path.join(os.path.dirname(os.path.dirname(__file__)), "cases", "")


def track(destination: str, *ours: str) -> None:
    """Record from now on. Nothing under the folders in `ours` counts."""
    global _descriptor, _ignored, _started
    _started = time.time_ns()
    _descriptor = os.open(destination, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    _ignored = (*INSTALLED, "/proc/", "/sys/", "/dev/", *(os.path.join(folder, "") for folder in ours))
    sys.addaudithook(_audit)
    _watch_stat()
    _watch_variables()
    _compile_local_modules_afresh()
    after_import("safetensors", _watch_safetensors)


def is_local(filename: str) -> bool:
    """A bundled case counts, even when it is installed in the very environment that runs it."""
    return not filename.startswith((*INSTALLED, "<")) or filename.startswith(_BUNDLED)


def add(path: Any, suffix: str = "") -> None:
    if isinstance(path, (str, bytes, os.PathLike)):
        with contextlib.suppress(OSError, ValueError):
            absolute = os.path.abspath(os.fsdecode(path))
            if not (absolute + os.sep).startswith(_ignored):
                _record(absolute + suffix)


def add_named(texts: Iterable[Any], folder: str) -> None:
    """Record the files that `texts` name. Native code, such as `cv2.imread`, reads files unseen."""
    for text in texts:
        if isinstance(text, argparse.Namespace):
            add_named(vars(text).values(), folder)
        elif isinstance(text, (str, os.PathLike)) and 0 < len(str(text)) < 1024:
            for path in (str(text), os.path.join(folder, str(text))):
                with contextlib.suppress(OSError, ValueError):
                    if _stat(path).st_mode & 0o170000 == 0o100000:
                        add(path)


def add_literals(source: bytes, path: str) -> None:
    with contextlib.suppress(SyntaxError, ValueError):
        nodes = ast.walk(ast.parse(source))
        add_named((node.value for node in nodes if isinstance(node, ast.Constant)), os.path.dirname(path))


def _record(entry: str) -> None:
    if _descriptor >= 0 and entry not in _seen:
        _seen.add(entry)
        os.write(_descriptor, stamps.line(entry, _started))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        if not arguments[2] & (os.O_WRONLY | os.O_TRUNC | getattr(os, "O_DIRECTORY", 0)):
            add(arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        if _asked_by_case(sys._getframe(1)):
            add(arguments[0] or ".", "/")
    elif event == "import" and arguments[1]:
        add(arguments[1])
    elif event == "ctypes.dlopen" and os.path.dirname(str(arguments[0])):
        add(arguments[0])


def _asked_by_case(frame: FrameType | None) -> bool:
    """Whether the nearest caller outside the standard library's thin wrappers is the user's code."""
    wrappers = ("os", "glob", "pathlib", "genericpath", os.path.__name__, "collections", "_collections_abc")
    while frame is not None and str(frame.f_globals.get("__name__")).partition(".")[0] in wrappers:
        frame = frame.f_back
    return frame is not None and is_local(frame.f_code.co_filename)


def _watch_stat() -> None:
    """A loader looks for a file before native code reads it, and a script may branch on whether one exists."""

    def stat(path: Any, *arguments: Any, **options: Any) -> Any:
        try:
            result = _stat(path, *arguments, **options)
        except OSError:
            if _asked_by_case(sys._getframe(1)):
                add(path)
            raise
        if result.st_mode & 0o170000 == 0o100000 and options.get("dir_fd") is None:
            add(path)
        return result

    for supporters in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        supporters.add(stat)
    os.stat = stat


def _watch_variables() -> None:
    lookup = type(os.environ).__getitem__

    def get(self: Any, name: Any) -> Any:
        if isinstance(name, str) and _asked_by_case(sys._getframe(1)):
            _record("$" + name)
        return lookup(self, name)

    type(os.environ).__getitem__ = get  # type: ignore[method-assign]


def _compile_local_modules_afresh() -> None:
    """Bytecode is checked by size and whole seconds, so it can be stale; and we leave none in the user's folders."""
    loader: Any = importlib.machinery.SourceFileLoader
    get_code = loader.get_code

    def get_fresh_code(self: Any, name: str) -> Any:
        if not is_local(self.path):
            return get_code(self, name)
        source = self.get_data(self.path)
        add(self.path)
        add_literals(source, self.path)
        return self.source_to_code(source, self.path)

    loader.get_code = get_fresh_code


def _watch_safetensors(module: Any) -> None:
    class SafeOpen:
        def __new__(cls, filename: Any, *arguments: Any, **options: Any) -> Any:
            add(filename)
            return safe_open(filename, *arguments, **options)

    safe_open, module.safe_open = module.safe_open, SafeOpen
