"""The job of a torch environment: run a script up to its export call, then make the reference and each export.

The script runs once, and each task gets a fork of it. Where forking isn't safe, only the first task is done, in
place, and the controller sends the rest as further jobs.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import importlib
import os
import random
import sys
import types
import warnings
from typing import Any, Callable, NoReturn

from . import extensions, processes, reads
from .confinement import Refusal, confine, finish, off_the_clock, report, stage, unconfined


def _module(name: str) -> Any:
    """Our modules that import torch load late, so that a cold worker stays cold until it has forked."""
    return importlib.import_module(f"{__package__}.{name}")


def warm_up(setup: dict[str, Any]) -> None:
    _module("reference")
    _module("custom_operators")
    for exporter, opsets in setup["exporters"].items():
        with warnings.catch_warnings(), contextlib.suppress(Exception):
            # If this fails, so will the environment's check, which says why.
            warnings.simplefilter("ignore")
            _module(f"exporters.{exporter}").warm_up(opsets)


def describe(job: dict[str, Any]) -> None:
    """Report the exporters and opsets of a release that the catalogue doesn't know."""
    with stage("environment"):
        report(opsets={name: _module(f"exporters.{name}").opsets() for name in ("torchscript", "dynamo")})


def export(job: dict[str, Any]) -> None:
    with off_the_clock():
        _module("reference")
        torch, numpy = sys.modules["torch"], sys.modules["numpy"]
        # Jobs of one script take turns up to its export call, since it may write files beside itself.
        turn = open(job["script"], "rb")  # noqa: SIM115
        with contextlib.suppress(OSError):
            fcntl.flock(turn, fcntl.LOCK_EX)
    source = turn.read()
    os.chdir(job["directory"])
    sys.argv = [job["script"], *job["arguments"]]
    sys.path[:0] = [os.path.dirname(job["script"]), *job["python_path"]]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = job["script"]
    extensions.manage(job["extensions"])
    reads.track(job["reads"], job["temporary"], job["folder"], job["extensions"])
    reads.add_literals(source, job["script"])
    reads.add_named((word.rpartition("=")[2] for word in job["arguments"]), job["directory"])
    real_export, calls = torch.onnx.export, 0

    @functools.wraps(real_export)
    def take_over(*positional: Any, **keywords: Any) -> None:
        nonlocal calls
        calls += 1
        if calls < job["call"]:
            return
        turn.close()
        torch.onnx.export = real_export
        try:
            _at_the_call(job, _module("call").Call(real_export, positional, keywords), sys._getframe(1))
        except BaseException as error:
            finish(error)

    torch.onnx.export = take_over
    _module("custom_operators").listen()
    random.seed(0)
    numpy.random.seed(0)
    torch.manual_seed(0)
    with stage("eager"):
        try:
            exec(compile(source, job["script"], "exec", dont_inherit=True), vars(main))
        except SystemExit as ending:
            if ending.code:
                raise
    if calls:
        raise Refusal(f"export call {job['call']} was asked for, and the script makes {calls}")
    raise Refusal("the script ended without calling torch.onnx.export")


def _at_the_call(job: dict[str, Any], call: Any, frame: types.FrameType | None) -> NoReturn:
    visible = _visible_names(frame, job)
    others = _other_inputs(call, visible, job)
    notes = [*map(str, visible.get("NOTES", ())), *call.set_mode()]
    report(dynamic=bool(call.options.get("dynamic_axes") or call.options.get("dynamic_shapes")))
    report(stage=None, notes=notes, custom_operators=_module("custom_operators").defined(call.options))
    forkable = not job["fresh"] and _can_fork()

    def isolate(work: Callable[[], None]) -> dict[str, Any]:
        if not forkable:
            return unconfined(work)
        with off_the_clock():
            return confine(work, job["timeout"], job["memory"])

    reference = _module("reference")
    if not forkable:
        report(fingerprint=reference.fingerprint(call))
    for index, task in enumerate(job["tasks"] if forkable else job["tasks"][:1]):
        report(task=index)
        if task.get("reference"):
            outcome = unconfined(functools.partial(reference.write, call, others, task["folder"], isolate, forkable))
        else:
            outcome = isolate(functools.partial(_export, call, {**task, "fresh": job["fresh"]}))
        report(**{f"outcome{index}": outcome})
        if task.get("reference") and "reference" not in outcome:
            break
    finish()


def _visible_names(frame: types.FrameType | None, job: dict[str, Any]) -> dict[str, Any]:
    """The script's globals, under the locals of the user's functions that led to the call."""
    scopes = []
    while frame is not None:
        if reads.is_local(frame.f_code.co_filename):
            scopes.append(dict(frame.f_locals))
            reads.add_named(scopes[-1].values(), os.path.dirname(job["script"]))
        frame = frame.f_back
    return {name: value for scope in reversed(scopes) for name, value in scope.items()}


def _other_inputs(call: Any, visible: dict[str, Any], job: dict[str, Any]) -> list[Any] | None:
    given = visible.get("OTHER_INPUTS")
    if given is None and job["assigns_other_inputs"] and "OTHER_INPUTS" not in visible:
        raise Refusal("OTHER_INPUTS is not set when torch.onnx.export is called: assign it before the call")
    if given is not None and not isinstance(given, (list, tuple)):
        raise Refusal("OTHER_INPUTS must be a list with one tuple of arguments for each input set")
    others = None
    if given is not None:
        others = [call.inputs(item) for item in given]
        if call.options.get("kwargs"):
            others = [inputs._replace(kwargs={**call.options["kwargs"], **inputs.kwargs}) for inputs in others]
    if job["static"]:
        call.options.pop("dynamic_axes", None)
        call.options.pop("dynamic_shapes", None)

        def shapes(inputs: Any) -> object:
            return [getattr(leaf, "shape", ()) for leaf in call.leaves(inputs).values()]

        if others:
            others = [inputs for inputs in others if shapes(inputs) == shapes(call.example)] or None
    return others


def _can_fork() -> bool:
    """A child hangs if its parent has used a thread pool, and can't use the parent's CUDA context."""
    return len(processes.threads(os.getpid())) <= 1 and not sys.modules["torch"].cuda.is_initialized()


def _export(call: Any, task: dict[str, Any]) -> None:
    said: list[str] = []

    def show(message: Any, category: type, filename: str, lineno: int, *rest: Any) -> None:
        text = f"{category.__name__}: {' '.join(str(message).split())}"[:400]
        if text not in said and len(said) < 50:
            said.append(text)
            report(warnings=said)

    warnings.showwarning = show  # type: ignore[assignment]
    exporter = _module(f"exporters.{task['exporter']}")
    try:
        exporter.export(call, task)
    except Exception as error:
        with contextlib.suppress(Exception):
            report(culprit=_module("culprit").find(error))
        raise
