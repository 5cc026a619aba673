"""Run a script up to its export call, then make the reference and each export.

The script runs once, and each input set and each export gets a fork of it. Where there is no forking, it makes the
reference or else its first export, and the controller asks again for the rest.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import types
import warnings
from typing import Callable

from .. import reads, turns
from ..channel import Skip, attempt, finish, report
from ..hosting import main_module
from ..hosting.shadow import Shadow
from ..orders import Isolate, Place, performs
from ..protocol import MODEL, READS, Clock, Export, ExportedApart, ListOpsets, Outcome, RunScript, Setup, Warned
from ..script import extensions, takeover
from ..script.call import Call
from ..script.exporters.arguments import Target
from ..script.exporters.rehearsal import rehearse
from ..script.takeover import EXPORTERS


def get_ready(setup: Setup) -> None:
    for name, exporter in EXPORTERS.items():
        opsets = [export.opset for export in setup.exports if export.exporter == name]
        if setup.warm and opsets:
            with warnings.catch_warnings(), contextlib.suppress(Exception):
                # If this fails, so will the environment's check, which says why.
                warnings.simplefilter("ignore")
                exporter.warm_up(opsets)


@performs(ListOpsets)
def list_opsets(request: ListOpsets, place: Place) -> None:
    for name, exporter in EXPORTERS.items():
        for opset in exporter.opsets():
            report(Export(name, opset))


@performs(RunScript)
def run_script(request: RunScript, place: Place) -> None:
    up_to_the_call(request, place, functools.partial(_at_the_call, request, place))


def up_to_the_call(request: RunScript, place: Place, then: Callable[[Call, types.FrameType], None]) -> None:
    """The process ends once `then` has had the export call."""
    # Runs of one script take turns up to its export call, since it may write files beside itself.
    turn = turns.take(request.claims, request.script)
    extensions.manage(request.extensions, place.order.timeout)
    seen_as, calls = os.path.abspath, 0
    if request.call > 1:
        # The earlier calls write nothing, so what follows them would work on the files of the user's last export.
        ours = [place.order.folder, place.order.temporary, request.extensions, request.claims]
        shadow = Shadow(
            os.path.join(place.order.temporary, "files"), [request.directory, os.path.dirname(request.script)], ours
        )
        shadow.cast()
        seen_as = shadow.of  # type: ignore[assignment]
    else:
        reads.track(place.path(READS), place.order.temporary, place.order.folder, request.extensions)
        with contextlib.suppress(OSError), open(request.script, "rb") as file:
            reads.add_literals(file.read(), request.script)
        reads.add_named((word.rpartition("=")[2] for word in request.arguments), request.directory)

    def take_over(call: Call, frame: types.FrameType) -> None:
        nonlocal calls
        calls += 1
        if calls >= request.call:
            turn.close()
            finish(attempt(lambda: then(call, frame)))

    with takeover.of_calls(take_over):
        main_module.run(request, seen_as)
    if calls:
        raise Skip(f"export call {request.call} was asked for, and the script makes {calls}")
    raise Skip("the script ended without calling torch.onnx.export")


def _at_the_call(request: RunScript, place: Place, call: Call, frame: types.FrameType) -> None:
    os.mkdir(place.path("reference"))
    referenced, apart = takeover.begin(request, place, call, frame, place.path("reference"))
    if not referenced or (request.reference and not apart):
        return
    targets = {
        index: Target(export, place.path(str(index), MODEL), request.embed, place.setup.warm)
        for index, export in enumerate(request.exports)
    }
    for index, target in targets.items():
        os.mkdir(place.path(str(index)))
        if not apart:
            report(Clock(restart=True))
            finish(attempt(functools.partial(takeover.export, call, target)))
    alike = {index: target for index, target in targets.items() if target.export.exporter == "dynamo"}
    if apart and len(alike) > 1 and not call.legacy and not call.options.get("fallback"):
        shared = apart(functools.partial(_after_one_capture, call, alike, place))
        for each in shared.all(ExportedApart):
            ending = dataclasses.replace(each.outcome.ending, log=shared.ending.log + each.outcome.ending.log)
            report(ExportedApart(each.place, Outcome(ending, (*shared.all(Warned), *each.outcome.facts))))
            del targets[each.place]
    _each_apart(call, targets, apart)


def _after_one_capture(call: Call, targets: dict[int, Target], place: Place) -> None:
    first = min(targets.values(), key=lambda target: target.export.opset)
    opsets = sorted(target.export.opset for target in targets.values())
    served = rehearse(functools.partial(takeover.export, call, first), opsets)
    _each_apart(call, {index: each for index, each in targets.items() if each.export.opset in served}, place.forker())


def _each_apart(call: Call, targets: dict[int, Target], apart: Isolate | None) -> None:
    for index, target in targets.items():
        if apart:
            report(ExportedApart(index, apart(functools.partial(takeover.export, call, target))))
