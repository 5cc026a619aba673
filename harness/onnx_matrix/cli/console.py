"""What the commands share: exit codes, and how they print. Results go to stdout and all else to stderr."""

import os
import sys
from enum import IntEnum

from onnx_matrix.reporting.text import one_line


class Exit(IntEnum):
    DONE = 0
    GATE = 1
    USAGE = 2
    BROKEN = 3
    INTERRUPTED = 130


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. The exit code still counts.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    tell(f"error: {text}")
