"""A folder of real inputs: one `.npz` file for each input set."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import reads
from .channel import Skip

MOST = 1000


def files_in(folder: str) -> list[str]:
    names = sorted(name for name in os.listdir(folder) if name.lower().endswith(".npz") and not name.startswith("."))
    return [os.path.join(folder, name) for name in names]


def read(folder: str, inputs: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    """Each file's arrays, in the order of `inputs`, which has the names that each input goes by."""
    reads.add(folder, "/")
    sets: dict[str, list[Any]] = {}
    for path in files_in(folder):
        name = os.path.basename(path)
        try:
            with np.load(path) as file:
                arrays = dict(file)
        except Exception as error:
            raise Skip(f"the sample {name} can't be read as numpy.savez writes it: {error}") from error
        for place, names in enumerate(inputs):
            key = next((each for each in (*names, f"arr_{place}") if each in arrays), None)
            if key is None:
                raise Skip(f"the sample {name} has {', '.join(arrays) or 'no array'}, and the model takes {names[0]}")
            sets.setdefault(name, []).append(arrays[key])
    if len(sets) > MOST:
        raise Skip(f"there are more than the limit of {MOST} samples")
    return sets
