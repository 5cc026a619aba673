"""The baseline's gate, from the command line and from pytest."""

import subprocess
import sys

import pytest

from project import ONE, ORT, script

pytestmark = pytest.mark.real

WRONG = script("x + float(torch.jit.is_tracing())")
PLUGIN = ("--onnx-matrix", "--onnx-matrix-torch=2.0.1", "--onnx-matrix-opset=17", f"--onnx-matrix-runtime={ORT}")


@pytest.fixture
def accepted(project):
    project.write("cases/sound.py", script())
    project.write("cases/faulty.py", WRONG)
    project.write("cases/bystander.py", script("x.tanh()"))
    made = project.run("cases", *ONE, "--require-pass")
    assert made.code == 1
    assert project.command("accept", made.folder, "--baseline", "baseline.toml").code == 0
    return project


def swap(project):
    project.write("cases/sound.py", WRONG)
    project.write("cases/faulty.py", script())


def test_the_gate_names_exactly_what_changed(accepted):
    assert accepted.run("cases", *ONE, "--baseline", "baseline.toml").code == 0
    swap(accepted)
    made = accepted.run("cases", *ONE, "--baseline", "baseline.toml")
    assert made.code == 1
    for format in ("table", "markdown", "jsonl"):
        told = accepted.command("diff", "baseline.toml", made.folder, "--format", format)
        assert (told.code, "sound" in told.out, "faulty" in told.out, "bystander" in told.out) == (1, True, True, False)
    part = accepted.run("cases/bystander.py", *ONE, "--baseline", "baseline.toml")
    assert (part.code, accepted.command("diff", "baseline.toml", part.folder, "--all").code) == (0, 1)


@pytest.mark.slow
def test_pytest_has_a_test_for_each_cell_and_strict_xfails(accepted):
    def pytest_run(*words):
        ended = subprocess.run([sys.executable, "-m", "pytest", *PLUGIN, *words], capture_output=True, text=True)
        return pytest.RunResult(ended.returncode, ended.stdout.splitlines(), ended.stderr.splitlines(), 0)

    pytest_run("cases").assert_outcomes(passed=2, failed=1)
    pytest_run("cases", "--onnx-matrix-baseline=baseline.toml").assert_outcomes(passed=2, xfailed=1)
    swap(accepted)
    pytest_run("cases", "--onnx-matrix-baseline=baseline.toml").assert_outcomes(passed=1, failed=2)

    accepted.write("cases/deselected.py", script(before="open('was-run', 'w')"))
    accepted.write("cases/test_own.py", "def test_it(): pass")
    pytest_run("cases", "-k", "bystander or test_it").assert_outcomes(passed=2, deselected=3)
    assert not (accepted.folder / "was-run").exists()

    accepted.write("export.py", script(before="raise RuntimeError('no weights')"))
    result = pytest_run("export.py")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*runs in no torch release*"])


def test_the_plugin_is_inert_unless_asked(pytester):
    pytester.makepyfile(
        export="import torch\ntorch.onnx.export()",
        test_own="import sys\ndef test_it():\n    assert 'onnx_matrix.api' not in sys.modules",
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
