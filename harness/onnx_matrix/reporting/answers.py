"""For each case, what works."""

from enum import StrEnum

from msgspec import Struct

from onnx_matrix.records.axes import RUNTIME, Runtime
from onnx_matrix.records.cell import Cell, Status
from onnx_matrix.records.grid import export_point, runtimes_of
from onnx_matrix.records.grouping import grouped
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.rules import Space, runtime_names

_ALL = {2: "both runtimes", 3: "all three runtimes", 4: "all four runtimes"}


class Reach(StrEnum):
    """How far the best export of a case gets."""

    ALL = "all"
    """One export passes in every runtime version of the run."""
    SOME = "some"
    CAVEAT = "caveat"
    """Nothing passes, but something is `partial`."""
    NONE = "none"
    UNKNOWN = "unknown"
    """Nothing passes, and some of its cells are `error` or all are `skip`."""


class Answer(Struct, frozen=True, kw_only=True):
    """What works for one case."""

    reach: Reach
    runtimes: str
    """The most runtimes that one export serves, such as "all three runtimes"; or that nothing works."""
    rule: str = ""
    """The exports that serve all of `runtimes`; empty if nothing works."""
    by_runtime: dict[Runtime, str] = {}
    """The exports that pass, for each runtime version in which any does."""

    def __str__(self) -> str:
        return f"{self.runtimes}: {self.rule}" if self.rule else self.runtimes


def answers(run: Run) -> dict[str, Answer]:
    """The answer for each case that has cells."""
    space = Space(run.cells, export_point)
    # An interrupted run may not have reached a runtime at all, and "all runtimes" must not forget it.
    asked = set() if run.complete else {runtime for selection in run.selections for runtime in selection.runtimes}
    runtimes = sorted(asked.union(runtimes_of(run.cells)), key=RUNTIME.order)
    by_case = grouped((cell.case, cell) for cell in run.cells)
    return {case: _answer(cells, runtimes, space) for case, cells in by_case.items()}


def _answer(cells: list[Cell], runtimes: list[Runtime], space: Space) -> Answer:
    statuses = {cell.status for cell in cells}
    if Status.PASS not in statuses and Status.PARTIAL not in statuses:
        if Status.ERROR in statuses:
            return Answer(reach=Reach.UNKNOWN, runtimes="not known: the set-up broke")
        if Status.FAIL in statuses:
            return Answer(reach=Reach.NONE, runtimes="nothing works")
        return Answer(reach=Reach.UNKNOWN, runtimes="not known: every cell was skipped")

    best = Status.PASS if Status.PASS in statuses else Status.PARTIAL
    served = grouped((export_point(cell), cell) for cell in cells if cell.status == best)
    alike = grouped((tuple(runtimes_of(its_cells)), export) for export, its_cells in served.items())
    exports = {group: space.mask(points) for group, points in alike.items()}
    widest = max(exports, key=lambda group: (len(dict(group)), len(group), exports[group].bit_count()))
    ran = space.ran[cells[0].case]
    rule = space.rule(exports[widest], ran, clauses=2, explicit=True)
    if best == Status.PARTIAL:
        return Answer(reach=Reach.CAVEAT, runtimes=f"only with a caveat, in {_name(widest, runtimes)}", rule=rule)

    passing = {runtime: sum(mask for group, mask in exports.items() if runtime in group) for runtime in runtimes}
    return Answer(
        reach=Reach.ALL if len(widest) == len(runtimes) else Reach.SOME,
        runtimes=_name(widest, runtimes),
        rule=rule,
        by_runtime={runtime: space.rule(mask, ran, explicit=True) for runtime, mask in passing.items() if mask},
    )


def _name(chosen: tuple[Runtime, ...], runtimes: list[Runtime]) -> str:
    *others, last = runtime_names(chosen, runtimes)
    if others and len(chosen) == len(runtimes):
        return _ALL.get(len(others) + 1, f"all {len(others) + 1} runtimes")
    return f"{', '.join(others)} and {last}" if others else last
