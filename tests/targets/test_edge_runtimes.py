"""onnxruntime-web and tract, for real."""

import os
import signal
import sys
from contextlib import suppress

import numpy as np
import onnx
import psutil
import pytest
from onnx import numpy_helper

from onnx_matrix.environments import versions
from onnx_matrix.targets.catalogue import catalogue
from project import ORT, eventually

pytestmark = pytest.mark.real
WEB, TRACT = "onnxruntime-web==1.31.1", "tract==0.23.9"
TYPES = {"float16": "f2", "double": "f8", "int64": "i8", "uint8": "u1", "bool": "?"}
ENDLESS = """g (float[1] x) => (float[1] y) <bool on = {1}> {
    y = Loop("", on, x) <body = body (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
        d = Identity(c)
        w = Neg(v)
    }>
}"""


def test_every_kind_of_tensor_comes_back_as_it_went(project):
    values = [np.array([2**53 + 1 if kind == "i8" else 3, 0, 1]).astype(kind) for kind in TYPES.values()]
    values += [np.float32(7), np.zeros((0, 2), "f")]
    kinds = [*(f"{name}[3]" for name in TYPES), "float", "float[0,2]"]
    inputs, outputs = (", ".join(f"{kind} {side}{i}" for i, kind in enumerate(kinds)) for side in "xy")
    nodes = "\n".join(f"y{i} = Identity(x{i})" for i in range(len(kinds)))
    project.model("kinds", f"g ({inputs}) => ({outputs}) {{ {nodes} }}", inputs=values, outputs=values)
    words = np.array(["modèle", "a\nb"], object)
    project.model("texts", "g (string[2] x) => (string[2] y) { y = Identity(x) }", inputs=[words], outputs=[words])
    made = project.run("kinds", "texts", "--runtime", f"{WEB},{TRACT}")
    assert [each.status for each in made.cells()] == ["pass", "pass", "pass", "fail"], made.out
    packages = made.run.environments[made.cells()[0].environment].packages
    assert packages["nodejs"] == catalogue().runtime("onnxruntime-web").node


def test_external_weights_are_found_whatever_their_name(project):
    path = project.model("model", "g (float[2,40] x) => (float[2,40] y) { y = MatMul(x, w) }")
    model = onnx.load(path)
    model.graph.initializer.append(numpy_helper.from_array(np.eye(40, dtype="f")[::-1] * 3, "w"))
    onnx.save(model, path, save_as_external_data=True, location="poids " + "é" * 70)
    made = project.run("model.onnx", "--runtime", f"{WEB},{TRACT}")
    assert [each.status for each in made.cells()] == ["pass", "pass"], made.out


def test_a_refusal_names_its_operator(project):
    project.model("erf", "g (double[2] x) => (double[2] y) { y = Erf(x) }")
    project.model("det", "g (float[2,2] x) => (float y) { y = Det(x) }")
    made = project.run("erf.onnx", "det.onnx", "--runtime", f"{WEB},{TRACT}")
    assert made.cell("erf", runtime="onnxruntime-web").message.startswith("Could not find an implementation for Erf")
    assert (made.verdict("det", runtime="tract"), made.verdict("det", runtime="onnxruntime-web")) == (
        "fail load exception",
        "pass",
    )
    assert made.cell("det", runtime="tract").message == "the operator Det is not implemented"


def test_tract_takes_with_static_shapes_what_it_refuses_with_symbols(project):
    text = """g (float[n,1,2,2] x) => (float[n,1,4,4] y) <int64[1] a = {0}, int64[1] b = {2}, int64[2] c = {4, 4}> {
        shape = Shape(x)
        kept = Slice(shape, a, b)
        sizes = Concat<axis=0>(kept, c)
        y = Resize<mode="linear">(x, "", "", sizes)
    }"""
    project.model("model", text, inputs=[np.ones((3, 1, 2, 2), "f")], outputs=[np.ones((3, 1, 4, 4), "f")])
    made = project.run("model", "--runtime", f"{TRACT},tract[shapes=static]==0.23.9")
    assert [each.status for each in made.cells()] == ["fail", "pass"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.slow
def test_a_crash_of_node_is_a_crash_of_the_cell(project):
    project.model("endless", ENDLESS, inputs=[np.float32([1])], outputs=[np.float32([1])])
    with project.start("run", "endless", "--runtime", WEB, "--out", "run", "--no-cache", "--timeout", "60") as process:

        def busy():
            with suppress(psutil.Error):
                ours = psutil.Process(process.pid).children(recursive=True)
                return [each for each in ours if "-e" in each.cmdline() and each.cpu_times().user > 1.5]

        eventually(lambda: process.poll() is not None or busy())
        assert process.poll() is None, process.communicate()
        os.kill(busy()[0].pid, signal.SIGSEGV)
        assert "SIGSEGV at run" in process.communicate()[0]


@pytest.mark.slow
def test_npm_is_asked_for_the_newest_release(project):
    project.model("model", "g (float[2] x) => (float[2] y) { y = Relu(x) }")
    assert project.run("model.onnx", "--runtime", f"{WEB},{ORT}").code == 0
    assert versions.between("onnxruntime-web", "1.31.1", versions.resolve("onnxruntime-web", "latest"))[0] == "1.31.1"
    assert versions._ask("onnxruntime-web", "==1.20.*") == "1.20.1"
