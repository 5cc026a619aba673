"""No stale verdict, and no work done twice."""

import numpy as np
import pytest

import onnx_matrix
from onnx_matrix.execution.process import Process
from project import ORT, script

pytestmark = pytest.mark.real

AXES = {"torch": "2.0.1", "opset": 17, "runtime": ORT}
# Right while `error` is 0.
FORWARD = "x + (error if torch.jit.is_tracing() else 0)"


@pytest.fixture
def jobs(monkeypatch):
    """What the workers were asked to do, other than the trivial models."""
    asked, ask = [], Process.ask

    def listen(self, job):
        if job.get("outputs") != ["y"] and not job.get("script", "").endswith("check_case.py"):
            asked.append(job)
        return ask(self, job)

    monkeypatch.setattr(Process, "ask", listen)
    return asked


def statuses(**options):
    return {cell.case: cell.status for cell in onnx_matrix.run("cases", **AXES | options).run.cells}


def test_whatever_a_verdict_depends_on_is_noticed(project, monkeypatch, jobs):
    def write(error):
        project.write("cases/edited.py", script(FORWARD, f"error = {error}"))
        project.write("cases/_helper.py", f"error = {error}")
        project.write("weights.bin", np.float32(error).tobytes())
        project.write("cases/_kernels.py", f"def register_onnxruntime():\n    assert {error} == 0")
        project.write("cases/tolerant.py", header(f"atol = {2 - 1.5 * error}") + script(FORWARD, "error = 1"))
        monkeypatch.setenv("MODEL_ERROR", str(error))

    def header(line):
        return f"# /// script\n# [tool.onnx-matrix]\n# {line}\n# ///\n"

    project.write("cases/imports.py", script(FORWARD, "from _helper import error"))
    project.write(
        "cases/reads.py", script(FORWARD, "import numpy\nerror = numpy.fromfile('weights' + '.bin', 'f').item()")
    )
    project.write("cases/variable.py", script(FORWARD, "error = float(os.environ['MODEL_ERROR'])"))
    project.write("cases/kernels.py", header('kernels = "_kernels.py"') + script())
    project.write("cases/untouched.py", script("x.tanh()"))
    write(0)
    assert set(statuses().values()) == {"pass"}

    with monkeypatch.context() as patch:
        patch.setattr(Process, "__init__", lambda *arguments: pytest.fail("a worker was started"))
        assert set(statuses().values()) == {"pass"}

    jobs.clear()
    write(1)
    changed = dict.fromkeys(("edited", "imports", "reads", "variable", "tolerant"), "fail")
    assert statuses() == {**changed, "kernels": "error", "untouched": "pass"}
    exported = {job["script"].rpartition("/")[2].removesuffix(".py") for job in jobs if "script" in job}
    assert exported == set(changed)


def test_equal_models_run_once_and_a_script_runs_once_for_all_its_exports(project, jobs):
    for name in "abc":
        project.write(f"cases/{name}.py", f"# {name}\n" + script("x.softmax(1)"))
    assert set(statuses(opset="11,13", cache=False).values()) == {"pass"}
    assert [job["action"] for job in jobs].count("export") == 3
    # The two opsets have equal graphs, and give Softmax different meanings.
    assert [job["action"] for job in jobs].count("run") == 2


def test_a_timeout_is_never_cached(project):
    project.write("cases/slow.py", script(before="import time\ntime.sleep(1)"))
    assert statuses(timeout=0.3) == {"slow": "skip"}
    assert statuses() == {"slow": "pass"}
