"""The programs that are started: uv, and a user's Python. Shell scripts stand in for them."""

import os
from pathlib import Path

import pytest

from onnx_matrix import SetupError, UsageError
from onnx_matrix.environments import existing, uv


def program(project, body, name="program"):
    path = project.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def run_uv(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(uv, "_settings_files", lambda: [Path("uv.toml")])
    monkeypatch.setattr(uv, "find_uv_bin", lambda: str(project.folder / "program"))

    def run(body):
        program(project, body)
        return uv.run("pip", cache=Path("own-cache")).strip()

    return run


def test_pips_index_is_used_unless_uv_has_its_own(run_uv, project, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "file:///pip")
    assert run_uv('echo "$UV_DEFAULT_INDEX" "$2" "$3"') == "file:///pip --cache-dir own-cache"
    project.write("uv.toml", 'index-url = "file:///uv"')
    assert run_uv('echo "$UV_DEFAULT_INDEX"') == ""


@pytest.mark.parametrize(
    ("errors", "kind", "said"),
    [
        ("× No solution found when resolving:\n ╰─▶ Because timm is absent", uv.NoSolutionError, "^Because timm"),
        ("× No solution found: the network was disabled", SetupError, "Check the package index"),
        ("error: Failed to fetch: scheme://me:secret@index/a", SetupError, "fetch: scheme://index/a"),
        ("error: No space left on device", SetupError, "Free some space"),
        ("", SetupError, "status 2"),
    ],
)
def test_an_unreachable_index_is_not_taken_for_a_misfit(run_uv, errors, kind, said):
    with pytest.raises(kind, match=said):
        run_uv(f"echo '{errors}' >&2; exit 2")


def test_an_environment_is_described_from_its_folder(project):
    answer = '["3.11.2", [["Torch", "2.1.0+cpu"], ["opencv_python", "4.8.1.78"]], "files"]'
    python = program(project, f"echo a banner; echo '{answer}'", "env/bin/python")
    found = existing.find("env")
    assert found.python == str(python)
    assert [found.version_of(name) for name in ("torch", "opencv", "tvm")] == ["2.1.0", "4.8.1.78", None]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("exit 1", "does not run as Python"),
        ("true", "does not run as Python"),
        ("echo 5", "does not run as Python"),
        ("""echo '["3.8.1", [], ""]'""", r"is Python 3\.8\.1"),
    ],
)
def test_a_program_that_is_no_usable_python_is_refused(project, body, said):
    with pytest.raises(UsageError, match=said):
        existing.find(program(project, body))
