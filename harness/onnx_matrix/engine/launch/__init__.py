"""The two ways to get a worker to perform an order. `worker/launch/` has the other end of each."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from onnx_matrix.engine.slots import Slots
from onnx_matrix.environments.spec import Spec
from onnx_matrix.records.errors import SetupError
from onnx_matrix.worker.protocol import Order, Outcome, Setup

START_SECONDS = 600
# A forked child hangs if its parent has used a thread pool.
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RAYON")


class WorkerLostError(SetupError):
    """The worker went away without an answer."""

    def __init__(self, spec: Spec, when: str, log: str) -> None:
        said = "".join(f": {line}" for line in log.strip().splitlines()[-1:])
        super().__init__(f"the environment of {str(spec).strip()} doesn't work: the worker ended {when}{said}")


class Means(NamedTuple):
    """What a launcher works with."""

    interpreter: Callable[[Spec], Awaitable[str]]
    slots: Slots
    parallel: int
    scratch: Path


class Launcher(Protocol):
    async def perform(self, spec: Spec, setup: Setup, order: Order, begin: Callable[[], None]) -> Outcome:
        """Under the order's limits, on a core of its own. `begin` is called when the waiting is over."""

    def retire(self, release: str) -> None:
        """End the idle workers of a release."""

    async def close(self) -> None:
        """Leave no process. No order is under way."""


def variables(python: str, managed: bool) -> dict[str, str]:
    """The environment variables of a worker."""
    found = dict(os.environ)
    found |= {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD}
    found |= {"ORT_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false", "PYTHONHASHSEED": "0"}
    found |= {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "NO_COLOR": "1"}
    found["PATH"] = os.pathsep.join([os.path.dirname(python), found.get("PATH", os.defpath)])
    for name in ("PYTHONWARNINGS", "PYTHONOPTIMIZE", "PYTHONINSPECT"):
        found.pop(name, None)
    if managed:
        # uv writes no bytecode, and without it every import takes two or three times as long.
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "PYTHONHOME"):
            found.pop(name, None)
    return found
