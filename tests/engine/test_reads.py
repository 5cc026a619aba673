import os
import time
from pathlib import Path

import pytest

from onnx_matrix.engine.reads import Digests
from onnx_matrix.worker import stamps


def read(*entries):
    """As a step does. What it gives is called when the step is over."""
    stamps.note("reads", entries)
    return lambda: Digests().of_list(Path("reads"))


@pytest.fixture(params=[1, 10**7, 2 * 10**9], ids=["fine clock", "10 ms ticks", "2 s ticks"])
def ticks(request, monkeypatch):
    changed = stamps._changed
    monkeypatch.setattr(stamps, "_changed", lambda path: changed(path) // request.param * request.param)


@pytest.mark.parametrize("size", [10, 200_000])
def test_new_content_is_noticed_even_with_the_same_size_and_date(project, size):
    path, digests = project.write("weights", b"a" * size), Digests()
    status, before = path.stat(), {"weights": digests.of_entry("weights")}
    os.utime(path)
    assert digests.changed(before) is None
    path.write_bytes(b"b" * size)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digests.changed(before) == "weights"


def test_a_file_that_appears_is_noticed_and_bytecode_is_not(project):
    digests = Digests()
    file, listing = ({entry: digests.of_entry(entry)} for entry in ("layers.py", "./"))
    project.write("__pycache__/a.pyc", "")
    assert digests.changed(file | listing) is None
    project.write("layers.py", "")
    assert (digests.changed(file), digests.changed(listing)) == ("layers.py", "./")


def test_a_variable_differs_when_unset_empty_or_changed_and_its_value_is_not_kept(monkeypatch):
    monkeypatch.delenv("MODEL_TOKEN", raising=False)
    seen = {Digests().of_entry("$MODEL_TOKEN")}
    for value in ("", "None", "secret", "\udcff"):
        monkeypatch.setenv("MODEL_TOKEN", value)
        seen.add(Digests().of_entry("$MODEL_TOKEN"))
    assert (len(seen), "secret" in str(seen)) == (5, False)


def test_a_pipe_is_not_opened(project):
    os.mkfifo("pipe")
    assert read("pipe")() == {"pipe": "no file"}


def test_what_stays_as_it_was_read_is_cacheable(project, ticks):
    project.write("a b", "old")
    assert set(read("a b", "absent", "$HOME")()) == {"a b", "absent", "$HOME"}
    assert Digests().of_list(Path("no list")) == {}


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda: Path("weights").write_text("new"), id="written"),
        pytest.param(lambda: os.replace("other", "weights"), id="an old file moved into place"),
        pytest.param(lambda: os.remove("weights"), id="removed"),
        pytest.param(lambda: Path("absent").touch(), id="made"),
    ],
)
def test_a_file_that_changed_during_the_job_makes_it_uncacheable(project, ticks, change):
    project.write("weights", "old")
    os.utime(project.write("other", "new"), (1, 1))
    afterwards = read("weights", "absent")
    change()
    assert afterwards() is None


def test_a_file_that_the_step_made_itself_makes_it_uncacheable(project):
    started = time.time_ns() - 10**10
    project.write("reads", stamps.line(str(project.write("downloaded", "")), started))
    assert Digests().of_list(Path("reads")) is None
