"""Answer the controller's request with one JSON object a line.

The first line has `missing` (a package), `unknown` (a pattern, with the `choices`) or `total`. That many lines follow,
one for each operator and dtype, with its `scripts` or the `reason` why there are none.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import sys
import warnings
from typing import Any

from .isolation import isolated


def answer() -> None:
    request = json.load(sys.stdin)
    channel = os.fdopen(os.dup(1), "w")
    # Whatever torch prints must not be taken for an answer.
    os.dup2(2, 1)
    warnings.simplefilter("ignore")

    def send(**line: Any) -> None:
        print(json.dumps(line), file=channel, flush=True)

    try:
        operators = importlib.import_module(f"{__package__}.database").operators()
    except ModuleNotFoundError as error:
        if not error.name or "." in error.name:
            raise
        send(missing=error.name)
        return
    patterns = request["operators"]
    for pattern in patterns:
        if not any(operator.matches(pattern) for operator in operators):
            send(unknown=pattern, choices=sorted({name for operator in operators for name in operator.names}))
            return
    chosen = [operator for operator in operators if not patterns or any(map(operator.matches, patterns))]
    send(total=len(chosen) * len(request["dtypes"]))
    generate = importlib.import_module(f"{__package__}.generator").generate
    for operator in chosen:
        for dtype in request["dtypes"]:
            outcome = isolated(functools.partial(generate, operator, dtype, request["samples"]), request["timeout"])
            send(operator=operator.name, label=operator.label, dtype=dtype, **outcome)
