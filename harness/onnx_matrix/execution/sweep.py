"""Write a case script for each operator in the OpInfo database of a torch release."""

import csv
import hashlib
import io
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.uv import NoSolutionError
from onnx_matrix.execution.process import WORKER, variables
from onnx_matrix.records.errors import SetupError, UsageError, unknown
from onnx_matrix.records.files import cannot_write, write_atomically

DTYPES = (
    *("float32", "float16", "bfloat16", "float64", "complex64", "complex128"),
    *("int64", "int32", "int16", "int8", "uint8", "bool"),
)
LEFT_OUT = "left-out.csv"
# A digest of each file that a sweep wrote, which tells it from the user's own and from one that they edited.
_WRITTEN = ".sweep.json"
_GENERATOR = WORKER / "sweep" / "main.py"
# Torch declares neither. Only some releases import yaml.
_OPINFO_NEEDS = ("expecttest", "pyyaml")
_OPERATOR_SECONDS = 120


class LeftOut(Struct, frozen=True):
    operator: str
    """With its variant, as in `as_strided-partial_views`."""
    dtype: str
    reason: str


class Swept(Struct, frozen=True, kw_only=True):
    scripts: tuple[Path, ...]
    operators: tuple[str, ...]
    """Those with a script. The variants of one operator count once."""
    left_out: tuple[LeftOut, ...]


class _Opening(Struct, frozen=True):
    total: int = 0
    missing: str | None = None
    unknown: str | None = None
    choices: tuple[str, ...] = ()


class _Outcome(Struct, frozen=True):
    operator: str
    label: str
    dtype: str
    scripts: dict[str, str] = {}
    reason: str = ""


def sweep(
    builder: Builder,
    spec: Spec,
    out: Path,
    operators: Sequence[str] = (),
    dtypes: Sequence[str] = ("float32",),
    samples: int = 1,
    *,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Swept:
    """Write up to `samples` scripts in `out` for each operator and dtype, and list the rest in `left-out.csv`.

    `operators` are names or glob patterns; none means all. Nothing is written if a file of the user's is in the way.
    """
    chosen = list(dict.fromkeys(dtype.removeprefix("torch.") for dtype in dtypes))
    _check_request(out, chosen, samples)
    request = {"operators": list(operators), "dtypes": chosen, "samples": samples, "timeout": _OPERATOR_SECONDS}
    outcomes = []
    with closing(_answers(_interpreter(builder, spec), spec, request)) as lines:
        total = _total(msgspec.json.decode(next(lines), type=_Opening), spec)
        for done in range(total):
            outcomes.append(msgspec.json.decode(next(lines), type=_Outcome))
            progress(done + 1, total)
    scripts = {path: text for outcome in outcomes for path, text in outcome.scripts.items()}
    left_out = tuple(LeftOut(outcome.label, outcome.dtype, outcome.reason) for outcome in outcomes if outcome.reason)
    _write(out, {**scripts, LEFT_OUT: _table(left_out)})
    return Swept(
        scripts=tuple(out / path for path in scripts),
        operators=tuple(sorted({outcome.operator for outcome in outcomes if outcome.scripts})),
        left_out=left_out,
    )


def _check_request(out: Path, dtypes: Sequence[str], samples: int) -> None:
    for dtype in dtypes:
        if dtype not in DTYPES:
            raise unknown("dtype", dtype, DTYPES)
    if not dtypes:
        raise UsageError("no dtype was given: name one, such as float32")
    if samples < 1:
        raise UsageError(f"--samples is {samples}: give 1 or more")
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is not a folder: give --out a folder")


def _interpreter(builder: Builder, spec: Spec) -> str:
    if not spec.python:
        spec = msgspec.structs.replace(spec, extras=tuple(dict.fromkeys((*spec.extras, *_OPINFO_NEEDS))))
    try:
        return builder.interpreter(spec)
    except NoSolutionError as error:
        raise SetupError(f"{spec} can't be installed here: {error}") from error


def _answers(python: str, spec: Spec, request: object) -> Generator[bytes, None, None]:
    """The generator's lines. Asking for one more than it gave raises `SetupError`, and closing this ends it."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as log:
        asked.write(msgspec.json.encode(request))
        asked.seek(0)
        try:
            process = subprocess.Popen(
                [os.path.abspath(python) if os.sep in python else python, _GENERATOR],
                stdin=asked,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                # The generator forks, which is safe only with no CUDA context.
                env=variables(python, spec.python is None) | {"CUDA_VISIBLE_DEVICES": ""},
                start_new_session=True,
            )
        except OSError as error:
            kind = UsageError if spec.python else SetupError
            raise kind(f"{python} can't be started: {error.strerror}. Name another with --python.") from error
        with process:
            try:
                yield from (line for line in process.stdout or () if line.endswith(b"\n"))
            finally:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        said = log.read().decode(errors="replace").strip().rpartition("\n")[2] or "it ended without a message"
    raise SetupError(f"the OpInfo database of {spec} can't be read: {said}. Try another torch release.")


def _total(opening: _Opening, spec: Spec) -> int:
    if opening.missing and spec.python:
        raise UsageError(
            f"--python {spec.python} has no {opening.missing}, which reading torch's OpInfo database needs: "
            "install it there, or leave --python out"
        )
    if opening.missing:
        raise SetupError(f"the OpInfo database of {spec} needs {opening.missing}: use --python with one that has it")
    if opening.unknown is not None:
        raise unknown("operator", opening.unknown, opening.choices)
    return opening.total


def _table(left_out: Sequence[LeftOut]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [LeftOut.__struct_fields__, *map(msgspec.structs.astuple, left_out)]
    )
    return text.getvalue()


def _write(out: Path, files: dict[str, str]) -> None:
    try:
        written = msgspec.json.decode((out / _WRITTEN).read_bytes(), type=dict[str, str])
    except FileNotFoundError:
        written = {}
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"{out / _WRITTEN} is not a sweep's record: remove it, or choose another --out") from error
    digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    theirs = [name for name in files if _digest(out / name) not in (None, digests[name], written.get(name))]
    if theirs:
        more = f" and {len(theirs) - 1} more" if len(theirs) > 1 else ""
        raise UsageError(
            f"the sweep would overwrite {out / theirs[0]}{more}, which you wrote or edited: "
            "move what you want to keep, or choose another --out"
        )
    try:
        for name, text in files.items():
            write_atomically(out / name, text)
            written[name] = digests[name]
    finally:
        write_atomically(out / _WRITTEN, msgspec.json.encode(written, order="sorted"))


def _digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise cannot_write(path, error) from error
