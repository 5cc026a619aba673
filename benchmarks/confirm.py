"""Check a run's silent wrong results and crashes with the plain scripts: `python benchmarks/confirm.py RUN [CASE...]`.

It takes the newest cell of each case, exporter, runtime version and symptom. CASE is as it was given to the run.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from yardstick import Yardstick

import onnx_matrix
from onnx_matrix.api.running import plan
from onnx_matrix.planning.jobs import Task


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
    with tempfile.TemporaryDirectory() as scratch:
        yardstick = Yardstick(Path(scratch))
        for batch in batches.values():
            yardstick.export(batch)
        for cell in found.values():
            job, task = jobs[cell.case, cell.torch or ""], Task(cell.exporter, cell.opset)
            runtime = next(s for s in job.runtimes if (s.library, s.version) == (cell.runtime, cell.runtime_version))
            said = "not exported"
            if yardstick.runnable(job, task):
                ended = yardstick.run(runtime, job.case.kernels, [yardstick.place(job, task)])
                said = (
                    f"signal {-ended.returncode}" if ended.returncode < 0 else ended.stdout.strip().rpartition("\n")[2]
                )
            agrees = said.startswith("signal" if cell.symptom == "crash" else "wrong")
            tally[agrees] += 1
            print(f"{'confirmed' if agrees else 'NOT CONFIRMED'}: {cell.key}: {said}", flush=True)
    print(f"{tally[True]} of {tally.total()} confirmed")


if __name__ == "__main__":
    main(*sys.argv[1:])
