"""Eviction and locks. Sizes are those that the store has recorded."""

import os
import shutil
import subprocess
import sys

import pytest

from onnx_matrix import SetupError
from onnx_matrix.environments import store as storing
from onnx_matrix.environments.store import GB, disk_usage


@pytest.fixture
def filled(store):
    for used, name in enumerate(("old", "middle", "new")):
        store.folder(name).mkdir(parents=True)
        (store.folder(name) / "size").write_text("30")
        os.utime(store.folder(name), (used, used))
    return store


def reserve(store, size, may_wait=False):
    said = []
    store.reserve("wanted", size, lambda release: may_wait and release.in_use, said.append)
    return [release.name for release in store.releases()], said


def test_only_as_much_is_evicted_as_is_needed_least_recently_used_first(filled):
    assert (filled.has_room("wanted", 10), filled.has_room("wanted", 11)) == (True, False)
    filled.touch("old")
    left, said = reserve(filled, 40)
    assert (set(left), said) == ({"old", "new", "wanted"}, ["Evicted middle to free 0.0 GB"])
    assert sum(release.bytes for release in filled.releases()) == 100


def test_a_release_in_use_is_never_evicted(filled):
    with filled.claim("old", shared=True):
        assert [release.in_use for release in filled.releases()] == [True, False, False]
        left, said = reserve(filled, 90)
    assert left == ["old", "wanted"]
    assert said[-1].startswith("Going over the disk budget")


def test_a_run_waits_for_another_to_let_go(filled, monkeypatch):
    with filled.claim("old", shared=True) as other:
        monkeypatch.setattr(storing.time, "sleep", lambda seconds: other.release())
        left, said = reserve(filled, 90, may_wait=True)
    assert left == ["wanted"]
    assert [line.split()[0] for line in said] == ["Evicted", "Evicted", "Waiting", "Evicted"]


def test_a_disk_that_is_too_small_is_said_before_any_download(store, monkeypatch):
    usage = shutil.disk_usage(store.root)._replace(free=2 * GB)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(SetupError, match=r"needs about 5\.5 GB, with room to work in, and the disk has 2\.0 GB free"):
        reserve(store, 5 * GB)
    assert store.releases() == []


def test_hard_links_count_once_and_eviction_frees_them_all(store):
    folder = store.folder("torch")
    (folder / "uv").mkdir(parents=True)
    (folder / "uv" / "library").write_bytes(os.urandom(100_000))
    (folder / "size").symlink_to("nowhere")
    alone = disk_usage(folder)
    os.link(folder / "uv" / "library", folder / "library")
    assert store.releases()[0].bytes == alone >= 100_000
    (store.root / "trash-of-an-interrupted-eviction").mkdir()
    assert store.evict("torch")
    assert (disk_usage(store.root), list(store.root.glob("trash-*"))) == (0, [])


def test_readers_share_a_lock_and_a_writer_has_it_alone(store):
    with store.claim("a", shared=True), store.claim("a", shared=True):
        assert not store.claim("a").acquire(wait=False)
    with store.claim("a"):
        assert not store.claim("a", shared=True).acquire(wait=False)
    assert not store.is_claimed("a")


def test_a_lock_dies_with_its_holder(store):
    assert not store.is_claimed("a")
    hold = "import onnx_matrix.environments.store as s, sys; c = s.Store(s.Path(sys.argv[1])).claim('a', shared=True)"
    command = [sys.executable, "-c", f"{hold}; c.acquire(); print(flush=True); input()", store.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert store.is_claimed("a")
        holder.kill()
    assert not store.is_claimed("a")
