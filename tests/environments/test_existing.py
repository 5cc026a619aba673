"""A user's Python. Shell scripts stand in for it."""

import pytest

from onnx_matrix import UsageError
from onnx_matrix.environments import existing


def program(project, body, name="program"):
    path = project.write(name, f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_an_environment_is_described_from_its_folder(project):
    answer = '["3.11.2", [["Torch", "2.1.0+cpu"], ["opencv_python", "4.8.1.78"]], "files"]'
    python = program(project, f"echo a banner; echo '{answer}'", "env/bin/python")
    found = existing.find("env")
    assert found.python == str(python)
    assert [found.version_of(name) for name in ("torch", "opencv", "tvm")] == ["2.1.0", "4.8.1.78", None]


def test_an_old_python_gives_its_torch_and_no_runtime(project):
    found = existing.find(program(project, """echo '["3.7.16", [["torch", "1.2.0"], ["onnxruntime", "1.7.0"]], ""]'"""))
    assert [found.version_of(name) for name in ("torch", "onnxruntime")] == ["1.2.0", None]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("exit 1", "does not run as Python"),
        ("true", "does not run as Python"),
        ("echo 5", "does not run as Python"),
        ("""echo '["3.6.1", [], ""]'""", r"is Python 3\.6\.1"),
    ],
)
def test_a_program_that_is_no_usable_python_is_refused(project, body, said):
    with pytest.raises(UsageError, match=said):
        existing.find(program(project, body))
