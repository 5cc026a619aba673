"""The arguments of one call of an operator, and ways to walk them."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import torch


class Unfit(Exception):
    """A sample can't become a case. The message says why, as a reason for leaving its operator out."""


def one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:200]


class Sample(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def tensors(self) -> list[Any]:
        return tensors_in([self.args, list(self.kwargs.values())])

    def map(self, function: Callable[[Any], Any]) -> Sample:
        """The sample with `function(tensor)` in place of each tensor, in the order of `tensors`."""
        return Sample(_map(function, self.args), {name: _map(function, value) for name, value in self.kwargs.items()})

    def copy(self) -> Sample:
        return self.map(lambda tensor: tensor.detach().clone())

    def replace(self, position: int, value: Any) -> Sample:
        return Sample((*self.args[:position], value, *self.args[position + 1 :]), self.kwargs)

    def without(self, *names: str) -> Sample:
        return Sample(self.args, {name: value for name, value in self.kwargs.items() if name not in names})

    def form(self) -> str:
        """Equal for two samples that differ only in the values of their tensors."""
        return repr(self.map(lambda tensor: (tensor.dtype, tensor.shape)))


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, (tuple, list)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def doubles(tensor: Any) -> Any:
    """A numpy array of float64, with a complex number as a trailing pair."""
    tensor = tensor.detach()
    return (torch.view_as_real(tensor.to(torch.complex128).clone()) if tensor.is_complex() else tensor).double().numpy()


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        items = [_map(function, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return function(value) if isinstance(value, torch.Tensor) else value
