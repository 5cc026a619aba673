"""Measure how one output differs from its reference, a piece at a time."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from ..protocol import Compared, Described, Difference, Tolerance
from .tolerance import PIECE, Allowance, doubles


def compare(got: Any, reference: Any, tolerance: Tolerance, noise: Any = None, again: Any = None) -> Compared:
    """`again` is a second reference, if it differed."""
    padded = got.squeeze().shape == reference.squeeze().shape or got.size == reference.size == 0
    same_elements = got.shape == reference.shape or (got.ndim != reference.ndim and padded)
    compared = Compared(_describe(got), _describe(reference), same_elements)
    if same_elements and all((got.dtype.kind == kind) == (reference.dtype.kind == kind) for kind in "Uc"):
        compared = dataclasses.replace(compared, difference=_difference(got, reference, tolerance, noise))
    return dataclasses.replace(compared, again=None if again is None else compare(again, reference, tolerance, noise))


def _describe(array: Any) -> Described:
    return Described(array.shape, "text" if array.dtype.kind == "U" else array.dtype.name)


def _difference(got: Any, reference: Any, tolerance: Tolerance, noise: Any) -> Difference:
    got, reference = got.reshape(-1), reference.reshape(-1)
    if reference.dtype.kind == "U":
        return Difference(int((got != reference).sum()), got.size)
    dtype = reference.real.dtype.name if reference.dtype.kind == "c" else reference.dtype.name
    dtype = "float32" if dtype == "float64" and got.dtype == np.float32 else dtype
    allowance = Allowance(reference, dtype, noise, tolerance) if "float" in dtype else None
    count, total, error, largest, non_finite = 0, 0, 0.0, 0.0, False
    for piece in (slice(start, start + PIECE) for start in range(0, got.size, PIECE)):
        with np.errstate(all="ignore"):
            have, want = doubles(got[piece]), doubles(reference[piece])
            errors = np.abs(have - want)
            if allowance:
                close = (errors <= allowance.of(want)) & np.isfinite(have) & np.isfinite(want)
                wrong = ~(close | (have == want) | (np.isnan(have) & np.isnan(want)))
            else:
                wrong = _unequal(got[piece], reference[piece])
        errors = errors[wrong]
        count, total = count + len(errors), total + wrong.size
        error = max(error, float(errors[np.isfinite(errors)].max(initial=0)))
        largest = max(largest, float(np.abs(want[np.isfinite(want)]).max(initial=0)))
        non_finite = non_finite or not np.isfinite(errors).all()
    return Difference(count, total, error, largest, non_finite)


def _unequal(got: Any, reference: Any) -> Any:
    if got.dtype == reference.dtype:
        return got != reference
    # Python compares an int with a float exactly; numpy would round both to float64 first.
    one, other = ((each if each.dtype.kind in "biu" else doubles(each)).astype(object) for each in (got, reference))
    return np.asarray(one != other, bool)
