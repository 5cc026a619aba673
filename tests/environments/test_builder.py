"""Locks and builds, with a stand-in for uv."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from onnx_matrix import SetupError
from onnx_matrix.environments import uv
from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.store import GB

SPEC = Spec(library="onnxruntime", version="1.32.0", date="2026-01-01")


class FakeUv:
    def __init__(self):
        self.calls, self.numpy, self.failures = [], "2.0", {}

    def __call__(self, *words, cache):
        verb = words[0] if words[0] == "venv" else words[1]
        self.calls.append(verb)
        wanted = Path(words[2]).read_text().split() if verb == "compile" else []
        for word in (*words, *wanted):
            if word in self.failures:
                raise self.failures[word]
        if verb == "venv":
            (words[1] / "lib/python3/site-packages/a.dist-info").mkdir(parents=True)
            (words[1] / "lib/python3/site-packages/a.dist-info/RECORD").write_text("../../../ready,,\na.py,,\n")
            (words[1] / "lib/python3/site-packages/a.py").touch()
            (words[1] / "bin").mkdir()
            (words[1] / "bin/python").touch()
        return f"numpy=={self.numpy}\nonnxruntime==1.32.0\n"


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setattr(uv, "run", FakeUv())
    monkeypatch.setattr(uv, "find_python", lambda minors, cache: (minors[0], "python"))
    return uv.run


@pytest.fixture
def new_run(store, fake):
    """Ends the run before it, and gives a new one's builder."""
    store.budget, builders = GB, [Builder(store, print)]

    def start():
        builders[-1].close()
        builders.append(Builder(store, print))
        return builders[-1]

    yield start
    builders[-1].close()


def test_an_environment_is_announced_and_built_once(new_run, fake, capsys):
    assert new_run().interpreter(SPEC) == new_run().interpreter(SPEC)
    assert fake.calls == ["compile", "venv", "sync"]
    assert capsys.readouterr().out == "Installing onnxruntime 1.32.0: about 0.2 GB on disk\n"


def test_a_lock_outlives_eviction_which_waits_for_the_run(new_run, fake, store):
    python = new_run().interpreter(SPEC)
    assert not store.evict(SPEC.release)
    builder, fake.numpy = new_run(), "3.0"
    assert store.evict(SPEC.release)
    assert not builder.is_built(SPEC)
    assert (builder.interpreter(SPEC), builder.resolve(SPEC).record.packages["numpy"]) == (python, "2.0")


def test_other_packages_make_another_environment(new_run, fake, store):
    first = new_run().resolve(SPEC).record.id
    next(store.root.glob("locks/*.json")).write_text("{dam")
    fake.numpy = "3.0"
    assert new_run().resolve(SPEC).record.id != first


def test_a_failed_install_is_not_taken_for_a_finished_one(new_run, fake):
    fake.failures = {"sync": SetupError("cut off")}
    with pytest.raises(SetupError, match="cut off"):
        new_run().interpreter(SPEC)
    fake.failures, builder = {}, new_run()
    assert not builder.is_built(SPEC)
    assert Path(builder.interpreter(SPEC)).exists()


def test_only_an_environment_that_lost_files_is_discarded(new_run, store):
    builder = new_run()
    builder.interpreter(SPEC)
    assert not builder.discard_if_damaged(SPEC)
    next(store.root.rglob("a.py")).unlink()
    assert builder.discard_if_damaged(SPEC)
    assert not builder.is_built(SPEC)


def test_a_misfit_is_the_cases_only_if_the_release_alone_resolves(new_run, fake):
    fake.failures = {"timm": uv.NoSolutionError("no timm")}
    with pytest.raises(uv.NoSolutionError):
        new_run().resolve(replace(SPEC, extras=("timm",)))
    fake.failures = {"onnxruntime==1.31.0": uv.NoSolutionError("no wheel")}
    with pytest.raises(SetupError, match="can't be installed here: no wheel"):
        new_run().resolve(replace(SPEC, version="1.31.0", extras=("timm",)))


def test_a_release_newer_than_the_grids_date_resolves_as_of_today(new_run, fake):
    fake.failures = {"--exclude-newer": uv.NoSolutionError()}
    assert new_run().resolve(SPEC).record.version == "1.32.0"
    assert fake.calls == ["compile", "compile"]
