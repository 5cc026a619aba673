"""Check a run's silent wrong results and crashes with the plain scripts: `python benchmarks/confirm.py RUN [CASE...]`.

It takes the newest cell of each case, exporter, runtime version and symptom. CASE is as it was given to the run.
Where the plain script's own inputs show nothing, it is also given the input that the cell failed on.
"""

import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from yardstick import Yardstick

import onnx_matrix
from onnx_matrix.api.running import plan
from onnx_matrix.diagnosis import subject
from onnx_matrix.diagnosis.explain import failing_input
from onnx_matrix.engine.engine import Engine
from onnx_matrix.engine.resources import Resources
from onnx_matrix.planning.jobs import Job, Task, only


def outcome(yardstick: Yardstick, job: Job) -> str:
    """Of a job of one cell."""
    [task], [runtime] = job.tasks, job.runtimes
    if not yardstick.runnable(job, task):
        return "not exported"
    ended = yardstick.run(runtime, job.case.kernels, [yardstick.place(job, task)])
    return f"signal {-ended.returncode}" if ended.returncode < 0 else ended.stdout.strip().rpartition("\n")[2]


def with_its_input(engine: Engine, yardstick: Yardstick, job: Job) -> str:
    with subject.holding(engine, job):
        [examined] = subject.examine(engine, job)
        if sample := failing_input(engine, examined):
            shutil.copyfile(sample, yardstick.place(job, job.tasks[0]) / "given.npz")
            yardstick.export([(job, job.tasks[0])])
    return outcome(yardstick, job)


def main(folder: str, *cases: str) -> None:
    found = {
        (cell.case, cell.exporter, cell.runtime, cell.runtime_version, cell.symptom): cell
        for cell in onnx_matrix.load(folder).cells
        if cell.torch
        and cell.status == "fail"
        and cell.stage != "export"
        and (cell.stage == "compare" or cell.symptom == "crash")
    }
    runtimes = sorted({f"{cell.runtime}=={cell.runtime_version}" for cell in found.values()})
    releases = sorted({cell.torch for cell in found.values() if cell.torch})
    planned = plan(cases, grid="full", torch=releases, runtime=runtimes)
    jobs = {(job.case.name, job.torch.version): job for job in planned.jobs if job.torch}
    batches = defaultdict(list)
    for case, torch, exporter, opset in {cell.key.export for cell in found.values()}:
        job = jobs[case, torch or ""]
        # A case that registers an operator or builds an extension needs a process of its own.
        batches[job.torch, job.case.info.topic == "custom_operators" and (case, exporter)].append(
            (job, Task(exporter, opset))
        )
    tally: Counter[bool] = Counter()
    with tempfile.TemporaryDirectory() as scratch, Engine(Resources(disk_budget=10**12), print) as engine:
        yardstick = Yardstick(Path(scratch))
        for batch in batches.values():
            yardstick.export(batch)
        for cell in found.values():
            [job] = only(jobs[cell.case, cell.torch or ""], {cell.key})
            if (said := outcome(yardstick, job)) == "right":
                said = with_its_input(engine, yardstick, job)
            agrees = said.startswith("signal" if cell.symptom == "crash" else "wrong")
            tally[agrees] += 1
            print(f"{'confirmed' if agrees else 'NOT CONFIRMED'}: {cell.key}: {said}", flush=True)
    print(f"{tally[True]} of {tally.total()} confirmed")


if __name__ == "__main__":
    main(*sys.argv[1:])
