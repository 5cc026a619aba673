"""Take this machine's paths, and colour codes, out of text that goes into results."""

import os
import re
from pathlib import Path

from onnx_matrix.execution.process import WORKER
from onnx_matrix.planning.cases import corpus
from onnx_matrix.verdicts.messages import COLOUR

# A cached run may come from another copy of onnx-matrix.
_ANY_WORKER = re.compile(r"(?<![\w.])/[^\s\"'<>()]*/(?=onnx_matrix/worker/)")
_CUDA_HOME = re.compile(r"(?<=CUDA_HOME=')/[^']*/")
_INSTALLED = re.compile(r"(?<![\w.])/[^\s\"'<>()]*/(?:site-packages|dist-packages|lib/python3\.\d+)/")


class Scrubber:
    def __init__(self, store: Path) -> None:
        root = re.escape(str(store))
        self._store = re.compile(
            rf"{root}/(?:releases/[^/]+/\w+/lib/python[\d.]+/site-packages/|extensions/[^/]+/\w+/|"
            r"cache/\w+/\w+/\w+/|work/\w+/(?:\d+/)*(?:cache/\w+/\w+/\w+/|(?:torchscript|dynamo)-\d+/|model/)?)"
        )
        self._shipped = re.compile(rf"{root}/shipped/\w+")
        self._prefixes = [(f"{WORKER}/", "onnx_matrix/worker/"), (f"{corpus()}/", "cases/"), (f"{store}/", "<store>/")]

    def clean(self, text: str, directory: str) -> str:
        """`directory` is the one that the user's paths are shown from."""
        text = COLOUR.sub("", text)
        if "/" not in text:
            return text
        text, directory = self._store.sub("", self._shipped.sub("", text)), self._shipped.sub("", directory)
        for prefix, shown in self._prefixes[:2]:
            text = text.replace(prefix, shown)
        text = _CUDA_HOME.sub(".../", _ANY_WORKER.sub("", _INSTALLED.sub("", text)))
        for prefix, shown in ((f"{directory}/", ""), self._prefixes[2], (os.path.expanduser("~/"), "~/")):
            if len(prefix) > 2:
                text = re.sub(rf"(?<![\w.]){re.escape(prefix)}", shown, text)
        return text
