"""The `.npz` files in which tensors travel. A member is `<set>.<index>`, with `@<dtype>` if it holds raw bits."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
INPUTS = "inputs.npz"
REFERENCE = "reference.npz"
OUTPUTS = "outputs.npz"
_SMALL_BYTES = 10**7


def load(path: Path) -> Arrays:
    """Nothing, if the worker never got as far as writing the file."""
    try:
        # At one go if it is small: zipfile's many short reads each hand the interpreter to another thread.
        source = io.BytesIO(path.read_bytes()) if path.stat().st_size < _SMALL_BYTES else path
    except FileNotFoundError:
        return {}
    arrays = {}
    with np.load(source) as archive:
        for member in archive.files:
            name, _, dtype = member.partition("@")
            arrays[name] = archive[member]
            if dtype:
                import ml_dtypes

                arrays[name] = arrays[name].view(getattr(ml_dtypes, dtype))
    return arrays


def save(path: Path, arrays: Arrays) -> None:
    members = {}
    for name, array in arrays.items():
        if array.dtype.type.__module__.startswith("ml_dtypes"):
            members[f"{name}@{array.dtype.name}"] = array.view(f"u{array.dtype.itemsize}")
        else:
            members[name] = array
    np.savez(path, allow_pickle=False, **members)


def of_set(arrays: Arrays, index: int) -> list[Array]:
    found: list[Array] = []
    while f"{index}.{len(found)}" in arrays:
        found.append(arrays[f"{index}.{len(found)}"])
    return found
