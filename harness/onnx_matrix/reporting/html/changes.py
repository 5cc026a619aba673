"""What changed, as the page reads it: against a baseline, and from run to run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from onnx_matrix.records.cell import CellKey, Status, version_order
from onnx_matrix.records.changes import Change, ChangeKind, Difference, Outcome, PackageChange
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.causes import severity
from onnx_matrix.reporting.rules import Place, Space, place

_Packages = dict[tuple[str, str], dict[str, str]]
_RANK = {Status.FAIL: 0, Status.PARTIAL: 1, Status.PASS: 2}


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
    installed: _Packages = {}
    entries = []
    for number, run in enumerate(runs):
        changes, new = _advance(known, run)
        packages = _packages(run)
        entries.append(
            {
                "started": run.started,
                "complete": run.complete,
                "counts": Counter(severity(cell.status, cell.symptom).value for cell in run.cells),
                "new": new,
                "groups": _groups(changes, run),
                "packages": _package_changes(installed, packages),
                "releases": [" ".join(release) for release in packages if number and release not in installed],
            }
        )
        installed |= packages
    return entries


def _advance(known: dict[CellKey, Outcome], run: Run) -> tuple[list[Change], int]:
    """Bring `known` up to `run`. Gives the changes, and how many cells were seen for the first time."""
    changes, new = [], 0
    for cell in run.cells:
        if cell.status == Status.ERROR:
            continue
        key, outcome = cell.key, Outcome(cell.status, cell.stage, cell.symptom)
        old = known.get(key)
        known[key] = outcome
        if old is None:
            new += 1
        elif old != outcome:
            changes.append(Change(kind=_kind(old, outcome), key=key, old=old, new=outcome, message=cell.message))
    return changes, new


def _kind(old: Outcome, new: Outcome) -> ChangeKind:
    before, after = _RANK.get(old.status, 0), _RANK.get(new.status, 0)
    if before == after:
        return ChangeKind.CHANGED
    return ChangeKind.FIX if after > before else ChangeKind.REGRESSION


def _packages(run: Run) -> _Packages:
    """The versions beside each library release. Cases with dependencies add environments, so there may be several."""
    versions: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for environment in run.environments.values():
        for package, version in {"python": environment.python, **environment.packages}.items():
            versions[environment.library, environment.version][package].add(version)
    return {
        release: {package: ", ".join(sorted(found, key=version_order)) for package, found in packages.items()}
        for release, packages in versions.items()
    }


def _package_changes(old: _Packages, new: _Packages) -> list[PackageChange]:
    return [
        PackageChange(environment=" ".join(release), package=name, old=old[release].get(name), new=after.get(name))
        for release, after in sorted(new.items())
        if release in old
        for name in sorted(old[release].keys() | after.keys())
        if old[release].get(name) != after.get(name)
    ]


def _groups(changes: Iterable[Change], run: Run) -> list[dict[str, Any]]:
    """Changes of one case from one outcome to another, with a rule for where; regressions first."""
    groups: dict[tuple[Any, ...], list[Change]] = defaultdict(list)
    places: dict[str, list[Place]] = defaultdict(list)
    for change in changes:
        groups[change.kind, change.key.case, change.old, change.new, _against(change)].append(change)
        places[change.key.case].append(place(change.key))
    for cell in run.cells:
        if cell.case in places:
            places[cell.case].append(place(cell))
    space = Space(at for case in places.values() for at in case)
    ran = {case: space.mask(case_places) for case, case_places in places.items()}
    rank = {kind: index for index, kind in enumerate(ChangeKind)}
    return [
        {
            "kind": kind,
            "case": case,
            "old": _outcome(old),
            "new": _outcome(new),
            "against": against,
            "message": members[0].message,
            "rule": space.rule(space.mask(place(change.key) for change in members), ran[case]),
            "cells": [change.key[1:] for change in members],
        }
        for (kind, case, old, new, against), members in sorted(
            groups.items(), key=lambda group: (rank[group[0][0]], group[0][1])
        )
    ]


def _against(change: Change) -> str:
    """The earlier release that a new release's cell was compared with."""
    key, other = change.key, change.against
    if other is None:
        return ""
    torch = [f"torch {other.torch}"] if other.torch != key.torch else []
    runtime = [f"{other.runtime} {other.runtime_version}"] if other.runtime_version != key.runtime_version else []
    return " and ".join(torch + runtime)


def _outcome(outcome: Outcome | None) -> dict[str, Any] | None:
    if outcome is None:
        return None
    return {"stage": outcome.stage, "symptom": outcome.symptom, "severity": severity(outcome.status, outcome.symptom)}
