"""Python source for values. A float is written with the fewest digits that give it back exactly."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np
import torch

from .sample import Unfit

WIDTH = 120
_INFERRED = (torch.float32, torch.int64, torch.bool)


class Name(str):
    """Stands for a tensor among the arguments, and is written as it is."""


def literal(value: Any) -> str:
    """Any argument but a tensor."""
    if isinstance(value, Name):
        return value
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, np.generic):
        return literal(value.item())
    if value is Ellipsis:
        return "..."
    if value is None or type(value) in (bool, int) or isinstance(value, (torch.dtype, torch.memory_format)):
        return repr(value)
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, complex):
        return f"complex({_number(value.real)}, {_number(value.imag)})"
    if isinstance(value, torch.device):
        return f'torch.device("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
    raise Unfit(f"its samples take a {type(value).__name__}, which has no literal")


def subscript(index: Any) -> str:
    """What goes between the brackets of `x[...]`."""
    if isinstance(index, slice):
        parts = (index.start, index.stop, index.step)
        return ":".join("" if part is None else literal(part) for part in parts).removesuffix(":")
    if isinstance(index, tuple) and index:
        return ", ".join(map(subscript, index)) + ("," if len(index) == 1 else "")
    return literal(index)


def tensor_literal(tensor: Any, indent: str = "", taken: int = 0) -> str:
    """It starts on a line that is indented by `indent` and has `taken` more characters."""
    dtype = "" if tensor.dtype in _INFERRED else f", dtype={tensor.dtype}"
    if not tensor.numel():
        return f"torch.zeros({literal(tuple(tensor.shape))}, dtype={tensor.dtype})"
    items = [_element(value, tensor.dtype) for value in tensor.reshape(-1).tolist()]
    short = f"torch.tensor({_nested(items, tuple(tensor.shape))}{dtype})"
    if len(indent) + taken + len(short) <= WIDTH:
        return short
    inner = indent + "    "
    if tensor.dim() == 2:
        size = tensor.shape[1]
        rows = [f"{inner}[{', '.join(items[start : start + size])}]," for start in range(0, len(items), size)]
        if max(map(len, rows)) <= WIDTH:
            return "\n".join(["torch.tensor([", *rows, f"{indent}]{dtype})"])
    step = (WIDTH - len(inner)) // (max(map(len, items)) + 2)
    lines = [", ".join(items[start : start + step]) + "," for start in range(0, len(items), step)]
    reshape = "" if tensor.dim() == 1 else f".reshape{tuple(tensor.shape)}"
    return "\n".join(["torch.tensor([", *(inner + line for line in lines), f"{indent}]{dtype}){reshape}"])


def _nested(items: list[str], shape: tuple[int, ...]) -> str:
    if not shape:
        return items[0]
    step = len(items) // shape[0]
    return f"[{', '.join(_nested(items[start : start + step], shape[1:]) for start in range(0, len(items), step))}]"


def _element(value: Any, dtype: Any) -> str:
    if dtype in (torch.float64, torch.complex128) or isinstance(value, int):
        return literal(value)
    narrow = np.float16 if dtype == torch.float16 else np.float32
    if isinstance(value, complex):
        return literal(complex(float(str(narrow(value.real))), float(str(narrow(value.imag)))))
    return literal(float(str(narrow(value))))


def _number(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'float("{value}")'
