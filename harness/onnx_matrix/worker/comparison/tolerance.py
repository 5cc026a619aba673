"""How far a float may be from the reference. docs/verdicts.md gives the reasons."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..protocol import Tolerance

Array = Any
PIECE = 1 << 20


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


class Allowance:
    """The largest error that passes, for the elements of a reference that is judged as `dtype`."""

    def __init__(self, whole: Array, dtype: str, noise: Array | None, own: Tolerance) -> None:
        precision = _PRECISIONS.get(dtype, _EXACT)
        self._relative = precision.relative if own.rtol is None else own.rtol
        self._floors = [(np.inf, own.atol or 0.0)]
        if own.atol is not None:
            return
        # The scale of a large output is taken from a sample.
        chosen = slice(None) if whole.size <= PIECE else np.random.RandomState(0).randint(whole.size, size=PIECE)
        reference = doubles(whole.reshape(-1)[chosen])
        magnitude = np.where(np.isfinite(reference), np.abs(reference), 0)
        moved = np.zeros_like(magnitude) if noise is None else doubles(noise.reshape(-1)[chosen])
        distinct = np.unique(magnitude[np.isfinite(reference)])
        floor = max(precision.of_scale * _scale(distinct), min(precision.most_noise, 10 * moved.max(initial=0)))
        self._floors = [(np.inf, floor)]
        # A mask's magnitude says nothing of the values beside it, which are held to a scale and a noise of their own.
        for below in (*_below_wide_gaps(distinct), *_below_added_mask(reference, distinct)):
            noisiest = moved[magnitude <= below[-1]].max(initial=0)
            self._floors.append((below[-1], max(precision.of_scale * (_scale(below) or 1), 10 * noisiest)))

    def of(self, reference: Array) -> Array:
        magnitude = np.where(np.isfinite(reference), np.abs(reference), 0)
        floors = [np.where(magnitude <= top, floor, np.inf) for top, floor in self._floors]
        return self._relative * magnitude + np.minimum.reduce(floors)


def doubles(array: Array) -> Array:
    return (np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array).astype(np.float64)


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
