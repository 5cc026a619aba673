"""Input sets derived from the example, to catch the shapes, branches and values that an export bakes in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

import numpy as np
import torch

from .call import Call, Inputs
from .dynamic_axes import Axis

Axes = dict[str, dict[int, Axis]]
Sizes = dict[str, int]


def candidates(call: Call, axes: Axes, kind: str) -> Iterator[Inputs]:
    """Versions of the set `fresh` or `negated`, boldest first: eager torch may refuse some sizes.

    The fresh set has longer dynamic axes and the negated set shorter ones. The last candidate keeps every size.
    """
    tensors = call.leaves(call.example)
    example = {axis.name: tensors[path].shape[index] for path in axes for index, axis in axes[path].items()}
    bounds = {axis.name: axis for spec in axes.values() for axis in spec.values()}
    tried: list[Sizes] = []
    for wanted in _sizes(example, longer=kind == "fresh"):
        sizes = {name: _within(size, example[name], bounds[name]) for name, size in wanted.items()}
        if sizes not in tried:
            tried.append(sizes)
            yield _derive(call, axes, sizes, kind)


def _sizes(example: Sizes, longer: bool) -> Iterator[Sizes]:
    if longer:
        # Different sizes for different names show axes that were mixed up; equal steps keep unnamed axes together.
        yield {name: size + max(size // 2, 1) + place + 1 for place, (name, size) in enumerate(example.items())}
        bold = {name: size * 2 for name, size in example.items()}
    else:
        bold = {name: size // 2 if size > 1 else 2 for name, size in example.items()}
    yield bold
    yield {name: size + (1 if longer or size == 1 else -1) for name, size in example.items()}
    for size in dict.fromkeys(example.values()):
        yield {name: bold[name] for name in example if example[name] == size}
    for name in list(example)[:8]:
        yield {name: bold[name]}
    yield {}


def _within(size: int, example: int, axis: Axis) -> int:
    allowed = int(min(max(size, axis.low), axis.high))
    if allowed != example:
        return allowed
    return example + 1 if example + 1 <= axis.high else max(example - 1, axis.low)


def _derive(call: Call, axes: Axes, sizes: Sizes, kind: str) -> Inputs:
    change = changer(kind)

    def derive(path: str, original: Any) -> Any:
        tensor = original.detach()
        for index, axis in axes.get(path, {}).items():
            if axis.name in sizes and tensor.shape[index]:
                tiled = torch.arange(sizes[axis.name], device=tensor.device) % tensor.shape[index]
                tensor = tensor.index_select(index, tiled)
        return change(tensor, original)

    return call.replace(call.example, derive)


def changer(kind: str) -> Callable[[Any, Any], Any]:
    """Gives each tensor of one set, in turn, the floats of that `kind`, from it and the example's tensor."""
    # numpy's legacy generator gives the same numbers in every release, so equal graphs share an inference.
    generator, change = np.random.RandomState(0), _fresh if kind == "fresh" else _negated
    return lambda tensor, example: _change_floats(tensor, lambda values: change(values, _doubles(example), generator))


def _doubles(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).double().numpy()


def _change_floats(tensor: Any, change: Callable[[Any], Any]) -> Any:
    """Infinities and NaNs, as in an attention mask, stay where they are."""
    if not (tensor.is_floating_point() or tensor.is_complex()):
        return tensor
    values = _doubles(tensor)
    with np.errstate(all="ignore"):
        changed = torch.from_numpy(np.where(np.isfinite(values), change(values), values))
    return (torch.view_as_complex(changed) if tensor.is_complex() else changed).to(tensor.device, tensor.dtype)


def _fresh(values: Any, example: Any, generator: Any) -> Any:
    finite = example[np.isfinite(example)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    if low == high:
        low, high = low - max(abs(low), 1.0), high + max(abs(high), 1.0)
    share = generator.random_sample(values.shape)
    return low * (1 - share) + high * share


def _negated(values: Any, example: Any, generator: Any) -> Any:
    # Not a power of two, which would leave every mantissa as it was.
    return values * -1.7


def nudged(call: Call, inputs: Inputs, seed: int) -> Inputs:
    """`inputs` with each float moved by about one rounding error."""
    generator = np.random.RandomState(seed)

    def nudge(path: str, tensor: Any) -> Any:
        return _change_floats(
            tensor.detach(),
            lambda values: values * (1 + torch.finfo(tensor.dtype).eps * generator.choice([-1, 1], values.shape)),
        )

    return call.replace(inputs, nudge)
