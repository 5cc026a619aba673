"""A store that is damaged, shared, pruned, full or cut off from its index. Runtimes are small enough to reinstall."""

import errno
import shutil
import socket
from pathlib import Path

import pytest

import onnx_matrix
from onnx_matrix.environments.store import disk_usage
from project import OPENCV5, ORT, eventually

pytestmark = pytest.mark.real

RELU = "g (float[2, 3] x) => (float[2, 3] y) { y = Relu(x) }"
COMMAND = ("relu.onnx", "--runtime", ORT)


@pytest.fixture
def store(project):
    project.model("relu", RELU)
    return project.own_store()


@pytest.fixture
def offline():
    """Variables that send uv to a port of ours on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
        unset = dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS", "UV_INDEX", "UV_EXTRA_INDEX_URL"), "")
        yield {"UV_DEFAULT_INDEX": address, "UV_NO_CONFIG": "1", "UV_HTTP_RETRIES": "0", **unset}


@pytest.mark.slow
def test_downloads_are_announced_and_then_not_needed(project, store, offline):
    unreachable = project.run(*COMMAND, **offline)
    assert (unreachable.code, unreachable.cell().status) == (3, "error")
    assert "index" in unreachable.cell().message
    first = project.run("relu.onnx", "--runtime", f"{ORT},onnxruntime")
    assert first.err.startswith("To download, unless their results are cached: onnxruntime 1.32.0 (0.2 GB)")
    again = project.run("relu.onnx", "--runtime", f"{ORT},onnxruntime", "--no-cache", "--require-pass", **offline)
    assert (again.code, again.err) == (0, "")


def test_an_install_that_was_cut_off_is_done_again(project, store):
    with project.start("run", *COMMAND) as process:
        eventually(lambda: list(store.glob("releases/*/*/pyvenv.cfg")))
        process.kill()
    assert not list(store.glob("releases/*/*/ready"))
    assert project.run(*COMMAND).verdict() == "pass"
    assert not list(store.glob("work/*"))


@pytest.mark.slow
def test_damaged_entries_are_made_again(project, store):
    assert project.run(*COMMAND).verdict() == "pass"
    for pattern in (
        "cache/*/*/*/outputs.tensors",
        "cache/*/*/*/reference.tensors",
        "cache/*/*/*/entry.json",
        "locks/*.json",
    ):
        files = list(store.glob(pattern))
        assert files
        for file in files:
            file.write_bytes(file.read_bytes()[:-9] + b"damaged!!")
        assert project.run(*COMMAND).verdict() == "pass"
    shutil.rmtree(next(store.glob("releases/*/*/lib/*/site-packages/onnxruntime/capi")))
    assert project.run(*COMMAND, "--no-cache").verdict() == "pass"


@pytest.mark.slow
def test_eviction_frees_the_space_and_keeps_the_results(project, store, offline):
    assert project.run(*COMMAND, "--disk-budget", "250MB").verdict() == "pass"
    second = project.run("relu.onnx", "--runtime", OPENCV5, "--disk-budget", "250MB")
    assert "Evicted onnxruntime-1.32.0" in second.err
    listed = project.command("envs", "list").out
    assert ("opencv-5.1.0.95" in listed, "onnxruntime" in listed) == (True, False)
    assert "Removed opencv-5.1.0.95" in project.command("envs", "prune").out
    assert disk_usage(store) < 10**6
    assert project.run(*COMMAND, **offline).verdict() == "pass"


@pytest.mark.slow
def test_two_runs_share_a_store_while_a_third_prunes_it(project, store):
    for number in range(12):
        project.model(f"many/m{number}", RELU.replace("2, 3", f"{number + 1}, 3"))
    runs = [project.start("run", "many", "--runtime", ORT, "--require-pass", "--out", name) for name in "ab"]
    prunes = []
    while any(run.poll() is None for run in runs):
        prunes.append(project.command("envs", "prune", "--cache"))
    assert [(run.communicate()[1].count("error"), run.returncode) for run in runs] == [(0, 0), (0, 0)]
    assert {prune.code for prune in prunes} == {0}
    assert any("a run is using it" in prune.out for prune in prunes)


def test_a_full_disk_gives_errors_and_keeps_the_earlier_run(project, monkeypatch):
    project.model("relu", RELU)
    onnx_matrix.run("relu.onnx", runtime=ORT, out="out")
    before = Path("out/results.jsonl").read_bytes()
    real = shutil.disk_usage
    monkeypatch.setattr(shutil, "disk_usage", lambda path: real(path)._replace(free=0))
    [cell] = onnx_matrix.run("relu.onnx", runtime=ORT, out="other", cache=False).run.cells
    assert (cell.status, "the disk is full" in cell.message) == ("error", True)

    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(onnx_matrix.SetupError, match="No space left on device"):
        onnx_matrix.run("relu.onnx", runtime=ORT, out="out")
    assert Path("out/results.jsonl").read_bytes() == before
