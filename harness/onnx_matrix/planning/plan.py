"""From a request to the list of jobs."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.environments import existing
from onnx_matrix.environments.spec import Spec
from onnx_matrix.environments.store import Store
from onnx_matrix.planning import axes, discovery, grids, shards
from onnx_matrix.planning.cases import Case, read_case, read_module
from onnx_matrix.planning.jobs import Job, Task, make_job, only
from onnx_matrix.planning.request import Request
from onnx_matrix.planning.settings import Settings
from onnx_matrix.records.cell import CellKey, Exporter, version_order
from onnx_matrix.records.errors import UsageError
from onnx_matrix.records.run import Selection
from onnx_matrix.targets.catalogue import Opsets

MAX_CELLS = 2_000_000
_USUAL_OPSET = 18


class Plan(Struct, frozen=True, kw_only=True):
    jobs: tuple[Job, ...]
    selection: Selection
    left_out: tuple[str, ...]

    @property
    def cells(self) -> int:
        return sum(job.cells for job in self.jobs)


def make_plan(
    request: Request,
    store: Store,
    opsets_of: Callable[[Spec], Opsets],
    without_wheels: Callable[[tuple[Spec, ...]], dict[Spec, str]] = lambda specs: {},
) -> Plan:
    """Everything that a user can get wrong is checked before the two functions are called, which may download."""
    grid = grids.named(request.grid)
    unfiltered = not (request.cases or request.tags or request.keywords)
    if request.module:
        found = discovery.Found((_module(request),), ())
    else:
        found = discovery.find(request.cases, grid.tags if unfiltered else request.tags, request.keywords)
    cases = [_with_arguments(case, request) for case in found.cases]
    if request.python and request.packages and not request.torch:
        raise UsageError("--with can't add to a --python environment: install the package there yourself")
    runtimes = axes.runtime_specs(request, grid, store)
    scripts = [case for case in cases if not case.is_model and not case.builds_graphs]
    against = _against(request, cases)
    releases = axes.torch_specs(request, grid, store) if scripts or against else ()
    exporters, opsets = request.exporters or grid.exporters, request.opsets or grid.opsets
    absent = without_wheels((*releases, *runtimes))
    releases, runtimes = (tuple(spec for spec in specs if spec not in absent) for specs in (releases, runtimes))

    jobs = [make_job(case, None, (Task(None, case.opset),), runtimes) for case in cases if case.is_model]
    if against and releases:
        torch = max(releases, key=lambda spec: version_order(spec.version))
        usual = [
            Task(name, max(n for n in known if n <= _USUAL_OPSET))
            for name, known in opsets_of(torch).items()
            if name in exporters
        ]
        source = job_for(request, against, torch, tuple(usual), ())
        jobs, releases = [replace(job, against=source, case=_with_settings_of(against, job.case)) for job in jobs], ()
    jobs += [job_for(request, case, None, (Task(None, None),), runtimes) for case in cases if case.builds_graphs]
    left_out = list(absent.values())
    tasks = {torch: _tasks(torch, opsets_of(torch), exporters, opsets, left_out) for torch in releases}
    cells = (len(jobs) + len(scripts) * sum(map(len, tasks.values()))) * len(runtimes)
    if cells > MAX_CELLS:
        raise UsageError(f"that is {cells:,} cells, over the limit of {MAX_CELLS:,} for a run: narrow an axis")
    if not cells:
        raise UsageError(f"there are no cells: {'; '.join(left_out)}. Choose another --opset, --exporter or --torch.")
    jobs += [
        job_for(request, case, torch, tasks[torch], runtimes) for torch in releases if tasks[torch] for case in scripts
    ]
    if request.shard:
        jobs = shards.take(jobs, *request.shard)
    selection = Selection(
        cases=tuple(case.name for case in cases),
        folders=found.folders,
        torch=tuple(spec.version for spec in releases),
        exporters=exporters,
        opsets=opsets,
        runtimes=tuple(spec.column for spec in runtimes),
        exports=tuple(job.export_key(task) for job in jobs for task in job.tasks) if request.shard else None,
    )
    return Plan(jobs=tuple(jobs), selection=selection, left_out=tuple(left_out))


def narrowed(plan: Plan, keys: Collection[CellKey]) -> Plan:
    """The plan for some of its cells."""
    if len(keys) == plan.cells:
        return plan
    jobs = tuple(part for job in plan.jobs for part in only(job, keys))
    exports = tuple(job.export_key(task) for job in jobs for task in job.tasks)
    runtimes = tuple(sorted({key.column for key in keys}))
    return replace(plan, jobs=jobs, selection=replace(plan.selection, exports=exports, runtimes=runtimes, folders=()))


def job_for(
    request: Request, case: Case, torch: Spec | None, tasks: tuple[Task, ...], runtimes: tuple[Spec, ...]
) -> Job:
    arguments = request.script_arguments
    return make_job(case, torch, tasks, runtimes, packages=request.packages, arguments=arguments, call=request.export)


def _module(request: Request) -> Case:
    case = read_module(str(request.module))
    if set(request.cases) - {case.info.path}:
        raise UsageError(
            f"-m {request.module} is the case, so leave out {request.cases[0]}. Its own arguments follow --."
        )
    return case


def _against(request: Request, cases: list[Case]) -> Case | None:
    if request.against is None:
        return None
    if not request.cases or not all(case.is_model for case in cases):
        raise UsageError("--against judges ONNX files by a script's model: write `run model.onnx --against export.py`")
    script = read_case(Path(os.path.abspath(request.against)), named=True)
    if script.is_model or script.builds_graphs:
        raise UsageError(f"--against {request.against} is not a script that exports a torch model")
    samples = script.samples or next((case.samples for case in cases if case.samples), None)
    return replace(script, samples=samples, settings=replace(script.settings, whole_script=False))


def _with_settings_of(script: Case, model: Case) -> Case:
    """How closely a file must match is as its script says, unless its own settings do."""
    keys = ("rtol", "atol", "extremes", "min_snr", "min_cosine", "min_top1")
    unset = {
        key: getattr(script.settings, key) for key in keys if getattr(model.settings, key) is getattr(Settings(), key)
    }
    return replace(model, settings=replace(model.settings, **unset))


def _with_arguments(case: Case, request: Request) -> Case:
    words = [word for package in request.packages for word in ("--with", package)]
    words += ["--python", request.python] if request.python else []
    words += ["--export", str(request.export)] if request.export else []
    words += ["-m", request.module] if request.module else []
    words += ["--against", request.against] if request.against else []
    if request.whole_script or (case.part and not case.builds_graphs):
        words.append("--whole-script")
        case = replace(case, settings=replace(case.settings, whole_script=True))
    if case.settings.whole_script and request.export:
        raise UsageError("--export takes one call, and --whole-script takes them all: leave one out")
    words += request.limits
    words += ["--", *request.script_arguments] if request.script_arguments else []
    return replace(case, info=replace(case.info, arguments=tuple(words)))


def _tasks(
    torch: Spec, available: Opsets, exporters: tuple[Exporter, ...], opsets: tuple[int, ...], left_out: list[str]
) -> tuple[Task, ...]:
    tasks: list[Task] = []
    for exporter in exporters:
        if exporter not in available:
            left_out.append(f"torch {torch.version} has no {exporter} exporter")
        elif exporter == Exporter.DYNAMO and torch.python and "onnxscript" not in existing.find(torch.python).packages:
            left_out.append("the --python environment has no onnxscript, which the dynamo exporter needs")
        else:
            tasks += [Task(exporter, opset) for opset in opsets if opset in available[exporter]]
            if absent := [str(opset) for opset in opsets if opset not in available[exporter]]:
                listed = ", ".join(absent) if len(absent) < 9 else f"{', '.join(absent[:8])} and others"
                left_out.append(f"torch {torch.version} {exporter} has no opset {listed}")
    return tuple(tasks)
