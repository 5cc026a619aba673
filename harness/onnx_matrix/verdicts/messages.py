"""The root cause of an error, in one line."""

import re

from onnx_matrix.targets.runtime import Errors
from onnx_matrix.worker.protocol import Ending

MAX_MESSAGE = 400
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Where a library stops saying what went wrong, and starts on advice, a dump of the graph or a stack.
_TAIL = re.compile(
    r"\s*(?:Please feel free to|Please open a|Please file an issue|\[Caused by the value|\(Occurred when|"
    r"\(Refer to the full stack|Defined at:|Stack trace:|Exception raised from|\(For more information|"
    r"Suggested fixes:|For extended logs|from user code:|Set TORCHDYNAMO_VERBOSE|Caused by: \(|"
    r"consider using data-dependent|Please fix either|"
    r"Developer debug context|==> Context:|\(Triggered internally|The error above occurred).*",
    re.DOTALL,
)
_ADVICE = re.compile(r"For more information, run with .*")
_ADDRESSES = re.compile(r" at 0x[0-9a-f]+|\(\d{14,15}\)(?=is )")


def root_cause(ending: Ending, errors: Errors = Errors()) -> str:
    """`errors` are the patterns of the runtime that raised."""
    if not ending.errors:
        return ending.reason or "no reason was given"
    text, kind = COLOUR.sub("", ending.errors[-1].text), ending.errors[-1].kinds[0]
    if not text.strip():
        # A bare assertion says most through its line of source; failing that, through whatever wrapped it.
        if line := re.search(rf"^    (\S.*)\n(?: *[~^]+\n)?{kind}$", ending.log, re.MULTILINE):
            return _one_line(f"{kind} at `{line[1]}`")
        root = next((error for error in reversed(ending.errors) if error.text.strip()), ending.errors[-1])
        text, kind = COLOUR.sub("", root.text), root.kinds[0]
    if kind == "SystemExit":
        said = [line for line in ending.log.splitlines() if re.match(r"\S.*: error: ", line)]
        return _one_line(f"the script exited with {text}" + (f": {said[-1].partition(': error: ')[2]}" if said else ""))
    if unwrapped := errors.unwrap(text, ending.log):
        return _one_line(unwrapped, errors)
    return _one_line(f"{kind}: {text}" if text.strip() else kind, errors)


def _one_line(text: str, errors: Errors = Errors()) -> str:
    text = _ADVICE.sub("", text)
    text = _ADDRESSES.sub("", " ".join((_TAIL.sub("", text) or text).split()))
    for pattern, replacement in errors.noise:
        text = re.sub(pattern, replacement, text)
    text = "".join(character for character in text if character.isprintable())
    return text if len(text) <= MAX_MESSAGE else text[: MAX_MESSAGE - 1] + "…"


def is_out_of_memory(ending: Ending) -> bool:
    pattern = r"bad_alloc|can't allocate memory|Failed to allocate (memory|\d+ bytes)|out of memory"
    return any("MemoryError" in error.kinds or re.search(pattern, error.text) for error in ending.errors)


def disk_is_full(ending: Ending) -> bool:
    return any(re.search(r"No space left on device|Disk quota exceeded", error.text) for error in ending.errors)
