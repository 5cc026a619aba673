"""The installed package, away from the checkout."""

import subprocess
import sys
import zipfile

import pytest

from onnx_matrix.environments import uv
from onnx_matrix.worker.protocol import WORKER
from project import ONE, ROOT

pytestmark = pytest.mark.real


def test_a_wheel_runs_the_bundled_corpus(project):
    cache = project.folder / "uv"
    uv.run("build", "--wheel", "--python", sys.executable, "--out-dir", project.folder, ROOT, cache=cache)
    [wheel] = project.folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(project.folder / "site")
    assert (project.folder / "site" / "onnx_matrix" / "py.typed").exists()
    made = project.run("-k", "slice_then_print,custom_node", *ONE, PYTHONPATH=str(project.folder / "site"))
    assert (made.verdict("slice_then_print"), made.verdict("custom_node_with_kernels")) == ("pass", "pass")
    assert made.run.cases["slice_then_print"].path == "cases/tracing/slice_then_print.py"
    (project.folder / "site" / "onnx_matrix" / "cases" / "tracing" / "slice_then_print.py").unlink()
    assert project.run("slice_then_print", *ONE, PYTHONPATH=str(project.folder / "site")).code == 2


def test_the_worker_is_python_3_9(project):
    """Torch 1.x runs under it. Each module is compiled there, and those that need only numpy are imported."""
    cache, environment = project.folder / "uv", project.folder / "old"
    minor, python = uv.find_python(("3.9",), cache)
    uv.run("venv", environment, "--python", python or minor, "--no-project", cache=cache)
    uv.run("pip", "install", "numpy", "--python", environment, cache=cache)
    check = """
import importlib, pathlib, sys
assert sys.version_info[:2] == (3, 9)
for path in (*pathlib.Path("worker").rglob("*.py"), *pathlib.Path("targets").rglob("adapter.py")):
    compile(path.read_text(), str(path), "exec")
for name in ("launch.fork", "launch.spawn", "steps.infer", "steps.compare"):
    importlib.import_module("worker." + name)
"""
    ended = subprocess.run([environment / "bin" / "python", "-B", "-c", check], cwd=WORKER.parent, capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
