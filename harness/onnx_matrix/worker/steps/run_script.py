"""Run a script up to its export call, then make the reference and each export.

The script runs once, and each input set and each export gets a fork of it. Where there is no forking, it makes the
reference or else its first export, and the controller asks again for the rest.
"""

from __future__ import annotations

import contextlib
import functools
import os
import types
import warnings

from .. import reads, turns
from ..channel import Skip, attempt, finish, report
from ..hosting import main_module
from ..hosting.shadow import Shadow
from ..orders import Place, performs
from ..protocol import MODEL, READS, Clock, Export, ExportedApart, ListOpsets, RunScript, Setup
from ..script import extensions, takeover
from ..script.call import Call
from ..script.exporters.arguments import Target
from ..script.takeover import EXPORTERS


def get_ready(setup: Setup) -> None:
    for name, exporter in EXPORTERS.items():
        if setup.warm and (opsets := [export.opset for export in setup.exports if export.exporter == name]):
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
            finish(attempt(lambda: _at_the_call(request, place, call, frame)))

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
    for index, export in enumerate(request.exports):
        os.mkdir(place.path(str(index)))
        work = functools.partial(
            takeover.export, call, Target(export, place.path(str(index), MODEL), request.embed, place.setup.warm)
        )
        if not apart:
            report(Clock(restart=True))
            finish(attempt(work))
        report(ExportedApart(index, apart(work)))
