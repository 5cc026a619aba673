"""The results inside a report, so that a published page can stand in for a run that was not kept."""

import re
import zlib
from pathlib import Path

import msgspec

from onnx_matrix.records.errors import UsageError
from onnx_matrix.reporting.columns import from_columns
from onnx_matrix.reporting.html.packing import unpack
from onnx_matrix.reporting.site import Site


def read_report(path: Path) -> Site:
    """A report's newest run, and its operators. Logs that the page shortened stay short."""
    try:
        blocks = dict(re.findall(r'<script id="(\w+)" type="text/plain">([^<]*)</script>', path.read_text("utf-8")))
        texts = [text for block in blocks["texts"].split() for text in msgspec.json.decode(unpack(block))]
        return from_columns(msgspec.json.decode(unpack(blocks["data"])), texts)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (LookupError, TypeError, ValueError, zlib.error, msgspec.MsgspecError) as error:
        raise UsageError(f"{path} is not a report that this release can read: name a run's folder instead") from error
