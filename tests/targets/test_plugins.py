"""Broken plugins."""

import os
import sys

import pytest

from project import ROOT

RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"
# Its environment is the one that runs the tests, so that nothing is installed.
HERE = ("--python", sys.executable)
ADAPTER = """
from onnx.reference import ReferenceEvaluator

def load(model):
    evaluator = ReferenceEvaluator(model.path)
    if evaluator.proto_.graph.node[0].op_type == "Neg":
        raise RuntimeError("it has no Neg")
    return lambda feed: evaluator.run(model.outputs, feed)
"""


def source(**fields):
    usual = {
        "summary": "'A toy'",
        "distributions": "('onnx',)",
        "releases": "'1.0'",
        "adapter": "Path(__file__).with_name('adapter.py')",
    }
    arguments = ", ".join(f"{name}={value}" for name, value in (usual | fields).items())
    return f"import sys\nfrom pathlib import Path\nfrom onnx_matrix import *\nRUNTIME = Runtime({arguments})\n"


def install(project, name, text, adapter=ADAPTER):
    package = f"toy_{name.lower()}"
    project.write(f"site/{package}/__init__.py", text)
    project.write(f"site/{package}/adapter.py", adapter)
    project.write(f"site/{package}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    points = f"[onnx_matrix.runtimes]\n{name} = {package}:RUNTIME\n"
    project.write(f"site/{package}-1.0.dist-info/entry_points.txt", points)
    project.variables["PYTHONPATH"] = os.pathsep.join([str(project.folder / "site"), str(ROOT / "harness")])


BROKEN = {
    "imports": ("import not_there", "No module named 'not_there'"),
    "exits": ("raise SystemExit(7)", "SystemExit: 7"),
    "mistyped": ("RUNTIME = {}", "is no onnx_matrix.Runtime"),
    "headless": (source(adapter="Path('gone.py')"), "its adapter gone.py is missing"),
    "pattern": (source(errors="Errors(lacks_operator=('(',))"), "unterminated subpattern"),
    "groupless": (source(errors="Errors(names_operator=('Relu',))"), "exactly one group"),
    "replacement": (source(errors=r"Errors(noise=(('a', r'\1'),))"), "invalid group reference"),
    "companions": (source(eras="(Era(companions='numpy'),)"), "companions"),
    "values": (source(options="{'level': Option('high', 'How high.')}"), "values"),
    "era": (source(eras="(Era('soon'),)"), "Invalid version"),
    "unsorted": (source(releases="'2.0 1.0'"), "oldest first"),
    "Capital": (source(), "lower case"),
    "opencv": (source(), "its name is taken"),
}


@pytest.fixture(scope="module")
def crowded(shared_project):
    for name, (text, _) in BROKEN.items():
        install(shared_project, name, text)
    install(shared_project, "sound", source())
    shared_project.model("relu", RELU)
    shared_project.own_store()
    return shared_project


@pytest.fixture(scope="module")
def listing(crowded):
    return crowded.command("runtimes")


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_plugin_is_named_with_its_package(listing, name):
    [line] = [line for line in listing.err.splitlines() if f"plugin {name} of toy_{name.lower()} 1.0 is broken" in line]
    assert BROKEN[name][1] in line


def test_the_other_runtimes_are_still_listed(listing):
    assert (listing.code, "Traceback" in listing.err) == (0, False)
    assert "sound: A toy onnx 1.0, added by toy_sound 1.0" in listing.text
    assert "opencv: OpenCV's DNN module" in listing.text


def test_the_other_runtimes_still_run(crowded):
    made = crowded.run("relu.onnx", *HERE, "--runtime", "sound")
    assert (made.code, made.verdict()) == (0, "pass")
    assert "plugin exits of toy_exits 1.0 is broken" in made.err


def test_asking_for_a_broken_plugin_says_what_is_wrong_with_it(crowded):
    made = crowded.run("relu.onnx", "--runtime", "imports")
    assert made.code == 2
    assert "error: the runtime plugin imports of toy_imports 1.0 is broken" in made.err


@pytest.mark.parametrize("launcher", ["fork", "spawn"])
def test_an_adapter_that_cannot_be_loaded_spoils_only_its_own_cells(project, launcher):
    adapters = {"imports": "import not_there", "exits": "raise SystemExit(7)", "empty": "", "sound": ADAPTER}
    for name, adapter in adapters.items():
        install(project, name, source(), adapter)
    project.model("relu", RELU)
    project.own_store()
    made = project.run("relu.onnx", *HERE, "--runtime", ",".join(adapters), "--launcher", launcher)
    assert made.verdict(runtime="sound") == "pass"
    for name, cause in {"imports": "not_there", "exits": "ended while it started", "empty": "'load'"}.items():
        cell = made.cell(runtime=name)
        assert cell.status == "error"
        assert f"of {name} " in cell.message
        assert cause in cell.message


def test_a_faulty_function_leaves_the_error_as_it_was_raised(project):
    functions = {
        "raises": "lambda *texts: 1 / 0",
        "exits": "lambda *texts: sys.exit(7)",
        "rubbish": "lambda *texts: [7]",
        "uncallable": "None",
    }
    for name, function in functions.items():
        install(project, name, source(errors=f"Errors(unwrap={function}, logged={function})"))
    for case in ("neg", "other"):
        project.model(case, RELU.replace("Relu", "Neg").replace("g (", f"{case} ("))
    project.own_store()
    made = project.run("neg.onnx", "other.onnx", *HERE, "--runtime", ",".join(functions))
    for name in functions:
        assert made.verdict("neg", runtime=name) == "fail load exception"
        assert made.cell("neg", runtime=name).message == "RuntimeError: it has no Neg"
        for field in ("unwrap", "logged"):
            assert made.err.count(f"the runtime plugin {name} has a broken `{field}`") == 1
