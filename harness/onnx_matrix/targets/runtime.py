"""What a package gives to add a runtime. docs/plugins.md walks through one."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from packaging.version import Version


class Era(Struct, frozen=True):
    """What holds for a library's releases from `since` on."""

    since: str = "0"
    pythons: tuple[str, ...] = ("3.11", "3.12", "3.13", "3.14")
    """In order of preference."""
    companions: tuple[str, ...] = ("numpy",)
    gigabytes: float = 0.2
    """On disk, on Linux x86-64."""
    torchscript: int = 0
    dynamo: int = 0
    """For torch: the newest opset of each exporter."""


class Library(Struct, frozen=True, kw_only=True):
    distributions: tuple[str, ...]
    """The first is the one to install; an existing environment may have any."""
    releases: str
    """Those that are known without asking the index, oldest first, with spaces between them."""
    eras: tuple[Era, ...] = (Era(),)

    @property
    def known(self) -> list[Version]:
        return [Version(release) for release in self.releases.split()]

    def era(self, version: str) -> Era:
        release = Version(Version(version).base_version)
        return next((era for era in reversed(self.eras) if Version(era.since) <= release), self.eras[0])


class Option(Struct, frozen=True):
    """A setting that the adapter takes."""

    values: tuple[str, ...]
    """The first is the default."""
    help: str


class Errors(Struct, frozen=True, kw_only=True):
    """How to read a runtime's errors."""

    lacks_operator: tuple[str, ...] = ()
    """Patterns whose one group holds operators that the runtime doesn't have."""
    names_operator: tuple[str, ...] = ()
    """Patterns whose one group is the operator of the one node that failed."""
    noise: tuple[tuple[str, str], ...] = ()
    """Patterns, each with its replacement, that shorten a message."""
    unwrap: Callable[[str, str], str | None] = lambda text, log: None
    """From an exception's text and the log, the cause, where it needs no exception class before it."""
    logged: Callable[[str], list[str]] = lambda log: []
    """The errors that the runtime logs in place of raising them."""


class Runtime(Library, frozen=True, kw_only=True):
    """A runtime's packages, adapter, options and error patterns."""

    summary: str
    adapter: Path
    """A Python file that runs in the runtime's environment, and is never imported by the controller."""
    options: dict[str, Option] = {}
    errors: Errors = Errors()
    forks: bool = True
    """False if importing the adapter starts a thread, so that a fork of its process would hang."""

    def __post_init__(self) -> None:
        if isinstance(self.distributions, str) or not (self.distributions and self.known and self.eras):
            raise ValueError("a runtime needs a tuple of distributions, a release and an era")
        if not Path(self.adapter).is_file():
            raise ValueError(f"its adapter {Path(self.adapter).name} is missing")
        if not all(option.values for option in self.options.values()):
            raise ValueError("each option needs a value")
        if any(re.compile(each).groups != 1 for each in (*self.errors.lacks_operator, *self.errors.names_operator)):
            raise ValueError("a pattern for operators needs exactly one group")
        for pattern, replacement in self.errors.noise:
            re.sub(pattern, replacement, "")

    @property
    def defaults(self) -> dict[str, str]:
        return {name: option.values[0] for name, option in self.options.items()}
