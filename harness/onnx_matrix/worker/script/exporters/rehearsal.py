"""Capture and decompose a model once for all of dynamo's opsets, which is most of a small export's time.

A rehearsal is a real export that stops after those two steps, and keeps their results for the forks that follow. It
wraps two of torch's private functions. Without them there is no rehearsal.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable


class _Rehearsed(BaseException):
    pass


def rehearse(export: Callable[[], object]) -> bool:
    """Whether later exports of the same call, in forks of this process, will find the work done."""
    core: Any = sys.modules.get("torch.onnx._internal.exporter._core")
    try:
        strategy = core._capture_strategies.CaptureStrategy
        capture, prepare = strategy.__call__, core._prepare_exported_program_for_export
    except AttributeError:
        return False
    captured: dict[type, Any] = {}
    prepared: dict[frozenset[object], Any] = {}

    def capture_once(own: Any, *arguments: Any, **options: Any) -> Any:
        if type(own) not in captured:
            captured[type(own)] = capture(own, *arguments, **options)
        return captured[type(own)]

    def prepare_once(program: Any, *, registry: Any) -> Any:
        # What is decomposed depends on which operators the opset has a translation for.
        operators = frozenset(registry.functions)
        if operators not in prepared:
            prepared[operators] = prepare(program, registry=registry)
        if rehearsing:
            raise _Rehearsed
        return prepared[operators]

    strategy.__call__, core._prepare_exported_program_for_export = capture_once, prepare_once
    rehearsing = True
    with contextlib.suppress(_Rehearsed, Exception):
        export()
    rehearsing = False
    return bool(captured)
