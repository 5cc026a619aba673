"""examples/plugin, installed beside a wheel of ours, with the real IREE."""

import base64
import re
import subprocess
import sys
import zlib

import numpy as np
import onnx
import pytest

from onnx_matrix.environments import uv
from onnx_matrix.environments.store import Store
from project import ROOT

pytestmark = pytest.mark.real

IREE = ("--runtime", "iree==3.14.0")


@pytest.fixture(scope="module")
def user(shared_project):
    site, cache = shared_project.folder / "site", shared_project.folder / "uv"
    packages = (ROOT, ROOT / "examples" / "plugin")
    uv.run("pip", "install", "--no-deps", "--python", sys.executable, "--target", site, *packages, cache=cache)
    shared_project.variables["PYTHONPATH"] = str(site)
    return shared_project


@pytest.fixture(scope="module")
def antialias(user):
    """A Resize that IREE can't convert, with its stack where an exporter puts it."""
    nodes = 'r = Relu(x) s = Constant<value = int64[4] {1, 1, 2, 2}>() y = Resize<mode="linear", antialias=1>(r, , , s)'
    path = user.model("antialias", f"g (float[1,1,4,4] x) => (float[1,1,2,2] y) {{ {nodes} }}")
    model = onnx.load(path)
    stack = f'File "{user.folder / "net.py"}", line 13, in forward'
    model.graph.node[2].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=stack)
    onnx.save(model, path)
    return path.name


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
    blocks = re.findall(r"(?<![\w+/])eJ[\w+/]{40,}=*", (made.folder / "index.html").read_text("utf-8"))
    shown = b"".join(zlib.decompress(base64.b64decode(block)) for block in blocks)
    assert b'"iree"' in shown
    assert b"No Op registered for Unknown" in shown


@pytest.mark.slow
def test_its_errors_lead_to_a_line(user, antialias):
    told = user.command("explain", antialias, *IREE).text
    assert "fail at load (exception): failed to legalize operation onnx.Resize Stages" in told
    assert "the runtime's fault" in told
    assert "Resize at net.py:13" in told


@pytest.mark.slow
def test_reduce_writes_a_script_that_fails_by_itself(user, antialias):
    assert "repro.py fails by itself" in user.command("reduce", antialias, *IREE, "--out", "bug").out
    left = onnx.load(user.folder / "bug" / "model.onnx").graph.node
    assert [node.op_type for node in left] == ["Constant", "Resize"]
    assert "iree-base-runtime==3.14.0" in (user.folder / "bug" / "requirements.txt").read_text()
    python = next(Store().folder("iree-3.14.0").glob("*/bin/python"))
    ended = subprocess.run([python, "bug/repro.py"], cwd=user.folder, capture_output=True, text=True)
    assert (ended.returncode, "failed to legalize" in ended.stderr) == (1, True)


@pytest.mark.slow
def test_fix_saves_a_file_that_works(user):
    function = '<domain: "own", opset_import: ["": 18]> Twice (a) => (b) { b = Add(a, a) }'
    text = '<ir_version: 8, opset_import: ["": 18, "own": 1]> g (float[2] x) => (float[2] y) { y = own.Twice(x) }'
    user.write("function.onnx", onnx.parser.parse_model(f"{text} {function}").SerializeToString())
    assert "1. inline the functions" in user.command("fix", "function.onnx", *IREE, "--out", "fixed").text
    assert user.run("fixed/model.onnx", *IREE).verdict() == "pass"
