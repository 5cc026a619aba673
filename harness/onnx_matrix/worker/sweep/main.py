"""Start the generator: `python main.py`, with the request as JSON on standard input."""

import importlib
import importlib.util
import os
import sys

# A name of its own, and no entry in sys.path, so that our modules can't shadow those that torch imports.
PACKAGE = "_onnx_matrix_sweep"

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(PACKAGE + ".protocol").answer()
