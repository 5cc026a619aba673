"""The sweep: real scripts from a real torch, and the controller's side against a stand-in for the interpreter."""

import csv
import importlib.util
import json
import os
import signal
import subprocess
import time
import tomllib
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import onnx_matrix
from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.store import GB, Store
from onnx_matrix.execution.sweep import LeftOut, Swept, sweep
from onnx_matrix.records.errors import SetupError, UsageError

TORCH = Spec(library="torch", version="2.16.0", date="2026-12-24")
OPERATORS = [
    *("torch.nn.functional.gelu", "div", "select", "view", "__getitem__", "searchsorted", "linalg.chol*", "sort"),
    *("linalg.svd", "arange", "isnan", "bitwise_and", "empty_like", "bernoulli", "_chunk_cat"),
]
# Runs scripts as `python script.py` would, up to the export, and prints each one's input sets and results.
EAGER = """
import json, runpy, sys, torch
def record(model, example, destination):
    sets = [example, *sys._getframe(1).f_globals.get("OTHER_INPUTS", ())]
    print(json.dumps([{"inputs": inputs, "result": model(*inputs)} for inputs in sets], default=torch.Tensor.tolist))
torch.onnx.export = record
for script in sys.argv[1:]:
    runpy.run_path(script)
"""


@pytest.fixture(scope="module")
def builder() -> Iterator[Builder]:
    builder = Builder(Store(budget=70 * GB), lambda message: None)
    yield builder
    builder.close()


@pytest.fixture(scope="module")
def swept(builder: Builder, tmp_path_factory: pytest.TempPathFactory) -> Swept:
    return sweep(builder, TORCH, tmp_path_factory.mktemp("sweep"), OPERATORS, ["float32", "int64"], samples=2)


@pytest.fixture(scope="module")
def scripts(swept: Swept) -> dict[str, Path]:
    """By the name in each one's header."""

    def name(path: Path) -> str:
        header = path.read_text().split("# ///")[1].splitlines()[1:]
        return str(tomllib.loads("\n".join(line[2:] for line in header))["tool"]["onnx-matrix"]["name"])

    return {name(path): path for path in swept.scripts}


@pytest.fixture(scope="module")
def eager(builder: Builder, scripts: dict[str, Path]) -> dict[str, Any]:
    python = builder.interpreter(TORCH)
    printed = subprocess.run([python, "-c", EAGER, *scripts.values()], capture_output=True, check=True).stdout
    return dict(zip(scripts, map(json.loads, printed.splitlines()), strict=True))


@pytest.mark.real
def test_cases_are_named_after_their_operators(swept: Swept, scripts: dict[str, Path]) -> None:
    assert len(scripts) == len(swept.scripts)
    assert {"nn.functional.gelu", "div-floor_rounding", "select-2", "select-int64-2", "Tensor.view"} <= set(scripts)
    assert "select-3" not in scripts
    assert scripts["nn.functional.gelu"].parent.name == "nn"
    assert {"div", "linalg.cholesky", "linalg.cholesky_ex"} <= set(swept.operators)


@pytest.mark.real
def test_scripts_are_self_contained_and_shadow_no_module(scripts: dict[str, Path], eager: dict[str, Any]) -> None:
    assert set(eager) == set(scripts)
    for path in scripts.values():
        text = path.read_text()
        assert [line for line in text.splitlines() if "import " in line] == ["import torch"]
        assert text.count("torch.onnx.export(") == 1
        assert "torch._" not in text
        assert path.name.startswith("torch.")


@pytest.mark.real
def test_structured_inputs_come_with_sets_that_keep_the_structure(eager: dict[str, Any]) -> None:
    assert len(eager["nn.functional.gelu"]) == 1
    assert len(eager["searchsorted"]) == len(eager["linalg.cholesky"]) == 3
    assert all(row == sorted(row) for entry in eager["searchsorted"] for row in entry["inputs"][0])


@pytest.mark.real
def test_samples_have_one_informative_answer(scripts: dict[str, Path], eager: dict[str, Any]) -> None:
    assert {value for row in eager["isnan"][0]["result"] for value in row} == {True, False}
    numbers = json.dumps(eager["sort-int64"][0]["inputs"]).replace("[", "").replace("]", "").split(", ")
    assert len(set(numbers)) == len(numbers)
    assert ").S\n" in scripts["linalg.svd"].read_text()
    assert len(eager["arange"][0]["inputs"]) == 1


@pytest.mark.real
def test_what_is_left_out_is_listed_with_the_reason(swept: Swept) -> None:
    reasons = {entry.operator: entry.reason for entry in swept.left_out if entry.dtype == "float32"}
    assert reasons == {
        "_chunk_cat": "it has no public function",
        "bernoulli": "its result is random",
        "bitwise_and": "it doesn't take float32 on the CPU: try int64",
        "empty_like": "it returns uninitialised memory",
    }
    table = (swept.scripts[0].parent.parent / "left-out.csv").read_text().splitlines()
    assert tuple(LeftOut(**row) for row in csv.DictReader(table)) == swept.left_out


@pytest.mark.real
def test_an_unknown_operator_suggests_the_nearest(builder: Builder, tmp_path: Path) -> None:
    with pytest.raises(UsageError, match=r"unknown operator 'linalg.cholesy': did you mean 'linalg.cholesky'"):
        sweep(builder, TORCH, tmp_path / "out", ["add", "linalg.cholesy"])
    assert not (tmp_path / "out").exists()


def stand_in(folder: Path, *lines: dict[str, Any], ending: str = "") -> Spec:
    """An interpreter that gives these answers, whatever it is asked."""
    program = folder / "python"
    program.write_text("\n".join(["#!/bin/sh", "cat <<'END'", *map(json.dumps, lines), "END", ending]))
    program.chmod(0o755)
    return Spec(library="torch", version="2.16.0", python=str(program))


def one_script(folder: Path, text: str) -> Spec:
    outcome = {"operator": "add", "label": "add", "dtype": "float32", "scripts": {"core/torch.add.py": text}}
    return stand_in(folder, {"total": 1}, outcome)


def test_a_sweep_replaces_its_own_files_and_leaves_others(builder: Builder, tmp_path: Path) -> None:
    out = tmp_path / "out"
    sweep(builder, one_script(tmp_path, "first"), out)
    (out / "core" / "mine.py").write_text("mine")
    (script,) = sweep(builder, one_script(tmp_path, "second"), out).scripts
    assert script.read_text() == "second"
    assert (out / "core" / "mine.py").read_text() == "mine"


@pytest.mark.parametrize("swept_before", [False, True])
@pytest.mark.parametrize("name", ["core/torch.add.py", "left-out.csv"])
def test_a_users_file_is_never_overwritten(builder: Builder, tmp_path: Path, name: str, swept_before: bool) -> None:
    out = tmp_path / "out"
    if swept_before:
        sweep(builder, one_script(tmp_path, "first"), out)
    (out / "core").mkdir(parents=True, exist_ok=True)
    (out / name).write_text("mine")
    before = {path: path.read_text() for path in out.rglob("*.*")}
    with pytest.raises(UsageError, match=f"would overwrite .*{name}"):
        sweep(builder, one_script(tmp_path, "second"), out)
    assert {path: path.read_text() for path in out.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dtypes": ["flaot32"]}, "did you mean 'float32'"), ({"dtypes": []}, "no dtype"), ({"samples": 0}, "1 or more")],
)
def test_a_bad_request_is_refused(builder: Builder, tmp_path: Path, options: dict[str, Any], message: str) -> None:
    with pytest.raises(UsageError, match=message):
        sweep(builder, stand_in(tmp_path), tmp_path / "out", **options)


def test_out_must_be_a_folder(builder: Builder, tmp_path: Path) -> None:
    with pytest.raises(UsageError, match="python is not a folder"):
        sweep(builder, stand_in(tmp_path), tmp_path / "python" / "out")


def test_a_package_that_the_users_python_lacks_is_named(builder: Builder, tmp_path: Path) -> None:
    venv.create(tmp_path / "bare", symlinks=True)
    spec = Spec(library="torch", version="2.16.0", python=str(tmp_path / "bare" / "bin" / "python"))
    with pytest.raises(UsageError, match=r"has no numpy.*install it there"):
        sweep(builder, spec, tmp_path / "out")


def test_a_generator_that_dies_is_a_setup_error(builder: Builder, tmp_path: Path) -> None:
    with pytest.raises(SetupError, match="ImportError: broken"):
        sweep(builder, stand_in(tmp_path, {"total": 2}, ending="echo 'ImportError: broken' >&2"), tmp_path / "out")


def test_a_crash_a_hang_or_an_exception_costs_one_operator() -> None:
    path = Path(onnx_matrix.__file__).parent / "worker" / "sweep" / "isolation.py"
    spec = importlib.util.spec_from_file_location("isolation", path)
    assert spec is not None
    assert spec.loader is not None
    isolation = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(isolation)
    assert "crashed" in isolation.isolated(lambda: os.kill(os.getpid(), signal.SIGKILL), 10)["reason"]
    assert "more than 0.1 s" in isolation.isolated(lambda: time.sleep(60), 0.1)["reason"]
    assert "ZeroDivisionError" in isolation.isolated(lambda: 1 / 0, 10)["reason"]
    assert isolation.isolated(lambda: {"scripts": "x" * 10**6}, 10) == {"scripts": "x" * 10**6}
