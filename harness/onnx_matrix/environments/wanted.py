"""What a spec asks of uv, with a variable in place of each credential, and whether a lock gives it."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from onnx_matrix.environments.indexes import index_tables
from onnx_matrix.environments.spec import Origins, Spec, applies
from onnx_matrix.records.files import digest
from onnx_matrix.records.run import Environment
from onnx_matrix.records.secrets import HIDDEN, without_credentials
from onnx_matrix.targets.catalogue import catalogue

LOCAL = "local"
"""The version of a package that comes from an address."""
_EXPORTERS = ("onnxscript", "protobuf")


class Wanted:
    """With `loose`, the bounds on the exporter's companions give way to the spec's extras."""

    def __init__(self, spec: Spec, python: str, loose: bool = False) -> None:
        library, origins = catalogue().libraries[spec.library], spec.origins or Origins()
        companions = [Requirement(text) for text in library.era(spec.version).companions]
        texts = [each.name if loose and each.name in _EXPORTERS else str(each) for each in companions]
        asked = map(Requirement, (f"{library.distributions[0]}=={spec.version}", *texts, *spec.extras))
        sources = {each.package: each for each in reversed(origins.sources) if applies(each.marker, python)}
        self.indexes = origins.indexes
        self.variables: dict[str, str] = {}
        self.requirements = [each for each in asked if applies(each.marker, python)]
        self._pinned = {name: source.index for name, source in sources.items() if source.index}
        for each in self.requirements:
            source = sources.get(canonicalize_name(each.name))
            if url := each.url or (source and source.url):
                each.url, each.specifier = self._veiled(url), Requirement(each.name).specifier

    def _veiled(self, url: str) -> str:
        """The variables are named after the rest of the address, so a lock outlives a token."""
        pieces = without_credentials(url).split(HIDDEN)
        found = re.fullmatch("(.*)".join(map(re.escape, pieces)), url)
        assert found
        veiled = pieces[0]
        for number, credential in enumerate(found.groups(), 1):
            name = f"CREDENTIAL_{digest(pieces, number)[:8].upper()}"
            self.variables[name] = re.sub(r"\$\{(\w+)\}", lambda each: os.environ.get(each[1], each[0]), credential)
            veiled += f"${{{name}}}{pieces[number]}"
        return veiled

    def files(self, lines: Iterable[str], folder: Path) -> list[Path]:
        """Files that give uv these requirements. Only a project can tie a package to an index."""
        lines = list(lines)
        tied = [line for line in lines if name_of(line) in self._pinned and " @ " not in line]
        plain, project = folder / "wanted.in", folder / "pyproject.toml"
        plain.write_text("\n".join(line for line in lines if line not in tied), "utf-8")
        if not tied:
            return [plain]
        sources = "".join(f"{name} = {{index = {json.dumps(index)}}}\n" for name, index in self._pinned.items())
        indexes = index_tables(
            "tool.uv.index", (each for each in self.indexes if each.name in self._pinned.values()), {}
        )
        head = f'[project]\nname = "onnx-matrix-wanted"\nversion = "0"\ndependencies = {json.dumps(tied)}\n'
        project.write_text(f"{head}[tool.uv.workspace]\n[tool.uv.sources]\n{sources}{indexes}", "utf-8")
        return [plain, project]


def name_of(line: str) -> str | None:
    with suppress(InvalidRequirement):
        return canonicalize_name(Requirement(line).name)
    return None


def unmet(requirements: Iterable[Requirement], record: Environment) -> list[str]:
    """The names of those that the record's packages don't satisfy. An address may hold any version."""
    return [each.name for each in requirements if applies(each.marker, record.python) and not _is_met(each, record)]


def _is_met(requirement: Requirement, record: Environment) -> bool:
    name = canonicalize_name(requirement.name)
    version = record.packages.get(name)
    if version == LOCAL:
        return bool(requirement.url) or name not in catalogue().libraries[record.library].distributions
    with suppress(InvalidVersion):
        return version is not None and not requirement.url and requirement.specifier.contains(version, prereleases=True)
    return False
