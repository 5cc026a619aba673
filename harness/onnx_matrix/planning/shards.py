"""Split a run among machines."""

from collections.abc import Sequence

from msgspec.structs import replace

from onnx_matrix.planning.jobs import Job
from onnx_matrix.records.cell import Exporter, version_order

# A dynamo export and its runs take about three times as long as TorchScript's.
_COST = {Exporter.DYNAMO: 3, Exporter.TORCHSCRIPT: 1, None: 1}


def take(jobs: Sequence[Job], index: int, count: int) -> list[Job]:
    """Shard `index` of `count`, from 1: a stretch of the exports in release order, so it needs few environments."""

    def order(job: Job) -> tuple[object, ...]:
        return (version_order(job.torch.version), job.torch.extras) if job.torch else (version_order(None), ())

    total = sum(_COST[task.exporter] for job in jobs for task in job.tasks)
    before, taken = 0, []
    for job in sorted(jobs, key=lambda job: (order(job), job.case.name)):
        tasks = []
        for task in job.tasks:
            cost = _COST[task.exporter]
            if (2 * before + cost) * count // (2 * total) == index - 1:
                tasks.append(task)
            before += cost
        if tasks:
            taken.append(replace(job, tasks=tuple(tasks)))
    return taken
