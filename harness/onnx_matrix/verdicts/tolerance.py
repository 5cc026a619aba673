"""How far a float may be from the reference. docs/verdicts.md gives the reasons."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from onnx_matrix.verdicts.arrays import Array


class Tolerance(Struct, frozen=True):
    """A case's own, in place of the defaults."""

    rtol: float | None = None
    atol: float | None = None


class _Precision(NamedTuple):
    relative: float
    of_scale: float
    most_noise: float


_PRECISIONS = {
    "float64": _Precision(1e-6, 1e-7, 1e-8),
    "float32": _Precision(1e-3, 1e-4, 1e-5),
    "float16": _Precision(1e-2, 4e-3, 4e-3),
    "bfloat16": _Precision(4e-2, 2e-2, 2e-2),
}
# In eight bits or fewer, one step is a wrong answer.
_EXACT = _Precision(0, 0, 0)
_SMALLEST_MASK = 1e3
_MASK_GAP = 100
# A mask that was added to scores may be as small as Swin's -100, or stand close to large scores.
_SMALLEST_ADDED_MASK = 50
_ADDED_MASK_GAP = 8
_FEWEST_MASKED = 8


def allowance(reference: Array, dtype: str, noise: Array | None, own: Tolerance) -> Array:
    """The largest error that passes, for each element of a float64 `reference` that was of `dtype`."""
    precision = _PRECISIONS.get(dtype, _EXACT)
    magnitude = np.where(np.isfinite(reference), np.abs(reference), 0)
    relative: Array = (precision.relative if own.rtol is None else own.rtol) * magnitude
    if own.atol is not None:
        return relative + own.atol
    moved = np.zeros_like(magnitude) if noise is None else noise.astype(np.float64)
    distinct = np.unique(magnitude[np.isfinite(reference)])
    floor = max(precision.of_scale * _scale(distinct), min(precision.most_noise, 10 * moved.max(initial=0)))
    floors: Array | float = floor
    # A mask's magnitude says nothing of the values beside it, which are held to a scale and a noise of their own.
    for below in (*_below_wide_gaps(distinct), *_below_added_mask(reference, distinct)):
        small = magnitude <= below[-1]
        own_floor = max(precision.of_scale * (_scale(below) or 1), 10 * moved[small].max(initial=0))
        floors = np.where(small, np.minimum(floors, own_floor), floors)
    return relative + floors


def _scale(distinct: Array) -> float:
    return float(max(min(1, distinct[-1]), distinct[(len(distinct) - 1) // 2])) if len(distinct) else 0.0


def _below_wide_gaps(distinct: Array) -> list[Array]:
    """The magnitudes under each wide gap that has only large ones above it."""
    gaps = np.flatnonzero((distinct[1:] >= _SMALLEST_MASK) & (distinct[1:] / _MASK_GAP >= distinct[:-1]))
    return [distinct[: gap + 1] for gap in gaps]


def _below_added_mask(reference: Array, distinct: Array) -> list[Array]:
    """The magnitudes under a tight cluster of many large negative values, if there is one."""
    top = distinct.max(initial=0)
    below = distinct[distinct < top / 2]
    if top < _SMALLEST_ADDED_MASK or not len(below) or below[-1] > top / _ADDED_MASK_GAP:
        return []
    cluster = reference[np.isfinite(reference) & (np.abs(reference) >= top / 2)]
    return [below] if len(cluster) >= _FEWEST_MASKED and (cluster < 0).all() else []
