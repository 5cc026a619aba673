"""Changes to a sample's values, where random ones would show nothing or have no one right answer."""

from __future__ import annotations

import math
from typing import Callable

import torch

from .sample import Sample, Unfit


def with_zeros(sample: Sample) -> Sample:
    """Zeros at other places in each tensor, since random floats are all true."""
    for position, value in enumerate(sample.args):
        if isinstance(value, torch.Tensor):
            sample = _planted(sample, position, [0], every=3 + position)
    return sample


def with_rare_zeros(sample: Sample) -> Sample:
    return _planted(sample, 0, [0], every=7)


def with_rare_values(sample: Sample) -> Sample:
    first = sample.args[0]
    kept = torch.arange(first.numel()).reshape(first.shape) % 7 == 1
    return sample.replace(0, torch.where(kept, first, torch.zeros_like(first)))


def with_nans(sample: Sample) -> Sample:
    return _planted(sample, 0, [math.nan], every=7) if sample.args[0].is_floating_point() else sample


def with_non_finite(sample: Sample) -> Sample:
    values = [math.nan, math.inf, -math.inf]
    return _planted(sample, 0, values, every=3) if sample.args[0].is_floating_point() else sample


def with_matches(sample: Sample) -> Sample:
    """Every other element of the first operand becomes one of the second's."""
    first, second = sample.args[:2]
    if not isinstance(second, torch.Tensor) or not second.numel():
        return sample
    places = torch.arange(first.numel()).reshape(first.shape)
    return sample.replace(0, torch.where(places % 2 == 0, second.reshape(-1)[places % second.numel()], first))


def with_repeats(sample: Sample) -> Sample:
    first = sample.args[0]
    return sample.replace(0, first.abs().round() % 4) if first.is_floating_point() else sample


def without_ties(sample: Sample) -> Sample:
    first = sample.args[0]
    if len(set(first.reshape(-1).tolist())) == first.numel():
        return sample
    distinct = torch.randperm(first.numel()).reshape(first.shape).to(first.dtype)
    if len(set(distinct.reshape(-1).tolist())) < first.numel():
        raise Unfit("its samples have ties, whose order is not defined")
    return sample.replace(0, distinct)


def non_negative(sample: Sample) -> Sample:
    return sample.replace(0, sample.args[0].abs()) if sample.args[0].is_floating_point() else sample


def above(low: float) -> Callable[[Sample], Sample]:
    """For operators whose samples lie mostly outside their domain."""
    return lambda sample: sample.map(lambda tensor: tensor.abs() + low if tensor.is_floating_point() else tensor)


def with_order(order: int) -> Callable[[Sample], Sample]:
    """The samples of `polygamma` and `mvlgamma` don't follow the order that their variant names."""
    return lambda sample: above(order / 2)(sample).replace(1, order)


def in_thousands(sample: Sample) -> Sample:
    return sample.replace(0, sample.args[0] * 1000)


def smaller_slice_scatter(sample: Sample) -> Sample:
    target, source, dim = sample.args[:3]
    corner = tuple(slice(None if axis == dim else 2) for axis in range(target.dim()))
    return sample.replace(0, target[corner]).replace(1, source[corner])


def smaller_ctc_loss(sample: Sample) -> Sample:
    log_probs, targets = sample.args[:2]
    return Sample((log_probs[:6, :2], targets[:2, :3], torch.tensor([6, 5]), torch.tensor([3, 2])), sample.kwargs)


def with_short_shifts(sample: Sample) -> Sample:
    """Shifting a negative number, or out of the type, is undefined."""
    return sample.replace(0, sample.args[0].abs()).replace(1, abs(sample.args[1]) % 4)


def with_own_shape(sample: Sample) -> Sample:
    return sample.replace(1, tuple(sample.args[0].shape))


def _planted(sample: Sample, position: int, values: list[float], every: int) -> Sample:
    tensor = sample.args[position]
    flat = tensor.reshape(-1).clone()
    for count, place in enumerate(range(1, len(flat), every)):
        flat[place] = values[count % len(values)]
    return sample.replace(position, flat.reshape(tensor.shape))
