"""Run a script up to its export call, then make the reference and each export.

The script runs once, and each input set and each export gets a fork of it. Where there is no forking, it makes the
reference or else its first export, and the controller asks again for the rest.
"""

from __future__ import annotations

import contextlib
import functools
import os
import random
import sys
import types
import warnings
from typing import Any, NoReturn

import numpy
import torch

from .. import reads, turns
from ..channel import Skip, attempt, enter, finish, report, stage
from ..orders import Place, performs
from ..protocol import MODEL, READS, Called, Clock, Export, ExportedApart, ListOpsets, RunScript, Setup, Warned
from ..script import culprit, custom_operators, extensions, interface, reference
from ..script.call import Call, Inputs
from ..script.exporters import dynamo, torchscript
from ..script.exporters.arguments import Target

_EXPORTERS = {"torchscript": torchscript, "dynamo": dynamo}


def get_ready(setup: Setup) -> None:
    for name, exporter in _EXPORTERS.items():
        if setup.warm and (opsets := [export.opset for export in setup.exports if export.exporter == name]):
            with warnings.catch_warnings(), contextlib.suppress(Exception):
                # If this fails, so will the environment's check, which says why.
                warnings.simplefilter("ignore")
                exporter.warm_up(opsets)


@performs(ListOpsets)
def list_opsets(request: ListOpsets, place: Place) -> None:
    for name, exporter in _EXPORTERS.items():
        for opset in exporter.opsets():
            report(Export(name, opset))


@performs(RunScript)
def run_script(request: RunScript, place: Place) -> None:
    # Runs of one script take turns up to its export call, since it may write files beside itself.
    turn = turns.take(request.claims, request.script)
    os.chdir(request.directory)
    sys.argv = [request.script, *request.arguments]
    sys.path[:0] = [os.path.dirname(request.script), *request.python_path]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = request.script
    extensions.manage(request.extensions, place.order.timeout)
    reads.track(place.path(READS), place.order.temporary, place.order.folder, request.extensions)
    with open(request.script, "rb") as file:
        source = file.read()
    reads.add_literals(source, request.script)
    reads.add_named((word.rpartition("=")[2] for word in request.arguments), request.directory)
    real_export, calls = torch.onnx.export, 0

    @functools.wraps(real_export)
    def take_over(*positional: Any, **keywords: Any) -> None:
        nonlocal calls
        calls += 1
        if calls >= request.call:
            turn.close()
            torch.onnx.export, frame = real_export, sys._getframe(1)
            finish(attempt(lambda: _at_the_call(request, place, Call(real_export, positional, keywords), frame)))

    torch.onnx.export = take_over
    custom_operators.listen()
    random.seed(0)
    numpy.random.seed(0)
    torch.manual_seed(0)
    with stage("eager"):
        try:
            exec(compile(source, request.script, "exec", dont_inherit=True), vars(main))
        except SystemExit as ending:
            if ending.code:
                raise
    if calls:
        raise Skip(f"export call {request.call} was asked for, and the script makes {calls}")
    raise Skip("the script ended without calling torch.onnx.export")


def _at_the_call(request: RunScript, place: Place, call: Call, frame: types.FrameType) -> None:
    visible = _visible_names(frame, request.script)
    others = _other_inputs(call, visible, request)
    notes = tuple(map(str, visible.get("NOTES", ())))
    enter(None)
    report(Clock(restart=True))
    # A fork can't use its parent's CUDA context.
    apart = None if torch.cuda.is_initialized() else place.forker()
    called = Called(
        dynamic=bool(call.options.get("dynamic_axes") or call.options.get("dynamic_shapes")),
        weights_are_inputs=not call.options.get("export_params", True),
        custom_operators=custom_operators.defined(call.options),
        notes=notes,
        fingerprint=reference.fingerprint(call),
        declared=interface.declared(call),
    )
    report(called)
    if request.reference:
        os.mkdir(place.path("reference"))
        if not reference.write(call, others, request, place.path("reference"), apart, place.order.timeout) or not apart:
            return
    for index, export in enumerate(request.exports):
        os.mkdir(place.path(str(index)))
        target = Target(export, place.path(str(index), MODEL), request.embed, place.setup.warm)
        if not apart:
            report(Clock(restart=True))
            _export(call, target)
        report(ExportedApart(index, apart(functools.partial(_export, call, target))))


def _visible_names(frame: types.FrameType | None, script: str) -> dict[str, Any]:
    """The script's globals, under the locals of the user's functions that led to the call."""
    scopes = []
    while frame is not None:
        if reads.is_local(frame.f_code.co_filename):
            scopes.append(dict(frame.f_locals))
            reads.add_named(scopes[-1].values(), os.path.dirname(script))
        frame = frame.f_back
    return {name: value for scope in reversed(scopes) for name, value in scope.items()}


def _other_inputs(call: Call, visible: dict[str, Any], request: RunScript) -> list[Inputs] | None:
    given = visible.get("OTHER_INPUTS")
    if given is None and request.assigns_other_inputs and "OTHER_INPUTS" not in visible:
        raise Skip("OTHER_INPUTS is not set when torch.onnx.export is called: assign it before the call")
    if given is not None and not isinstance(given, (list, tuple)):
        raise Skip("OTHER_INPUTS must be a list with one tuple of arguments for each input set")
    others = None
    if given is not None:
        others = [call.inputs(item) for item in given]
        if call.options.get("kwargs"):
            others = [inputs._replace(kwargs={**call.options["kwargs"], **inputs.kwargs}) for inputs in others]
    if request.static:
        call.options.pop("dynamic_axes", None)
        call.options.pop("dynamic_shapes", None)

        def shapes(inputs: Inputs) -> object:
            return [getattr(leaf, "shape", ()) for leaf in call.leaves(inputs).values()]

        if others:
            others = [inputs for inputs in others if shapes(inputs) == shapes(call.example)] or None
    return others


def _export(call: Call, target: Target) -> NoReturn:
    said: set[str] = set()

    def show(message: Any, category: type, filename: str, lineno: int, *rest: Any) -> None:
        text = f"{category.__name__}: {' '.join(str(message).split())}"[:8000]
        if text not in said and len(said) < 50:
            said.add(text)
            report(Warned(text))

    warnings.showwarning = show  # type: ignore[assignment]
    error = attempt(lambda: _EXPORTERS[target.export.exporter].export(call, target))
    with contextlib.suppress(Exception):
        if error and (found := culprit.find(error)):
            report(found)
    finish(error)
