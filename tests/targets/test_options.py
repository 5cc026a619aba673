"""Runtime options: their notation, their columns, and what each does in the real runtime."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from builders import ORT_PLAIN, cell, run_of
from onnx_matrix.api.running import plan
from onnx_matrix.baseline.compare import compare
from onnx_matrix.baseline.expected import accept, from_run
from onnx_matrix.environments.store import Store
from onnx_matrix.planning import notation
from onnx_matrix.records.errors import UsageError
from onnx_matrix.records.merge import merge
from onnx_matrix.targets import options
from onnx_matrix.targets.catalogue import catalogue
from project import OPENCV4, OPENCV5, ORT, TVM

RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
# onnxruntime's optimiser makes this graph invalid: https://github.com/microsoft/onnxruntime/issues/32416
TIMES_ONE = """g (float[2] x) => (float[2] y) <float p = {1}, float q = {1}> {
    c = Cast<to=1>(x)
    r = Div(p, q)
    y = Mul(c, r)
}"""
PLAIN = "==".join(ORT_PLAIN)


def test_equal_settings_have_one_name():
    listed = "OpenCV[ winograd = off, fusion=off ]==4.14, onnxruntime[optimization=all],tvm[]"
    expected = (("opencv[fusion=off,winograd=off]", "4.14"), ("onnxruntime", None), ("tvm", None))
    assert notation.runtimes(listed) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onnxruntime[speed=high]", "no option 'speed': choose from optimization, provider"),
        ("onnxruntime[optimization=off]", "one of all, extended, basic, none"),
        ("onnxruntime[optimization]", "write optimization="),
        ("onnxruntime[optimization=none,optimization=basic]", "two values"),
        ("openvino[device=gpu]", "it has none"),
        ("onnxruntime[optimization=none", "OPTION=VALUE"),
        ("onnxruntime==1.32.0[optimization=none]", "OPTION=VALUE"),
        ("opencv[engine=classic]==5.1.0.95", r"has no engine=classic, which needs opencv==5\.0"),
        ("opencv[winograd=off]==4.6.0.66", "has no winograd=off"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(text, message):
    with pytest.raises(UsageError, match=message):
        plan("custom_relu", runtime=text)


def test_a_family_of_cases_has_a_cell_for_each_setting():
    jobs = plan("custom_relu", torch="2.16.0", exporter="dynamo", opset=18, runtime=[ORT, PLAIN]).jobs
    assert len(jobs) > 1
    assert {tuple(key.runtime for key in job.cell_keys()) for job in jobs} == {("onnxruntime", ORT_PLAIN[0])}


def test_alternatives_are_what_the_release_has_on_any_machine():
    assert options.alternatives("opencv", "4.6.0.66", "") == ["fusion=off"]
    assert options.alternatives("onnxruntime", "1.32.0", "optimization=basic") == [
        "",
        "optimization=extended",
        "optimization=none",
    ]


def test_a_column_with_options_is_never_taken_for_the_default_one():
    usual, plain = run_of(cell(verdict="fail load exception")), run_of(cell(runtime=ORT_PLAIN))
    assert [change.kind for change in compare(from_run(usual), plain).changes] == ["new"]
    assert merge([usual, plain]).cells == (*usual.cells, *plain.cells)
    both = accept(plain, from_run(usual))
    later = run_of(cell(runtime=(ORT_PLAIN[0], "1.33.0")))
    assert [(compare(both, run).compared, compare(both, run).changes) for run in (usual, plain, later)] == [(1, ())] * 3


@pytest.mark.real
def test_each_setting_is_a_column_in_one_environment(project):
    project.model("model", TIMES_ONE, inputs=[np.float32([1, 2])], outputs=[np.float32([1, 2])])
    made = project.run("model", "--runtime", f"{PLAIN},{ORT}")
    assert [(each.runtime_options, each.status) for each in made.cells()] == [
        ("", "fail"),
        ("optimization=none", "pass"),
    ]
    assert len(made.run.environments) == 1
    assert project.command("accept", made.folder, "--baseline", "baseline.toml").code == 0
    words = [f"--onnx-matrix-runtime={PLAIN},{ORT}", "--onnx-matrix-baseline=baseline.toml", "-k", "optimization.none"]
    ended = subprocess.run([sys.executable, "-m", "pytest", "--onnx-matrix", "model", *words], capture_output=True)
    assert b"1 passed, 1 deselected" in ended.stdout


@pytest.mark.real
def test_what_the_machine_lacks_is_an_error_and_what_the_runtime_breaks_is_a_failure(project):
    project.model("model", RELU)
    asked = {
        "provider=cuda": ORT,
        "engine=ort": OPENCV5,
        "target=cuda": TVM,
        "fusion=off": OPENCV5,
        "engine=new": OPENCV5,
        "target=native": TVM,
    }
    made = project.run("model.onnx", "--runtime", ",".join(asked[each].replace("==", f"[{each}]==") for each in asked))
    assert [made.cell(runtime_options=each).status for each in asked] == ["error"] * 3 + ["fail", "pass", "pass"]
    assert "has no CUDAExecutionProvider" in made.cell(runtime_options="provider=cuda").message


@pytest.mark.real
def test_a_provider_that_leaves_a_node_to_the_cpu_fails(project):
    """The Azure provider is in the usual wheel, and takes none of ONNX's own operators."""
    project.model("model", RELU)
    probe = "adapter['_session']('model.onnx', adapter['onnxruntime'].SessionOptions(), 'AzureExecutionProvider')"
    with pytest.raises(subprocess.CalledProcessError) as caught:
        by_option(project, ORT, "optimization", probe)
    assert b"fallback to CPU EP has been explicitly disabled" in caught.value.stderr


@pytest.mark.real
def test_tvm_with_static_shapes_compiles_for_each_input_set(project):
    project.model("model", "g (float[n] x) => (float[m] y) { y = Relu(x) }")
    probe = "[run({'x': numpy.ones(n, 'f')})[0].size for n in (2, 3, 2)], cached(run).cache_info().misses"
    probe = f"(lambda cached: ({probe}))(lambda run: inspect.getclosurevars(run).nonlocals['compiled'])"
    assert by_option(project, TVM, "shapes", probe) == {"dynamic": [[2, 3, 2], 1], "static": [[2, 3, 2], 2]}


def by_option(project, release, option, probe):
    """What `probe`, an expression, gives for each value of the option, when the adapter has loaded model.onnx."""
    name, version = release.split("==")
    runtime = catalogue().runtime(name)
    assert project.run("model.onnx", "--runtime", release, "--no-cache").verdict() == "pass"
    code = f"""
import inspect, json, runpy, types, numpy
adapter, found = runpy.run_path({str(runtime.adapter)!r}), {{}}
for value in {runtime.options[option].values}:
    options = {runtime.defaults} | {{{option!r}: value}}
    run = adapter["load"](types.SimpleNamespace(path="model.onnx", outputs=["y"], options=options, registered=None))
    found[value] = {probe}
print(json.dumps(found))
"""
    python = next(Store().folder(f"{name}-{version}").glob("*/bin/python"))
    return json.loads(subprocess.run([python, "-c", code], cwd=project.folder, capture_output=True, check=True).stdout)


@pytest.mark.real
def test_onnxruntime_optimises_as_far_as_it_is_told(project):
    project.model("model", RELU)
    level = "inspect.getclosurevars(run).nonlocals['session'].get_session_options().graph_optimization_level.name"
    assert by_option(project, ORT, "optimization", level) == {
        "all": "ORT_ENABLE_ALL",
        "extended": "ORT_ENABLE_EXTENDED",
        "basic": "ORT_ENABLE_BASIC",
        "none": "ORT_DISABLE_ALL",
    }


@pytest.mark.real
@pytest.mark.parametrize(("release", "has_winograd"), [(OPENCV4, True), (OPENCV5, False)])
def test_opencv_uses_winograd_only_when_it_may(project, release, has_winograd):
    """Sums of small integers are exact in float32, except through Winograd's transforms."""
    chance, shape = np.random.default_rng(0), "float[1,32,32,32]"
    node = "Conv<kernel_shape=[3,3], pads=[1,1,1,1]>(x, w)"
    path = project.model("model", f"g ({shape} x) => ({shape} y) {{ y = {node} }}")
    model = onnx.load(path)
    model.graph.initializer.append(numpy_helper.from_array(chance.integers(-3, 4, (32, 32, 3, 3)).astype("f"), "w"))
    onnx.save(model, path)
    np.save("x.npy", chance.integers(-3, 4, (1, 32, 32, 32)).astype("f"))
    inexact = "bool((run({'x': numpy.load('x.npy')})[0] % 1).any())"
    assert by_option(project, release, "winograd", inexact) == {"on": has_winograd, "off": False}
