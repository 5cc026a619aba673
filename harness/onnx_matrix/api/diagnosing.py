"""Look into one cell. Axis options narrow which; of several, the first that fails is taken."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from onnx_matrix.api.options import Options, read
from onnx_matrix.api.progress import Progress
from onnx_matrix.api.running import RUNS
from onnx_matrix.diagnosis import bisect as bisecting
from onnx_matrix.diagnosis import bug_report, subject
from onnx_matrix.diagnosis import explain as explaining
from onnx_matrix.diagnosis import fix as fixing
from onnx_matrix.diagnosis.bisect import Bisection
from onnx_matrix.diagnosis.bug_report import Reduction
from onnx_matrix.diagnosis.explain import Explanation
from onnx_matrix.diagnosis.fix import Remedies
from onnx_matrix.diagnosis.reduce import Reducer, is_reducible
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Status
from onnx_matrix.records.files import PathLike, cannot_write, check_unused


def explain(case: PathLike, *, progress: Progress | None = None, **options: Unpack[Options]) -> Explanation:
    """The cell's stages, cause, fault and source lines, and the nearest cells that pass."""
    with _engine(case, options, progress) as (engine, request):
        return explaining.explain(engine, request)


def reduce(
    case: PathLike, *, out: PathLike | None = None, progress: Progress | None = None, **options: Unpack[Options]
) -> Reduction:
    """Shrink the graph to a few nodes that fail in the same way, and write a folder for a bug report."""
    check_unused(out)
    with _engine(case, options, progress) as (engine, request):
        chosen = subject.choose(engine, request, is_reducible)
        engine.say(f"Reducing {chosen.cell.key}")
        reduced = Reducer(engine, chosen).reduce()
        with _destination(out, f"{chosen.cell.case}-reduced") as folder:
            return bug_report.write(engine, chosen, reduced, folder)


def fix(
    case: PathLike, *, out: PathLike | None = None, progress: Progress | None = None, **options: Unpack[Options]
) -> Remedies:
    """Search for changes that make the cell work, and save the best one's file."""
    check_unused(out)
    with _engine(case, options, progress) as (engine, request):
        chosen = subject.choose(engine, request)
        attempts = [] if chosen.cell.status == Status.PASS else fixing.search(engine, request, chosen)
        working = sorted((each for each in attempts if each.works), key=lambda each: each.cell.status != Status.PASS)
        saved = None
        if working:
            with _destination(out, f"{chosen.cell.case}-fixed") as folder:
                saved = fixing.save(working[0], folder)
        failed = tuple(attempt for attempt in attempts if not attempt.works)
        return Remedies(cell=chosen.cell, among=chosen.among, working=tuple(working), failed=failed, saved=saved)


def bisect(
    case: PathLike, over: str, range: str | None = None, *, progress: Progress | None = None, **options: Unpack[Options]
) -> Bisection:
    """Where the verdict changes along `over`: torch, opset or a runtime's name. `range` is `LOW..HIGH`."""
    with _engine(case, options, progress) as (engine, request):
        return bisecting.bisect(engine, request, over.lower(), range)


@contextmanager
def _engine(case: PathLike, options: Options, progress: Progress | None) -> Iterator[tuple[Engine, Request]]:
    request, resources = read(case, options)
    with Engine(resources, (progress or Progress()).say) as engine:
        yield engine, request


@contextmanager
def _destination(out: PathLike | None, name: str) -> Iterator[Path]:
    unused = (path for n in itertools.count(1) if not (path := RUNS / (f"{name}-{n}" if n > 1 else name)).exists())
    folder = Path(out) if out else next(unused)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
    except OSError as error:
        raise cannot_write(folder, error) from error
