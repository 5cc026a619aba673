"""Tensors in `.npz` files. A type that numpy lacks is stored as raw bits, under the name `<name>@<dtype>`."""

from __future__ import annotations

import encodings.cp437  # noqa: F401  (zipfile would load it again in every fork)
import zipfile
from typing import Any, NamedTuple

import numpy as np


class Raw(NamedTuple):
    """The bits of a tensor whose dtype numpy lacks, one unsigned integer an element."""

    bits: Any
    dtype: str


def append(path: str, tensors: dict[str, Any]) -> None:
    """Add arrays and `Raw`s to the file, which is whole again when this returns."""
    with zipfile.ZipFile(path, "a") as archive:
        for name, value in tensors.items():
            tensor = _storable(value)
            name, array = (f"{name}@{tensor.dtype}", tensor.bits) if isinstance(tensor, Raw) else (name, tensor)
            with archive.open(zipfile.ZipInfo(name + ".npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str) -> dict[str, Any]:
    with np.load(path) as archive:
        members = ((member.partition("@"), archive[member]) for member in archive.files)
        return {name: Raw(array, dtype) if dtype else array for (name, _, dtype), array in members}


def as_array(tensor: Any) -> Any:
    """An array with an ml_dtypes type in place of a `Raw`. Every environment that has onnx has that package."""
    if not isinstance(tensor, Raw):
        return tensor
    import ml_dtypes

    return tensor.bits.view(getattr(ml_dtypes, tensor.dtype))


def _storable(value: Any) -> Any:
    if isinstance(value, Raw):
        return value
    array = np.asarray(value, order="C")
    if array.dtype.kind == "O":
        return array.astype(str)
    if array.dtype.type.__module__.startswith("ml_dtypes"):
        return Raw(array.view(f"u{array.dtype.itemsize}"), array.dtype.name)
    return array
