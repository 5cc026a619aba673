"""Run a bug report's script, in a worker that has imported nothing for it."""

import os
import runpy
import sys

from ..channel import stage
from ..orders import Place, performs
from ..protocol import RunRepro


@performs(RunRepro)
def run(request: RunRepro, place: Place) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, os.path.dirname(request.script))
    with stage("run"):
        runpy.run_path(request.script, run_name="__main__")
