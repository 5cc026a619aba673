import pytest

from mock_index import serving
from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.store import GB, Store


@pytest.fixture
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"), budget=100)


@pytest.fixture
def indexes(project, tmp_path_factory, monkeypatch):
    with serving(tmp_path_factory.mktemp("indexes"), monkeypatch) as served:
        for name, version in (("numpy", "1.0"), ("numpy", "2.0"), ("onnxruntime", "1.20.1")):
            served.add("main", name, version)
        served.add("main", "onnxruntime", "1.32.0", needs=["flatbuffers>=2"])
        served.add("main", "flatbuffers", "2.0")
        yield served


@pytest.fixture
def new_run(store, indexes):
    """Ends the run before it, and gives a new one's builder."""
    store.budget, builders = 10 * GB, [Builder(store, print)]

    def start():
        builders[-1].close()
        builders.append(Builder(store, print))
        return builders[-1]

    yield start
    builders[-1].close()
