import os

import pytest

from onnx_matrix.execution import reads
from onnx_matrix.execution.reads import Digests


@pytest.mark.parametrize("size", [10, 200_000])
def test_new_content_is_noticed_even_with_the_same_size_and_date(project, size):
    path, digests = project.write("weights", b"a" * size), Digests()
    status, before = path.stat(), {"weights": digests.of_entry("weights")}
    os.utime(path)
    assert digests.unchanged(before)
    reads.now(project.folder)
    path.write_bytes(b"b" * size)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not digests.unchanged(before)


def test_a_file_that_appears_is_noticed_and_bytecode_is_not(project):
    digests = Digests()
    file, listing = ({entry: digests.of_entry(entry)} for entry in ("layers.py", "./"))
    project.write("__pycache__/a.pyc", "")
    assert digests.unchanged(file | listing)
    project.write("layers.py", "")
    assert (digests.unchanged(file), digests.unchanged(listing)) == (False, False)


def test_a_variable_differs_when_unset_empty_or_changed_and_its_value_is_not_kept(monkeypatch):
    monkeypatch.delenv("MODEL_TOKEN", raising=False)
    seen = {Digests().of_entry("$MODEL_TOKEN")}
    for value in ("", "None", "secret", "\udcff"):
        monkeypatch.setenv("MODEL_TOKEN", value)
        seen.add(Digests().of_entry("$MODEL_TOKEN"))
    assert (len(seen), "secret" in str(seen)) == (5, False)


def test_a_pipe_is_not_opened(project):
    os.mkfifo("pipe")
    assert Digests().of_entry("pipe") == "no file"


def test_a_file_that_changed_during_the_job_makes_it_uncacheable(project):
    project.write("weights", "old")
    started = reads.now(project.folder)
    assert set(Digests().since(["weights", "absent", "$HOME"], started)) == {"weights", "absent", "$HOME"}
    project.write("weights", "new")
    assert Digests().since(["weights"], started) is None


def test_the_workers_list_is_read(project):
    assert reads.listed_in(project.write("reads", '"/a b"\n"$HOME"\n')) == ["/a b", "$HOME"]
    assert reads.listed_in(project.folder / "absent") == []


def test_an_old_file_moved_into_place_during_the_job_counts_as_a_change(project):
    os.utime(project.write("new", "new"), (1, 1))
    started = reads.now(project.folder)
    os.replace("new", "weights")
    assert Digests().since(["weights"], started) is None
