"""Build a case's C++ or CUDA extension once for each environment, safely and off the clock."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
from typing import Any, Callable

from . import reads
from .confinement import Refusal, finish, off_the_clock, report
from .imports import after_import

_SOURCES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp")


def manage(folder: str) -> None:
    """Send what `torch.utils.cpp_extension` builds to `folder`."""

    def wrap(module: Any) -> None:
        module.load = _managed(module.load, folder)
        module.load_inline = _managed(module.load_inline, folder)

    after_import("torch.utils.cpp_extension", wrap)


def _managed(load: Callable[..., Any], root: str) -> Callable[..., Any]:
    @functools.wraps(load)
    def managed(name: str, *arguments: Any, **options: Any) -> Any:
        compiler = os.environ.get("CXX", "c++")
        if not shutil.which(compiler.split()[0]):
            report(stage="environment")
            finish(Refusal(f"the case builds an extension, and there is no C++ compiler ({compiler}): install g++"))
        sources = options.get("sources", arguments[0] if arguments else [])
        for source in [sources] if isinstance(sources, (str, os.PathLike)) else sources:
            if str(source).endswith(_SOURCES) and os.path.isfile(source):
                parent = os.path.dirname(os.path.abspath(source))
                reads.add_named((file for file in os.listdir(parent) if file.endswith(_SOURCES)), parent)
        # Two cases may give one name to different extensions.
        folder = os.path.join(root, hashlib.sha256(repr((name, arguments, options)).encode()).hexdigest()[:16])
        os.makedirs(folder, exist_ok=True)
        os.environ["TORCH_EXTENSIONS_DIR"] = folder
        with off_the_clock(), open(os.path.join(folder, "guard"), "w") as guard:
            fcntl.flock(guard, fcntl.LOCK_EX)
            # torch's own lock is a file that a killed build leaves behind, and it would wait for that forever.
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(folder, name, "lock"))
            return load(name, *arguments, **options)

    return managed
