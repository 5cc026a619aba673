"""No stale verdict, and no work done twice."""

import numpy as np
import pytest

import onnx_matrix
from project import ORT, script

pytestmark = pytest.mark.real

AXES = {"torch": "2.0.1", "opset": 17, "runtime": ORT}
# Right while `error` is 0.
FORWARD = "x + (error if torch.jit.is_tracing() else 0)"


@pytest.fixture
def logged(caplog):
    """What follows some words, in each line that was logged since the last call."""
    caplog.set_level("INFO", "onnx_matrix")

    def lines(*beginnings):
        found = [
            [text.removeprefix(words) for text in caplog.messages if text.startswith(words)] for words in beginnings
        ]
        caplog.clear()
        return found

    return lines


def statuses(**options):
    return {cell.case: cell.status for cell in onnx_matrix.run("cases", **AXES | options).run.cells}


def test_whatever_a_verdict_depends_on_is_noticed(project, monkeypatch, logged):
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

    assert all(logged("launch ", "start  "))
    assert set(statuses().values()) == {"pass"}
    assert list(map(len, logged("launch ", "start  ", "cached export ", "cached the cells of "))) == [0, 0, 0, 7]

    write(1)
    changed = dict.fromkeys(("edited", "imports", "reads", "variable", "tolerant"), "fail")
    assert statuses() == {**changed, "kernels": "error", "untouched": "pass"}
    started, missed = logged("start  script ", "missed export ")
    assert {line.split()[0] for line in started} == set(changed)
    assert {line.partition(",")[0]: line.split()[-2].rpartition("/")[2] for line in missed} == {
        "edited": "edited.py",
        "tolerant": "tolerant.py",
        "imports": "_helper.py",
        "reads": "weights.bin",
        "variable": "$MODEL_ERROR",
    }


def test_equal_models_run_once_and_a_script_runs_once_for_all_its_exports(project, logged):
    for name in "abc":
        project.write(f"cases/{name}.py", f"# {name}\n" + script("x.softmax(1)"))
    assert set(statuses(opset="11,13", cache=False).values()) == {"pass"}
    # The two opsets have equal graphs, and give Softmax different meanings.
    assert list(map(len, logged("start  script ", "start  infer "))) == [3, 2]


def test_a_rerun_gives_the_same_records(project, logged):
    project.write("cases/nan.py", script("x + (float('nan') if torch.jit.is_tracing() else 0)"))
    project.write("cases/refused.py", script("x.cummin(1).values"))
    first, second = (onnx_matrix.run("cases", **AXES | {"opset": "13,17"}).run for _ in range(2))
    assert len(*logged("cached the cells of ")) == 2
    assert [cell.status for cell in first.cells] == ["fail"] * 4
    for field in ("cells", "exports", "logs", "environments", "cases"):
        assert getattr(first, field) == getattr(second, field)


def test_a_timeout_is_never_cached(project):
    project.write("cases/slow.py", script(before="import time\ntime.sleep(1)"))
    assert statuses(timeout=0.3) == {"slow": "skip"}
    assert statuses() == {"slow": "pass"}
