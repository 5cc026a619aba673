"""What changed, as the page reads it: against a baseline, and from run to run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from onnx_matrix.baseline.compare import kind_of, package_changes
from onnx_matrix.baseline.expected import Packages, outcome_of, packages_of
from onnx_matrix.records.cell import CellKey, Status
from onnx_matrix.records.changes import Change, ChangeKind, Difference, Outcome
from onnx_matrix.records.grouping import grouped
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.causes import severity
from onnx_matrix.reporting.rules import Space


def describe_difference(difference: Difference, run: Run) -> dict[str, Any]:
    return {
        "groups": _groups(difference.changes, run),
        "packages": difference.packages,
        "compared": difference.compared,
        "failed": difference.failed,
    }


def describe_history(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """One entry for each run. A cell is compared with the last run that knew its verdict, so gaps hide no change."""
    known: dict[CellKey, Outcome] = {}
    installed: Packages = {}
    entries = []
    for number, run in enumerate(runs):
        changes, new = _advance(known, run)
        packages = packages_of(run)
        entries.append(
            {
                "started": run.started,
                "complete": run.complete,
                "counts": Counter(severity(cell.status, cell.symptom).value for cell in run.cells),
                "new": new,
                "groups": _groups(changes, run),
                "packages": list(package_changes(installed, packages, counterparts={}, partly_run=set())),
                "releases": [release for release in packages if number and release not in installed],
            }
        )
        installed = {**installed, **packages}
    return entries


def _advance(known: dict[CellKey, Outcome], run: Run) -> tuple[list[Change], int]:
    """Bring `known` up to `run`. Gives the changes, and how many cells were seen for the first time."""
    changes, new = [], 0
    for cell in run.cells:
        if cell.status == Status.ERROR:
            continue
        key, outcome = cell.key, outcome_of(cell)
        old = known.get(key)
        known[key] = outcome
        if old is None:
            new += 1
        elif old != outcome:
            changes.append(Change(kind=kind_of(old, outcome), key=key, old=old, new=outcome, message=cell.message))
    return changes, new


def _groups(changes: Iterable[Change], run: Run) -> list[dict[str, Any]]:
    """Changes of one case from one outcome to another, with a rule for where; regressions first."""
    rank = {kind: index for index, kind in enumerate(ChangeKind)}
    ordered = sorted(changes, key=lambda change: (rank[change.kind], change.key.case))
    groups = grouped(
        ((each.kind, each.key.case, each.old, each.new, each.earlier_releases()), each) for each in ordered
    )
    cases = {change.key.case for change in ordered}
    space = Space([*(change.key for change in ordered), *(cell for cell in run.cells if cell.case in cases)])
    return [
        {
            "kind": kind,
            "case": case,
            "old": _outcome(old),
            "new": _outcome(new),
            "against": against,
            "message": members[0].message,
            "rule": space.rule(space.by_case(change.key for change in members)[case], space.ran[case]),
            "cells": [change.key[1:] for change in members],
        }
        for (kind, case, old, new, against), members in groups.items()
    ]


def _outcome(outcome: Outcome | None) -> dict[str, Any] | None:
    if outcome is None:
        return None
    return {"stage": outcome.stage, "symptom": outcome.symptom, "severity": severity(outcome.status, outcome.symptom)}
