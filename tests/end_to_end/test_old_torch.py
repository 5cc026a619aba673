"""Torch 1.2, which runs under Python 3.7."""

import pytest

from onnx_matrix.api.running import plan
from onnx_matrix.environments import uv
from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.store import Store
from onnx_matrix.records.errors import SetupError
from project import ORT, script

pytestmark = pytest.mark.real
AXES = ("--opset", "9", "--runtime", ORT)


@pytest.fixture
def old(project):
    if uv.find_python(("3.7",), project.folder / ".uv")[1] is None:
        pytest.skip("torch 1.2 needs Python 3.7: docs/environments.md says how to get it")
    return project


@pytest.mark.slow
def test_the_custom_relu_exports_on_1_2_and_not_on_1_5(old):
    made = old.run("custom_relu_no_domain", "--torch", "1.2.0,1.5.1", *AXES)
    assert [made.verdict(torch=each) for each in ("1.2.0", "1.5.1")] == ["fail load exception", "fail export exception"]
    assert "No Op registered for MyReLU" in made.cell(torch="1.5.1").message


@pytest.mark.slow
def test_bfloat16_gets_a_verdict_where_finfo_aborts(old):
    assert old.run("bfloat16_linear", "--torch", "1.5.1", *AXES).verdict() == "fail export exception"


@pytest.mark.slow
def test_a_frozen_branch_fails_and_a_tie_does_not(old):
    old.write("branch.py", script("x * 2 if x.sum() > 40 else x"))
    old.write("ties.py", script("x.topk(2)[1]"))
    made = old.run("branch.py", "ties.py", "--torch", "1.2.0", *AXES)
    assert [made.verdict(case) for case in ("branch", "ties")] == ["fail compare values", "pass"]


@pytest.mark.slow
def test_what_a_script_reads_is_noticed_without_audit_hooks(old):
    readers = {
        "opened": "float(open('data/' + 'a').read())",
        "by_path": "float(__import__('pathlib').Path('data', 'a').read_text())",
        "listed": "len(os.listdir('data')) - 1",
        "globbed": "len(list(__import__('pathlib').Path('data').glob('*'))) - 1",
    }
    for name, reader in readers.items():
        old.write(
            f"cases/{name}.py", script("x + slip * float(bool(torch._C._get_tracing_state()))", f"slip = {reader}")
        )
    old.write("data/a", "0")
    assert [each.status for each in old.run("cases", "--torch", "1.2.0", *AXES).cells()] == ["pass"] * 4
    old.write("data/a", "1")
    old.write("data/b", "")
    assert [each.status for each in old.run("cases", "--torch", "1.2.0", *AXES).cells()] == ["fail"] * 4


def test_without_python_3_7_the_error_says_how_to_get_it(project, monkeypatch):
    monkeypatch.setattr(uv, "find_python", lambda minors, *rest: (minors[0], None))
    real = uv.Runner.run

    def run(self, *words, **options):
        if words[0] == "venv":
            raise SetupError("uv has no download")
        return real(self, *words, **options)

    monkeypatch.setattr(uv.Runner, "run", run)
    builder = Builder(Store(project.folder / "store"), print)
    with pytest.raises(SetupError, match=r"needs Python 3\.7, which is not here: run `micromamba create"):
        builder.interpreter(plan("custom_relu_no_domain", torch="1.2.0", opset=9).jobs[0].torch)
    builder.close()
