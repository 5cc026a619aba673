"""A run inside someone's repository, whose settings for uv are not ours."""

import subprocess

import pytest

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
