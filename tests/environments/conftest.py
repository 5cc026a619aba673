import pytest

from onnx_matrix.environments.store import Store


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    return Store(tmp_path / "store", budget=100)
