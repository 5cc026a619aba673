"""The root cause of an error, in one line."""

import re

from onnx_matrix.verdicts.facts import Ending

MAX_MESSAGE = 400
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Where a library stops saying what went wrong, and starts on advice, a dump of the graph or a stack.
_TAIL = re.compile(
    r"\s*(?:Please feel free to|Please open a|Please file an issue|\[Caused by the value|\(Occurred when|"
    r"\(Refer to the full stack|Defined at:|Stack trace:|Exception raised from|\(For more information|"
    r"For more information, run|For extended logs|from user code:|Set TORCHDYNAMO_VERBOSE|Caused by: \(|"
    r"consider using data-dependent|Please fix either|"
    r"Developer debug context|==> Context:|\(Triggered internally|The error above occurred).*",
    re.DOTALL,
)
_NOISE = (
    (r"\[ONNXRuntimeError\] : \d+ : (\w+) : ", ""),
    (r"Load model from \S+ failed: ?", ""),
    (r"/onnxruntime_src/\S+:\d+ .*?\)(?: const)?(?: \[with .*?\])? (?=[A-Za-z])(?!const\b)", ""),
    (r"OpenCV\([\w.-]+\) \S*:-?\d+: error: \(-?\d+:Unspecified error\) ", ""),
    (r"OpenCV\([\w.-]+\) \S*:-?\d+: error: \(-?\d+:([^)]*)\) ", r"\1: "),
    (r"^in function '[^']*' (: )?", ""),
    (r" at 0x[0-9a-f]+|\(\d{14,15}\)(?=is )", ""),
    (r"\[\d\d:\d\d:\d\d\] \S+:\d+: ", ""),
)


def root_cause(ending: Ending) -> str:
    if not ending.errors:
        return ending.refusal or "no reason was given"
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
    if "empty network" in text and (logged := logged_errors(ending.log)):
        return _one_line(_of_opencv(logged[0]))
    if text.startswith("OpenCV("):
        return _one_line(_of_opencv(text))
    if "[ONNXRuntimeError]" in text:
        return _one_line(text)
    return _one_line(f"{kind}: {text}" if text.strip() else kind)


def logged_errors(log: str) -> list[str]:
    """What OpenCV 5 logs in place of raising."""
    entries = re.split(r"^(?=\[ ?[A-Z]+:\d|Traceback )", log, flags=re.MULTILINE)
    found = [entry for entry in entries if entry.startswith("[ERROR:")]
    found = found or [entry for entry in entries if entry.startswith("[ WARN:")]
    return [re.sub(r"^\[[^\]]*\] global \S+ \S+ (DNN/ONNX: )?", "", entry).strip() for entry in found]


def _of_opencv(text: str) -> str:
    """OpenCV wraps the cause, which comes last."""
    return re.sub(r"^(> ?)+", "", text[max(text.rfind("OpenCV("), 0) :], flags=re.MULTILINE)


def _one_line(text: str) -> str:
    text = " ".join((_TAIL.sub("", text) or text).split())
    for pattern, replacement in _NOISE:
        text = re.sub(pattern, replacement, text)
    text = "".join(character for character in text if character.isprintable())
    return text if len(text) <= MAX_MESSAGE else text[: MAX_MESSAGE - 1] + "…"


def is_out_of_memory(ending: Ending) -> bool:
    pattern = r"bad_alloc|can't allocate memory|Failed to allocate (memory|\d+ bytes)|out of memory"
    return any("MemoryError" in error.kinds or re.search(pattern, error.text) for error in ending.errors)


def disk_is_full(ending: Ending) -> bool:
    return any(re.search(r"No space left on device|Disk quota exceeded", error.text) for error in ending.errors)
