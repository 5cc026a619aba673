"""examples/plugin, installed beside a wheel of ours, with the real IREE."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from onnx_matrix.environments import uv
from onnx_matrix.environments.store import Store
from project import ROOT, script

pytestmark = pytest.mark.real

IREE = ("--runtime", "iree==3.14.0")
ANTIALIAS = ("bilinear_antialias", "--torch", "2.16.0", "--exporter", "dynamo", "--opset", "18", *IREE)


@pytest.fixture(scope="module")
def user(shared_project):
    site, cache = shared_project.folder / "site", shared_project.folder / "uv"
    packages = (ROOT, ROOT / "examples" / "plugin")
    uv.run("pip", "install", "--no-deps", "--python", sys.executable, "--target", site, *packages, cache=cache)
    shared_project.variables["PYTHONPATH"] = str(site)
    return shared_project


def test_it_is_listed_with_its_option(user):
    told = user.command("runtimes")
    assert "added by onnx-matrix-iree 0.1.0 optimization = O0 | O1 | O2 | O3" in told.text
    assert told.err == ""


@pytest.mark.parametrize("launcher", ["fork", "spawn"])
def test_it_runs_and_is_reported(user, launcher):
    x = np.array([1, -2 - 1e-12])
    graph = "g (double[2] x) => (double[2] y, bool[2] z) { y = Add(x, x) z = Less(x, y) }"
    user.model("right", graph, inputs=[x], outputs=[2 * x, x > 0])
    user.model("wrong", graph, inputs=[x], outputs=[3 * x, x > 0])
    user.model("unknown", "g (float[2] x) => (float[2] y) { y = Unknown(x) }")
    made = user.run("right", "wrong", "unknown.onnx", *IREE, "--launcher", launcher, "--no-cache")
    assert (made.verdict("right"), made.verdict("wrong")) == ("pass", "fail compare values")
    assert made.verdict("unknown") == "fail load exception"
    page = (made.folder / "index.html").read_text()
    assert ("iree" in page, "No Op registered for Unknown" in page) == (True, True)


def test_its_errors_lead_to_a_line(user):
    told = user.command("explain", *ANTIALIAS).text
    assert "fail at load (exception): failed to legalize operation onnx.Resize Stages" in told
    assert "the runtime's fault" in told
    assert "Resize at cases/resizing/bilinear_antialias.py:13" in told


def test_reduce_writes_a_script_that_fails_by_itself(user):
    assert "repro.py fails by itself" in user.command("reduce", *ANTIALIAS, "--out", "bug").out
    assert [node.op_type for node in onnx.load(user.folder / "bug" / "model.onnx").graph.node] == ["Resize"]
    assert "iree-base-runtime==3.14.0" in (user.folder / "bug" / "requirements.txt").read_text()
    python = next(Store().folder("iree-3.14.0").glob("*/bin/python"))
    ended = subprocess.run([python, "bug/repro.py"], cwd=user.folder, capture_output=True, text=True)
    assert (ended.returncode, "failed to legalize" in ended.stderr) == (1, True)


def test_fix_finds_a_remedy(user):
    call = "(torch.randn(2, 3),), 'm.onnx', input_names=['x'], dynamic_axes={'x': {0: 'batch'}}"
    user.write("export.py", script("x / len(x)", call=call))
    assert "1. use static shapes" in user.command("fix", "export.py", "--torch", "2.0.1", "--opset", "17", *IREE).text
