"""A run inside someone's repository, whose settings for uv are not ours."""

import subprocess

import pytest

from mock_index import serving
from project import ORT

pytestmark = pytest.mark.real
SETTINGS = """
[tool.uv]
override-dependencies = ["onnxruntime==1.20.1"]
required-version = "==0.0.1"
pip = {output-file = "requirements.txt", generate-hashes = true}
"""


def test_a_run_tests_the_asked_version_and_changes_no_file_but_its_own(project, tmp_path_factory):
    project.write("pyproject.toml", SETTINGS)
    project.write("requirements.txt", "theirs==1.0\n")
    project.model("relu", "g (float[2] x) => (float[2] y) { y = Relu(x) }")
    for words in ("init -q", "add ."):
        subprocess.run(["git", *words.split()], check=True)
    outcome = project.run("relu.onnx", "--runtime", ORT, ONNX_MATRIX_HOME=str(tmp_path_factory.mktemp("store")))
    assert outcome.verdict() == "pass"
    assert [each.packages["onnxruntime"] for each in outcome.run.environments.values()] == ["1.32.0"]
    changed = subprocess.check_output(["git", "ls-files", "--modified", "--others", "--directory"], text=True)
    assert changed.split() == [".runs/"]


def test_a_release_with_no_wheel_for_this_machine_is_left_out(project, monkeypatch):
    project.own_store()
    project.model("relu", "g (float[2] x) => (float[2] y) { y = Relu(x) }")
    assert project.run("relu.onnx", "--runtime", ORT).code == 0
    with serving(project.folder / "indexes", monkeypatch) as indexes:
        indexes.add("main", "numpy", "2.0.0")
        indexes.add("main", "openvino", "2026.5.1", tag="py3-none-linux_s390x")
        made, alone = (project.run("relu.onnx", "--runtime", f"{more}openvino==2026.5.1") for more in (f"{ORT},", ""))
    assert (made.code, made.verdict(), alone.code) == (0, "pass", 2)
    assert "openvino 2026.5.1 has no wheel for Python" in made.text
    assert "openvino 2026.5.1 has no wheel for Python" in alone.err
