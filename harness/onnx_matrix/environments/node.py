"""Node from conda-forge and a package from npm, in the `node` folder of an environment."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from onnx_matrix.environments.uv import Runner
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import write_atomically
from onnx_matrix.records.secrets import without_credentials

_FOLDER, _FILES = "node", "node-files.txt"
# uv fetches it when it is needed: at 85 MB, it is too large a dependency for those who never ask for Node.
_RATTLER = "py-rattler==0.30.0"


def solve(runner: Runner, version: str, date: str | None) -> tuple[str, ...]:
    """Node and the libraries that it needs on this machine, each as `name ==version build`."""
    return tuple(sorted(_conda(runner, "", date or "", f"nodejs=={version}").splitlines()))


def versions(pins: Iterable[str]) -> dict[str, str]:
    return {name: version.removeprefix("==") for name, version, _ in map(str.split, pins)}


def install(runner: Runner, pins: Iterable[str], package: str, date: str | None, environment: Path) -> None:
    """The package's own dependencies are those of `date`. None of them runs a script."""
    folder = environment / _FOLDER
    _conda(runner, str(folder), "", *pins)
    before = ["--before", f"{date}T23:59:59Z"] if date else []
    _npm(runner, folder, "install", "--prefix", str(folder), "--ignore-scripts", "--no-audit", *before, package)
    files = (path.relative_to(environment) for path in folder.rglob("*") if path.is_file())
    write_atomically(environment / _FILES, "\n".join(map(str, files)))


def files_in(environment: Path) -> list[str]:
    """Every file that was installed, whether or not it is still there."""
    listed = environment / _FILES
    return [str(environment / line) for line in listed.read_text("utf-8").splitlines()] if listed.exists() else []


def releases(package: str, version: str, environment: Path | None) -> list[str]:
    """The package's finished releases. npm is asked, from `environment` or else from a Node installed to that end."""
    with closing(Runner()) as runner, tempfile.TemporaryDirectory() as scratch:
        folder = (environment or Path(scratch)) / _FOLDER
        if not environment:
            _conda(runner, str(folder), "", f"nodejs=={version}")
        found = json.loads(_npm(runner, folder, "view", package, "versions", "--json"))
    return [each for each in ([found] if isinstance(found, str) else found) if re.fullmatch(r"[\d.]+", each)]


def _conda(runner: Runner, prefix: str, date: str, *specs: str) -> str:
    with tempfile.TemporaryDirectory(dir=os.path.dirname(prefix) or None) as scratch:
        command = ["run", "--no-project", "--isolated", "--python", sys.executable, "--with", _RATTLER]
        script = ["python", "-I", str(Path(__file__).with_name("conda_forge.py")), scratch, prefix, date, *specs]
        try:
            return runner.run(*command, *script, cache=Path(scratch, "uv"))
        except SetupError as error:
            reason = str(error).removeprefix("uv failed: ").removesuffix(" Check the package index.")
            raise SetupError(
                f"cannot get Node from conda-forge: {reason} CONDA_CHANNEL_ALIAS names a mirror of it."
            ) from error


def _npm(runner: Runner, folder: Path, *words: str) -> str:
    node, library = (folder / "node.exe", folder) if os.name == "nt" else (folder / "bin" / "node", folder / "lib")
    with tempfile.TemporaryDirectory() as scratch:
        command = [node, library / "node_modules/npm/bin/npm-cli.js", *words, "--cache", scratch]
        try:
            status, output, errors = runner.call([*command, "--no-update-notifier"], scratch, dict(os.environ))
        except OSError as error:
            raise SetupError(f"cannot start {node}: {error.strerror}") from error
    if status:
        reason = " ".join(re.findall(r"^npm error (?!A complete log)(.*)", errors, re.MULTILINE)) or errors
        raise SetupError(f"npm failed: {without_credentials(' '.join(reason.split()))[:600]} Check npm's registry.")
    return output
