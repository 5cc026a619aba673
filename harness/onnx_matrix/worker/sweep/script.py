"""The text of a case script, and what it gives when run."""

from __future__ import annotations

import functools
import inspect
import itertools
import textwrap
from collections.abc import Sequence
from typing import Any
from unittest import mock

import torch

from .database import Operator
from .literals import WIDTH, Name, literal, subscript, tensor_literal
from .rules import Rule
from .sample import Sample, Unfit, tensors_in

_TEMPLATE = '''\
# /// script
# dependencies = ["torch"]
# [tool.onnx-matrix]
# name = "{name}"
# tags = ["{topic}", "{dtype}"]
{tolerance}# ///
"""{docstring}"""

import torch


class Net(torch.nn.Module):
    def forward({parameters}):
        return {expression}


model = Net().eval()
{inputs}
torch.onnx.export(model, {arguments}, "model.onnx")
'''
_RESERVED = ("self", "torch", "model", "input")


def topic(operator: Operator) -> str:
    return operator.name.partition(".")[0].lower() if "." in operator.name else "core"


def write(operator: Operator, rule: Rule, name: str, dtype: str, example: Sample, others: list[Sample] | None) -> str:
    """The script. With `others` None, it leaves further input sets to be derived from the example."""
    named, names = _named(operator, rule, example)
    expression = rule.keep.format(_call(operator, rule, named))
    tensors = example.tensors()
    remarks = [rule.remark] if rule.remark else []
    if not tensors:
        result = operator.result(example)
        names, tensors = [Name("x")], [torch.zeros_like(result)]
        expression = f"x {'|' if result.dtype == torch.bool else '+'} {expression}"
        remarks.append("The result is added to x so that the graph has an input.")
    inputs = [f"{key} = {tensor_literal(tensor, taken=len(key) + 3)}" for key, tensor in zip(names, tensors)]
    if others is not None:
        inputs += _other_inputs(others)
    release = torch.__version__.partition("+")[0]
    summary = f"torch.{operator.name} on {dtype}, from an OpInfo sample of torch {release}."
    return _TEMPLATE.format(
        name=name,
        topic=topic(operator),
        dtype=dtype,
        tolerance="# rtol = 0.0\n# atol = 0.0\n" if rule.exact else "",
        docstring=f"{summary}\n\n{textwrap.fill(' '.join(remarks), WIDTH)}\n" if remarks else summary,
        parameters=", ".join(["self", *names]),
        expression=expression,
        inputs="\n".join(inputs),
        arguments=literal(tuple(names)),
    )


def run(text: str) -> list[Any]:
    """What the script's model returns in eager mode, for the example and then for each of `OTHER_INPUTS`."""
    scope: dict[str, Any] = {}
    with mock.patch.object(torch.onnx, "export") as export:
        exec(text, scope)
    model, example, _ = export.call_args.args
    return [model(*inputs) for inputs in (example, *scope.get("OTHER_INPUTS", ()))]


def _other_inputs(others: Sequence[Sample]) -> list[str]:
    lines = ["# Arbitrary values would not suit this operator, so none are derived from the example."]
    if not others:
        return [*lines, "OTHER_INPUTS = []"]
    lines.append("OTHER_INPUTS = [")
    for other in others:
        tensors = [f"        {tensor_literal(tensor, ' ' * 8, taken=1)}," for tensor in other.tensors()]
        lines += ["    (", *tensors, "    ),"]
    return [*lines, "]"]


def _named(operator: Operator, rule: Rule, sample: Sample) -> tuple[Sample, list[Name]]:
    """The sample with a name in place of each tensor, and those names."""
    spare = itertools.chain("xyzuvw", (f"t{number}_" for number in itertools.count()))
    labels = [*_parameters(operator), *[""] * len(sample.args)][: len(sample.args)] + list(sample.kwargs)
    if rule.swapped:
        labels[:2] = reversed(labels[:2])
    names: list[Name] = []
    for label, value in zip(labels, (*sample.args, *sample.kwargs.values())):
        count = len(tensors_in(value))
        if count and (not label or label in _RESERVED or label in names):
            label = next(letter for letter in spare if letter not in labels)
        names += [Name(label)] if count == 1 else [Name(f"{label}{number}") for number in range(count)]
    remaining = iter(names)
    return sample.map(lambda _: next(remaining)), names


def _parameters(operator: Operator) -> list[str]:
    """The names of the positional parameters. Functions written in C don't tell."""
    try:
        parameters = inspect.signature(functools.reduce(getattr, operator.name.split("."), torch)).parameters
    except (TypeError, ValueError):
        return []
    return [name for name, parameter in parameters.items() if parameter.kind == parameter.POSITIONAL_OR_KEYWORD]


def _call(operator: Operator, rule: Rule, named: Sample) -> str:
    if operator.key == "__getitem__":
        return f"{named.args[0]}[{subscript(named.args[1])}]"
    if any(name.startswith("_") for name in named.kwargs):
        raise Unfit("its samples use a private argument")
    args = (named.args[1], named.args[0], *named.args[2:]) if rule.swapped else named.args
    words = [*map(literal, args), *(f"{name}={literal(value)}" for name, value in named.kwargs.items())]
    function = f"torch.{operator.key}"
    if operator.key.endswith("_") and not operator.key.endswith("__"):
        function = f"{words.pop(0)}.clone().{operator.key}"
    elif operator.is_method:
        function = f"{words.pop(0)}.{operator.key}"
        if not callable(getattr(torch.Tensor, operator.key)):
            return function
    if len(f"        return {rule.keep}{function}{', '.join(words)}") <= WIDTH:
        return f"{function}({', '.join(words)})"
    return "\n".join([f"{function}(", *(f"            {word}," for word in words), "        )"])
