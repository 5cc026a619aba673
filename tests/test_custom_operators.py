"""The bundled custom operators, in real torch releases and runtimes."""

import shutil

import pytest

import onnx_matrix
from onnx_matrix.planning.cases import corpus

pytestmark = pytest.mark.real

ORT, OPENCV4, OPENCV5, TVM = RUNTIMES = (
    "onnxruntime==1.32.0",
    "opencv==4.14.0.94",
    "opencv==5.1.0.95",
    "tvm==0.27.0.post1",
)
OLD, NEW, DYNAMO = ("2.0.1", "torchscript"), ("2.16.0", "torchscript"), ("2.16.0", "dynamo")
FILE = (None, None)
PASS, LOAD = ("pass", None), ("fail", "load")
CUDA = "cuda_custom_operator"
ABSENT = "the custom node is absent from the graph"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cases = [
        "custom_relu_own_domain",
        "custom_relu_with_kernels",
        "custom_relu_onnx_function",
        "custom_relu_translation_table",
        "custom_two_inputs_attribute",
        "custom_two_inputs_one_output",
        "custom_node",
        "custom_node_with_kernels",
        CUDA,
    ]
    out = tmp_path_factory.mktemp("run")
    return onnx_matrix.run(
        cases, torch="2.0.1,2.16.0", exporter="torchscript,dynamo", opset="18", runtime=RUNTIMES, out=out
    ).run


@pytest.fixture(scope="module")
def serial_run_without_compiler(tmp_path_factory):
    """One job at a time and no cache, so the last case meets the workers that ran the kernels."""
    folder = tmp_path_factory.mktemp("serial")
    last = shutil.copy(corpus() / "onnx_files" / "custom_node.onnx", folder / "later_node.onnx")
    axes = {"torch": "2.0.1", "exporter": "torchscript", "opset": "18", "runtime": RUNTIMES}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", "/nonexistent")
        cases = [CUDA, "custom_node_with_kernels", last]
        return onnx_matrix.run(cases, **axes, jobs=1, cache=False, out=folder / "run").run


def cells(run, case, export):
    found = {
        f"{cell.runtime}=={cell.runtime_version}": cell
        for cell in run.cells
        if (cell.case, cell.torch, cell.exporter) == (case, *export)
    }
    assert set(found) == set(RUNTIMES)
    return found


def verdicts(run, case, export):
    return {runtime: (cell.status, cell.stage) for runtime, cell in cells(run, case, export).items()}


def everywhere(verdict):
    return dict.fromkeys(RUNTIMES, verdict)


def written(run, case, export):
    (found,) = (each for key, each in run.exports.items() if key[:3] == (case, *export))
    return found


@pytest.mark.parametrize(
    ("case", "export", "operator"),
    [
        ("custom_relu_with_kernels", OLD, "ai.onnx.contrib::MyReLU"),
        ("custom_relu_with_kernels", NEW, "ai.onnx.contrib::MyReLU"),
        ("custom_relu_translation_table", DYNAMO, "ai.onnx.contrib::MyReLU"),
        ("custom_node_with_kernels", FILE, "ai.onnx.contrib::MyReLU"),
        ("custom_two_inputs_attribute", OLD, "acme::butterfly"),
        ("custom_two_inputs_attribute", NEW, "acme::butterfly"),
        (CUDA, NEW, "acme::butterfly"),
        (CUDA, DYNAMO, "acme::butterfly"),
    ],
)
def test_a_custom_node_with_kernels_passes_in_every_runtime(run, case, export, operator):
    assert operator in written(run, case, export).operators
    assert verdicts(run, case, export) == everywhere(PASS)
    assert not any(ABSENT in note for cell in cells(run, case, export).values() for note in cell.notes)


@pytest.mark.parametrize(("case", "export"), [("custom_relu_own_domain", NEW), ("custom_node", FILE)])
def test_the_same_valid_graph_loads_nowhere_without_kernels(run, case, export):
    assert written(run, case, export).checker == "valid"
    assert verdicts(run, case, export) == everywhere(LOAD)
    assert all("MyReLU" in cell.message for cell in cells(run, case, export).values())


def test_kernels_do_not_outlive_their_cell(serial_run_without_compiler):
    assert verdicts(serial_run_without_compiler, "custom_node_with_kernels", FILE) == everywhere(PASS)
    assert verdicts(serial_run_without_compiler, "later_node", FILE) == everywhere(LOAD)


def test_a_cell_says_when_the_custom_node_is_absent(run):
    for cell in cells(run, "custom_relu_with_kernels", DYNAMO).values():
        assert cell.status == "pass"
        assert any(ABSENT in note and "Rectify" in note for note in cell.notes)


def test_only_onnxruntime_runs_an_onnx_function(run):
    assert verdicts(run, "custom_relu_onnx_function", NEW) == everywhere(LOAD) | {ORT: PASS}


def test_opencv_5_needs_an_output_for_each_input(run):
    assert verdicts(run, "custom_two_inputs_one_output", NEW) == everywhere(PASS) | {OPENCV5: ("fail", "run")}


def test_torch_2_0_cannot_export_the_cuda_operator(run):
    assert verdicts(run, CUDA, OLD) == everywhere(("fail", "export"))
    assert "to_function_proto" in cells(run, CUDA, OLD)[ORT].message


def test_the_cuda_operator_records_what_was_built_and_what_ran(run):
    notes = cells(run, CUDA, NEW)[ORT].notes
    (built,) = (note for note in notes if note.startswith("butterfly.cu"))
    assert any(note.startswith("the reference came from the") for note in notes)
    if shutil.which("nvcc") and "torch has no CUDA" not in built:
        assert built == "butterfly.cu was compiled and linked"


def test_no_compiler_is_a_skip_that_says_so(serial_run_without_compiler):
    assert verdicts(serial_run_without_compiler, CUDA, OLD) == everywhere(("skip", "environment"))
    assert "no C++ compiler" in cells(serial_run_without_compiler, CUDA, OLD)[ORT].message


def test_an_opencv_layer_that_only_opencv_knows_of_survives_the_garbage_collector(tmp_path):
    model = shutil.copy(corpus() / "onnx_files" / "custom_node.onnx", tmp_path / "net.onnx")
    (tmp_path / "net.toml").write_text('kernels = "kernels.py"')
    (tmp_path / "kernels.py").write_text(
        "import gc, weakref, cv2\n"
        "def register_opencv():\n"
        "    class Layer:\n"
        "        def __init__(self, params, blobs): pass\n"
        "        def getMemoryShapes(self, inputs): return inputs\n"
        "        def forward(self, inputs): return [inputs[0].clip(0)]\n"
        "    for name in ('ai.onnx.contrib.MyReLU', 'MyReLU'): cv2.dnn_registerLayer(name, Layer)\n"
        "    alive = weakref.ref(Layer)\n"
        "    del Layer\n"
        "    gc.collect()\n"
        "    assert alive()\n"
    )
    run = onnx_matrix.run(model, runtime=[OPENCV4, OPENCV5], out=tmp_path / "run").run
    assert [(cell.status, cell.symptom) for cell in run.cells] == [("partial", "unverified")] * 2
