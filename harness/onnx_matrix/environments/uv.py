"""Run uv against the user's index, with a cache of ours."""

import os
import re
import signal
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

from onnx_matrix.records.errors import OnnxMatrixError, SetupError

_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_NO_INDEX")
_UNREACHABLE = re.compile(r"network was disabled|Failed to (fetch|download)|could not be queried|error sending request")
# Ends uv if the controller is killed: the shell waits on a pipe that only the controller holds open.
_TETHER = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'
_running: set[int] = set()


class NoSolutionError(OnnxMatrixError):
    """The index answered, and no set of packages fits."""


def run(*arguments: str | Path, cache: Path) -> str:
    """uv's output. Raises `NoSolutionError` or `SetupError`."""
    command = [find_uv_bin(), *map(str, arguments), "--cache-dir", str(cache), "--color", "never", "--no-progress"]
    tether, held = os.pipe()
    try:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *command],
            stdin=tether,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env=_environment(),
            start_new_session=True,
        )
        _running.add(process.pid)
        try:
            output, errors = process.communicate()
        finally:
            _running.discard(process.pid)
    finally:
        os.close(tether)
        os.close(held)
    if process.returncode == 0:
        return output
    reason = _one_line(errors) or f"uv ended with status {process.returncode}"
    if "No solution found" in reason and not _UNREACHABLE.search(reason):
        raise NoSolutionError(re.sub(r"^.*?No solution found[^:]*:\s*(cause: )?", "", reason))
    remedy = "Free some space, or lower --disk-budget." if "No space left" in reason else "Check the package index."
    raise SetupError(f"uv failed: {reason.rstrip('.')}. {remedy}")


def stop_all() -> None:
    for pid in list(_running):
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _one_line(text: str) -> str:
    text = text[max(text.find("error:"), text.find("×"), 0) :]
    text = re.sub(r"://[^/\s@]+@", "://", text)
    return " ".join(re.sub(r"[×╰├│─▶]|^error:", " ", text).split())[:900]


def _environment() -> dict[str, str]:
    # uv ignores pip's settings, so they are passed on where uv has none of its own.
    variables = dict(os.environ)
    for name in ("UV_LINK_MODE", "UV_NO_CACHE", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_COMPILE_BYTECODE", "PYTHONPATH"):
        variables.pop(name, None)
    if not any(map(variables.get, _INDEX_VARIABLES)) and not _configures_index():
        for pip, own in (("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), ("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL")):
            if variables.get(pip):
                variables[own] = variables[pip]
    links = [link for link in variables.get("PIP_FIND_LINKS", "").split() if "://" in link or Path(link).exists()]
    if links:
        variables.setdefault("UV_FIND_LINKS", ",".join(links))
    return variables


def _configures_index() -> bool:
    for path in _settings_files():
        with suppress(OSError, ValueError, AttributeError):
            settings = tomllib.loads(path.read_text("utf-8-sig"))
            settings = settings.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else settings
            if {"index", "index-url", "no-index"} & {*settings, *settings.get("pip", {})}:
                return True
    return False


def _settings_files() -> Iterator[Path]:
    if os.environ.get("UV_CONFIG_FILE"):
        yield Path(os.environ["UV_CONFIG_FILE"])
    for folder in (Path.cwd(), *Path.cwd().parents):
        yield from (folder / "uv.toml", folder / "pyproject.toml")
    yield Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv", "uv.toml")
    yield Path("/etc/uv/uv.toml")


def find_python(minors: tuple[str, ...], cache: Path) -> tuple[str, str | None]:
    """The first of these Python versions that is on the machine, and its path; else the first one, and None."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv", "versions")
    for minor in minors:
        if minor == f"{sys.version_info.major}.{sys.version_info.minor}":
            return minor, os.path.realpath(sys.executable)
        for path in sorted(pyenv.glob(f"{minor}.*[0-9]/bin/python"), reverse=True):
            return minor, str(path)
        with suppress(SetupError):
            return minor, run("python", "find", minor, "--system", "--no-python-downloads", cache=cache).strip()
    return minors[0], None
