"""A job: one case in one torch release, with all its exports and the runtimes that each goes to."""

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from onnx_matrix.environments import existing
from onnx_matrix.environments.catalogue import TORCH, catalogue
from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning.cases import Case
from onnx_matrix.records.cell import CellKey, Exporter, ExportKey


class Task(NamedTuple):
    """One export. An ONNX file has one task, with no exporter."""

    exporter: Exporter | None
    opset: int | None


class Job(Struct, frozen=True, kw_only=True):
    case: Case
    torch: Spec | None
    tasks: tuple[Task, ...]
    runtimes: tuple[Spec, ...]
    directory: str
    """Where the script runs."""
    arguments: tuple[str, ...] = ()
    call: int = 1
    excluded: str | None = None
    """Why the case's own requirements rule this release out."""
    embed: bool = False
    """Keep the weights in the file. This and `static` are remedies that `fix` tries."""
    static: bool = False

    def export_key(self, task: Task) -> ExportKey:
        return ExportKey(self.case.name, self.torch.version if self.torch else None, *task)

    def cell_keys(self) -> Iterator[CellKey]:
        for task in self.tasks:
            for runtime in self.runtimes:
                yield CellKey(*self.export_key(task), runtime.library, runtime.version)

    @property
    def cells(self) -> int:
        return len(self.tasks) * len(self.runtimes)


def make_job(
    case: Case,
    torch: Spec | None,
    tasks: tuple[Task, ...],
    runtimes: tuple[Spec, ...],
    *,
    packages: tuple[str, ...] = (),
    arguments: tuple[str, ...] = (),
    call: int | None = None,
) -> Job:
    excluded = None
    if torch:
        wanted = [Requirement(text) for text in (*case.dependencies, *packages)]
        for requirement in wanted:
            if _is_torch(requirement) and _rules_out(requirement, torch):
                excluded = f"the case requires {requirement}"
        torch = _with(torch, [r for r in wanted if not _is_torch(r)], dated=case.info.bundled and not packages)
    return Job(
        case=case,
        torch=torch,
        tasks=tasks,
        runtimes=tuple(
            _with(spec, [Requirement(text) for text in case.kernel_packages.get(spec.library, ())], case.info.bundled)
            for spec in runtimes
        ),
        # The corpus reads nothing from the user's folder, so its cached results serve every folder.
        directory=os.path.dirname(case.file) if case.info.bundled else os.getcwd(),
        arguments=arguments,
        call=call or case.settings.export or 1,
        excluded=excluded,
    )


def _is_torch(requirement: Requirement) -> bool:
    return canonicalize_name(requirement.name) == TORCH


def _rules_out(requirement: Requirement, torch: Spec) -> bool:
    """A requirement for another platform rules nothing out, and `+cpu` names a build, not a release."""
    if requirement.marker:
        minor = catalogue().libraries[TORCH].era(torch.version).pythons[0]
        python = existing.find(torch.python).python_version if torch.python else f"{minor}.0"
        markers = {"python_version": python.rpartition(".")[0], "python_full_version": python}
        if not requirement.marker.evaluate(markers):
            return False
    releases = SpecifierSet(",".join(str(each).partition("+")[0] for each in requirement.specifier))
    return not releases.contains(torch.version, prereleases=True)


def _with(spec: Spec, requirements: list[Requirement], dated: bool) -> Spec:
    """`spec` with more packages. A user's own are taken as they are today, whatever the grid's date."""
    if spec.python or not requirements:
        return spec
    present = {Requirement(text).name for text in catalogue().libraries[spec.library].era(spec.version).companions}
    extras = tuple(sorted({str(requirement) for requirement in requirements} - present))
    return replace(spec, extras=extras, date=spec.date if dated else None) if extras else spec


def only(job: Job, keys: Collection[CellKey]) -> Iterator[Job]:
    """Jobs that make just those of the job's cells that are in `keys`."""
    groups: dict[tuple[Spec, ...], list[Task]] = {}
    for task in job.tasks:
        wanted = tuple(s for s in job.runtimes if CellKey(*job.export_key(task), s.library, s.version) in keys)
        if wanted:
            groups.setdefault(wanted, []).append(task)
    return (replace(job, tasks=tuple(tasks), runtimes=runtimes) for runtimes, tasks in groups.items())
