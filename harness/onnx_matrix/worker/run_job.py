"""The job of a runtime's environment: load one model and run it on each input set."""

from __future__ import annotations

import importlib
import os
import runpy
import sys
from typing import Any

from . import reads, tensors
from .confinement import Refusal, off_the_clock, report, stage
from .runtimes import Model


def _adapter(runtime: str) -> Any:
    return importlib.import_module(f"{__package__}.runtimes.{runtime}")


def warm_up(setup: dict[str, Any]) -> None:
    adapter = _adapter(setup["library"])
    if hasattr(adapter, "warm_up"):
        adapter.warm_up(setup["model"])


def run(job: dict[str, Any]) -> None:
    with off_the_clock():
        adapter = _adapter(job["library"])
    inputs = tensors.load(job["inputs"])
    registered = _register_kernels(job) if job["kernels"] else None
    with stage("load"):
        session = adapter.load(Model(job["model"], job["outputs"]), registered)
    for index in range(job["sets"]):
        feed = {name: inputs[f"{index}.{position}"] for name, position in job["feeds"]}
        with stage("run"):
            outputs = session(feed)
        if any(isinstance(output, (list, dict)) or output is None for output in outputs):
            raise Refusal("the model returns a sequence, a map or an optional, which can't be compared")
        tensors.append(os.path.join(job["folder"], "outputs.npz"), {f"{index}.{i}": o for i, o in enumerate(outputs)})
        report(finished_sets=index + 1)


def _register_kernels(job: dict[str, Any]) -> Any:
    reads.track(job["reads"], job["temporary"], job["folder"])
    sys.path.insert(0, os.path.dirname(job["kernels"]))
    with stage("environment"):
        register = runpy.run_path(job["kernels"]).get(f"register_{job['library']}")
        report(registered=register is not None)
        return register() if register else None
