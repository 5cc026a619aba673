"""Rewrite one ONNX file for a build: by a recipe, or by a search."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.diagnosis.subject import Subject, examine, jobs_of
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.request import Request
from onnx_matrix.records.cell import Cell, Status
from onnx_matrix.records.errors import SetupError, UsageError
from onnx_matrix.repair import attempt
from onnx_matrix.repair.attempt import Attempt
from onnx_matrix.repair.bench import Bench
from onnx_matrix.repair.recipe import Recipe
from onnx_matrix.repair.search import Search


class Rewritten(Struct, frozen=True, kw_only=True):
    works: bool
    changes: tuple[str, ...]
    costs: tuple[str, ...]
    cells: tuple[Cell, ...]
    """The new file's, or if none works, those of the one that got furthest."""
    saved: Path | None = None
    recipe: Path | None = None
    """Where the recipe that a search found was saved."""


def rewritten(engine: Engine, request: Request, recipe: Recipe | None) -> Attempt:
    [job] = jobs_of(engine, request)
    cells: list[Subject] = list(examine(engine, replace(job, blames=False)))
    for each in cells:
        if each.judged.inferred is None:
            kind = SetupError if each.cell.status == Status.ERROR else UsageError
            raise kind(f"{request.cases[0]} can't be tried in {each.cell.runtime}: {each.cell.message}")
    # A caveat that the file has in one runtime is no reason to turn a candidate down.
    bench = Bench(engine, replace(cells[0], cell=replace(cells[0].cell, status=Status.FAIL)), job.runtimes)
    if recipe:
        changes = recipe.changes
    else:
        search = Search(engine, bench)
        if (found := search.run()) is None:
            return attempt.of_trial(bench, search.furthest)
        changes = found.changes
    trial = bench.attempt(changes, always=True)
    if not trial.cells:
        raise UsageError(f"{request.cases[0]} can't be rewritten{' by that recipe' * bool(recipe)}: {trial.problem}")
    return attempt.of_trial(bench, trial)
