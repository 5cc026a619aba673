"""One module for each runtime. It loads a model and runs a feed as the runtime's manual says, with no other help.

A module offers `load(model, registered) -> Session`, where `registered` is whatever the case's kernels file returned,
and may offer `warm_up(path)`, which is called once before any fork and must start no thread.
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple


class Model(NamedTuple):
    path: str
    outputs: list[str]


# Takes the inputs by name, in the graph's order, and gives the outputs in the graph's order.
Session = Callable[[dict[str, Any]], list[Any]]
