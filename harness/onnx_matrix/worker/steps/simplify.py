"""Get ready for rewrites that use other packages' simplifiers, whose imports take longer than most rewrites do."""

import importlib

from ..protocol import Setup
from . import rewrite


def get_ready(setup: Setup) -> None:
    rewrite.get_ready(setup)
    for name in ("onnxslim.core", "onnxscript.optimizer"):
        importlib.import_module(name)
