"""Run a script to its end, in a shadow of the user's files, with each export made as the cell asks.

Call `n` leaves its reference and its file in the subfolder `n`, as an export of `run_script.py` does.
"""

from __future__ import annotations

import importlib
import os
import shutil
import sys
import types
from typing import Any

import torch

from ..channel import Skip, attempt, ending, enter, finish, in_place, report
from ..hosting import main_module
from ..hosting.shadow import Shadow
from ..orders import Place, performs
from ..protocol import FILES, MODEL, STACKS, Clock, ExportedApart, Left, Reached, RunWhole, Unreferenced
from ..script import extensions, takeover
from ..script.call import Call
from ..script.exporters.arguments import Target

_MOST_CALLS = 200


@performs(RunWhole)
def run_whole(request: RunWhole, place: Place) -> None:
    extensions.manage(request.extensions, place.order.timeout)
    folders = [request.directory, os.path.dirname(request.script)]
    shadow = Shadow(
        place.path(FILES), folders, [place.order.folder, place.order.temporary, request.extensions, request.claims]
    )
    calls = _Calls(request, place, shadow)
    shadow.cast()
    sys.addaudithook(calls.follow)

    def run() -> None:
        with takeover.of_calls(calls.make):
            main_module.run(request, shadow.of)

    error = attempt(run)
    for path in [path for path in shadow.written() if path.lower().endswith(".onnx")]:
        report(Left(path, shadow.real(path), calls.origins.get(path)))
    finish(error)


class _Calls:
    def __init__(self, request: RunWhole, place: Place, shadow: Shadow) -> None:
        self._request, self._place, self._shadow = request, place, shadow
        self._count = self._latest = 0
        self.origins: dict[str, int] = {}
        """For each model that was written, the call whose model the script had last handled."""

    def follow(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and str(arguments[0]).lower().endswith(".onnx"):
            path = os.path.abspath(arguments[0])
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.origins[path] = self._latest
            else:
                self._latest = self.origins.get(path, self._latest)

    def make(self, call: Call, frame: types.FrameType) -> Any:
        """A failed export returns None, so that the script may yet reach its other calls."""
        number = self._count = self._count + 1
        if number > _MOST_CALLS:
            finish(Skip(f"the script makes more than the limit of {_MOST_CALLS} export calls"))
        named = isinstance(call.destination, (str, os.PathLike))
        destination = os.path.abspath(self._shadow.take(call.destination)) if named else None
        line = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        report(Reached(number, destination and self._shadow.real(destination), line))
        folder, writing = self._place.path(str(number)), self._place.path(f"{number}.export")
        os.mkdir(folder)
        os.mkdir(writing)
        try:
            takeover.begin(self._request, self._place, call, frame, folder)
        except Exception as error:
            report(Unreferenced(ending(error)))
        # Under its own name, which the file's references to its weights carry.
        path, returned = os.path.join(writing, os.path.basename(destination or MODEL)), []
        target = Target(self._request.exports[0], path, self._request.embed or not named, self._place.setup.warm)
        outcome = in_place(lambda: returned.append(takeover.export(call, target)))
        report(ExportedApart(number, outcome))
        self._latest = number
        kept = {
            name: os.path.join(folder, MODEL if name == os.path.basename(path) else name)
            for name in os.listdir(writing)
        }
        for name in kept:
            os.rename(os.path.join(writing, name), kept[name])
        path = os.path.join(folder, MODEL)
        report(Clock(restart=True))
        enter("eager")
        if not returned:
            return None
        if destination:
            for name in set(kept) - {STACKS}:
                shutil.copyfile(kept[name], os.path.join(os.path.dirname(destination), name))
        elif call.destination is not None:
            with open(path, "rb") as file:
                shutil.copyfileobj(file, call.destination)
        return self._followed(returned[0] or _program_of(path), number)

    def _followed(self, program: Any, number: int) -> Any:
        save = program.save

        def saving(*arguments: Any, **options: Any) -> Any:
            self._latest = number
            return save(*arguments, **options)

        program.save = saving
        return program


def _program_of(path: str) -> Any:
    """For a script that was written for dynamo, where the cell's exporter returns nothing."""

    class Program:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            if not made:
                if not hasattr(getattr(torch.onnx, "ONNXProgram", None), "optimize"):
                    raise Skip(f"the script uses the ONNXProgram of an export, and torch {torch.__version__} has none")
                made.append(torch.onnx.ONNXProgram(importlib.import_module("onnxscript").ir.load(path), None))
            return getattr(made[0], name)

        def save(self, *arguments: Any, **options: Any) -> None:
            self.__getattr__("save")(*arguments, **options)

    made: list[Any] = []
    return Program()
