"""A job: one case in one torch release, with all its exports and the runtimes that each goes to."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from onnx_matrix.environments import existing
from onnx_matrix.environments.indexes import address
from onnx_matrix.environments.spec import Origins, Spec, applies
from onnx_matrix.planning import local_packages
from onnx_matrix.planning.cases import Case
from onnx_matrix.records.cell import CellKey, Exporter, ExportKey
from onnx_matrix.targets.catalogue import TORCH, catalogue

_HOST = "onnxruntime"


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
    source: str | None = None
    """Text to run in place of the script's own, for a remedy that edits it."""
    blames: bool = True
    """False leaves open whose fault a failure is, where only the slow evaluator could tell."""
    against: "Job | None" = None
    """For an ONNX file, the script whose model it is judged against."""
    host: Spec | None = None
    """Where a script runs that builds its graphs without torch."""

    @property
    def is_whole(self) -> bool:
        return self.torch is not None and self.case.settings.whole_script

    def export_key(self, task: Task) -> ExportKey:
        return ExportKey(self.case.name, self.torch.version if self.torch else None, *task)

    def cell_keys(self) -> Iterator[CellKey]:
        for task in self.tasks:
            for runtime in self.runtimes:
                yield CellKey(*self.export_key(task), *runtime.column)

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
    excluded, host, wanted = None, None, (*case.dependencies, *packages)
    late = case.settings.whole_script or case.builds_graphs or (call or case.settings.export or 1) > 1
    # One that is named otherwise, such as onnxruntime-gpu, stands in for the usual one.
    named = {re.sub("-(python|gpu).*", "", canonicalize_name(Requirement(text).name)) for text in wanted}
    supplied = [
        name for name in (*case.imports.early, *case.imports.late * late) if name.partition("-python")[0] not in named
    ]
    if case.builds_graphs:
        host = Spec(library=_HOST, version=str(catalogue().libraries[_HOST].known[-1]))
        host = _with(host, (*wanted, *(set(supplied) - {_HOST}), "onnx"), case.origins, dated=False)
    if torch:
        for requirement in map(Requirement, wanted):
            if _is_torch(requirement) and _rules_out(requirement, torch):
                excluded = f"the case requires {requirement}"
        torch = _with(torch, (*wanted, *supplied), case.origins, dated=case.info.bundled and not packages)
    return Job(
        case=case,
        torch=torch,
        tasks=tasks,
        runtimes=tuple(
            _with(spec, case.kernel_packages.get(spec.library, ()), case.kernel_origins, case.info.bundled)
            for spec in runtimes
        ),
        # The corpus reads nothing from the user's folder, so its cached results serve every folder.
        directory=os.path.dirname(case.file) if case.info.bundled else os.getcwd(),
        arguments=arguments,
        call=call or case.settings.export or 1,
        excluded=excluded,
        host=host,
    )


def _is_torch(requirement: Requirement) -> bool:
    return canonicalize_name(requirement.name) == TORCH


def _rules_out(requirement: Requirement, torch: Spec) -> bool:
    """A requirement for another platform rules nothing out, and `+cpu` names a build, not a release."""
    minor = catalogue().libraries[TORCH].era(torch.version).pythons[0]
    if not applies(requirement.marker, existing.find(torch.python).python_version if torch.python else minor):
        return False
    releases = SpecifierSet(",".join(str(each).partition("+")[0] for each in requirement.specifier))
    return not releases.contains(torch.version, prereleases=True)


def _with(spec: Spec, texts: Sequence[str], origins: Origins | None, dated: bool) -> Spec:
    """`spec` with more packages. A user's own are taken as they are today, whatever the grid's date."""
    if spec.python or not texts:
        return spec
    requirements = [Requirement(text) for text in texts]
    for requirement in requirements:
        requirement.url = requirement.url and address(requirement.url, Path.cwd())
    present = {Requirement(text).name for text in catalogue().libraries[spec.library].era(spec.version).companions}
    extras = {str(each) for each in requirements if not (spec.library == TORCH and _is_torch(each))} - present
    if local := local_packages.stamped(requirements):
        origins = replace(origins or Origins(), sources=(*local, *(origins.sources if origins else ())))
    if origins:
        names = {canonicalize_name(each.name) for each in requirements}
        spec = replace(spec, origins=replace(origins, sources=tuple(s for s in origins.sources if s.package in names)))
    return replace(spec, extras=tuple(sorted(extras)), date=spec.date if dated else None) if extras or origins else spec


def only(job: Job, keys: Collection[CellKey]) -> Iterator[Job]:
    """Jobs that make just those of the job's cells that are in `keys`."""
    groups: dict[tuple[Spec, ...], list[Task]] = {}
    if job.is_whole or job.host:
        # Its files are named `script:file`, and it makes them all.
        keys = {*keys, *(key._replace(case=key.case.rpartition(":")[0]) for key in keys)}
    for task in job.tasks:
        wanted = tuple(s for s in job.runtimes if CellKey(*job.export_key(task), *s.column) in keys)
        if wanted:
            groups.setdefault(wanted, []).append(task)
    return (replace(job, tasks=tuple(tasks), runtimes=runtimes) for runtimes, tasks in groups.items())
