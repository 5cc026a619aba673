"""Compare one output with its reference."""

import numpy as np
from msgspec.structs import replace

from onnx_matrix.records.cell import Deviation, Stage, Status, Symptom
from onnx_matrix.verdicts.arrays import Array
from onnx_matrix.verdicts.tolerance import Tolerance, allowance
from onnx_matrix.verdicts.verdict import PASS, Verdict


def compare(
    name: str,
    got: Array,
    reference: Array,
    tolerance: Tolerance,
    *,
    noise: Array | None = None,
    again: Array | None = None,
    is_number: bool = False,
) -> Verdict:
    """`pass`, `partial` or `fail`. `again` is a second reference, if it differed. A Python number has no dtype."""
    unsteady = _verdict(Status.PARTIAL, Symptom.UNVERIFIED, name, "the reference differs from one run to the next")
    if again is not None and again.shape != reference.shape:
        return unsteady
    caveats = []
    if got.shape != reference.shape:
        shapes = f"shape {got.shape}, expected {reference.shape}"
        alike = got.squeeze().shape == reference.squeeze().shape or got.size == reference.size == 0
        if got.ndim == reference.ndim or not alike:
            return _verdict(Status.FAIL, Symptom.SHAPE, name, shapes)
        got = got.reshape(reference.shape)
        caveats.append(_verdict(Status.PARTIAL, Symptom.SHAPE, name, f"right values with {shapes}"))
    if got.dtype != reference.dtype and not (is_number or (_is_text(got) and _is_text(reference))):
        dtypes = f"dtype {got.dtype.name}, expected {reference.dtype.name}"
        if _is_text(got) or _is_text(reference) or (got.dtype.kind == "c") != (reference.dtype.kind == "c"):
            return _verdict(Status.FAIL, Symptom.DTYPE, name, dtypes)
        caveats.append(_verdict(Status.PARTIAL, Symptom.DTYPE, name, f"right values with {dtypes}"))
    if again is not None and _wrong(again, reference, tolerance, noise).any():
        return unsteady
    wrong = _wrong(got, reference, tolerance, noise)
    if wrong.any():
        return _wrong_values(name, got, reference, wrong)
    return unsteady if again is not None else next(iter(caveats), PASS)


def _is_text(array: Array) -> bool:
    return array.dtype.kind in "USO"


def _doubles(array: Array) -> Array:
    return (np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array).astype(np.float64)


def _wrong(got: Array, reference: Array, tolerance: Tolerance, noise: Array | None) -> Array:
    if _is_text(reference):
        return np.asarray(got.astype(str) != reference.astype(str))
    if "float" not in reference.dtype.name and reference.dtype.kind != "c":
        if got.dtype == reference.dtype:
            return np.asarray(got != reference)
        # Python compares an int with a float exactly; numpy would round both to float64 first.
        return np.asarray(_numbers(got) != _numbers(reference), bool)
    dtype = reference.real.dtype.name if reference.dtype.kind == "c" else reference.dtype.name
    if dtype == "float64" and got.dtype == np.float32:
        dtype = "float32"
    with np.errstate(all="ignore"):
        have, want = _doubles(got), _doubles(reference)
        close = np.abs(have - want) <= allowance(want, dtype, noise, tolerance)
    return np.asarray(
        ~((close & np.isfinite(have) & np.isfinite(want)) | (have == want) | (np.isnan(have) & np.isnan(want)))
    )


def _numbers(array: Array) -> Array:
    return (array if array.dtype.kind in "biu" else array.astype(np.float64)).astype(object)


def _wrong_values(name: str, got: Array, reference: Array, wrong: Array) -> Verdict:
    count = f"{int(wrong.sum())} of {wrong.size} values differ"
    if _is_text(reference):
        return _verdict(Status.FAIL, Symptom.VALUES, name, count)
    with np.errstate(all="ignore"):
        have, want = _doubles(got), _doubles(reference)
        errors = np.abs(have - want)[wrong]
    error = float(errors[np.isfinite(errors)].max(initial=0))
    largest = float(np.abs(want[np.isfinite(want)]).max(initial=0))
    details = [f"by up to {error:.3g}"] if error else []
    if not np.isfinite(errors).all():
        details.append("with NaN or infinity in other places")
    verdict = _verdict(Status.FAIL, Symptom.VALUES, name, ", ".join([count, *details]))
    return replace(verdict, deviation=Deviation(name, int(wrong.sum()), wrong.size, error, largest))


def _verdict(status: Status, symptom: Symptom, name: str, text: str) -> Verdict:
    return Verdict(status=status, stage=Stage.COMPARE, symptom=symptom, message=f"output {name}: {text}")
