"""What is in an environment's folder."""

import csv
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

_PT_GNU_STACK, _EXECUTABLE = 0x6474E551, 1


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def packages_in(folder: Path) -> list[Path]:
    return list(folder.glob("Lib/site-packages" if os.name == "nt" else "lib/python*/site-packages"))


def _distributions(folder: Path) -> list[Path]:
    return [path for packages in packages_in(folder) for path in packages.glob("*.dist-info")]


def versions_in(folder: Path) -> list[tuple[str, str]]:
    """Each distribution's name, as its folder spells it, and its version."""
    return [path.stem.rpartition("-")[::2] for path in _distributions(folder)]


def needs_in(folder: Path) -> Iterator[Requirement]:
    """What the installed distributions say they require."""
    for text in (text for path in _distributions(folder) for text in Distribution.at(path).requires or ()):
        with suppress(InvalidRequirement):
            yield Requirement(text)


def files_in(folder: Path) -> Iterator[str]:
    """Every file that was installed, whether or not it is still there."""
    for path in _distributions(folder):
        rows = csv.reader((Distribution.at(path).read_text("RECORD") or "").splitlines())
        yield from (os.path.join(path.parent, row[0]) for row in rows if row)


def clear_executable_stacks(folder: Path) -> None:
    """Some old wheels ask for an executable stack that they don't use, and glibc 2.41 refuses to load them.

    The flag is cleared in place: a file's other links are in the same release of the store, and need the same.
    """
    for name in (name for name in files_in(folder) if ".so" in os.path.basename(name)):
        with suppress(OSError, struct.error), open(name, "r+b") as file:
            magic, start, size, count = struct.unpack("<6s26xQ14xHH", file.read(58))
            for place in range(start, start + size * count, size or 1) if magic == b"\x7fELF\2\1" else ():
                file.seek(place)
                kind, flags = struct.unpack("<II", file.read(8))
                if kind == _PT_GNU_STACK and flags & _EXECUTABLE:
                    file.seek(place)
                    file.write(struct.pack("<II", kind, flags & ~_EXECUTABLE))
