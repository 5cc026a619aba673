"""The libraries and releases that are known without asking anyone: `releases.toml`, typed."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct
from packaging.version import Version

from onnx_matrix.records.cell import Exporter

TORCH = "torch"
OLDEST_OPSET = 7
Opsets = dict[Exporter, tuple[int, ...]]


class Era(Struct, frozen=True):
    since: str
    pythons: tuple[str, ...]
    companions: tuple[str, ...]
    gigabytes: float
    torchscript: int = 0
    dynamo: int = 0


class Library(Struct, frozen=True):
    distributions: tuple[str, ...]
    """The first is the one to install; an existing environment may have any."""
    releases: str
    eras: tuple[Era, ...]

    @property
    def known(self) -> list[Version]:
        return [Version(release) for release in self.releases.split()]

    def era(self, version: str) -> Era:
        release = Version(Version(version).base_version)
        return next((era for era in reversed(self.eras) if Version(era.since) <= release), self.eras[0])


class Catalogue(Struct, frozen=True):
    companions_date: str
    libraries: dict[str, Library]

    @property
    def runtimes(self) -> list[str]:
        return [name for name in self.libraries if name != TORCH]


@cache
def catalogue() -> Catalogue:
    return msgspec.toml.decode(Path(__file__).with_name("releases.toml").read_bytes(), type=Catalogue)


def known_opsets(torch: str) -> Opsets | None:
    """The opsets of each exporter that a torch release has, or None for a newer release, which must be asked."""
    library = catalogue().libraries[TORCH]
    if Version(torch).release[:2] > library.known[-1].release[:2]:
        return None
    era = library.era(torch)
    newest = {Exporter.TORCHSCRIPT: era.torchscript, Exporter.DYNAMO: era.dynamo}
    return {exporter: tuple(range(OLDEST_OPSET, last + 1)) for exporter, last in newest.items() if last}
