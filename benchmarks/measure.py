"""Hold `--measure` against a plain timing loop: `python benchmarks/measure.py examples/resnet18.py examples/minilm.py`.

Each model is measured and then looped over, with one thread. The two agree if their spreads overlap.
"""

import sys
import tempfile
from pathlib import Path

from yardstick import Yardstick

import onnx_matrix
from onnx_matrix.api.options import Options
from onnx_matrix.api.running import plan

AXES = Options(torch="2.16.0", exporter="torchscript", opset=18, runtime="onnxruntime==1.32.0,opencv==5.1.0.95,tract")


def main(*cases: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        yardstick = Yardstick(Path(scratch))
        for job in plan(cases, **AXES).jobs:
            [task] = job.tasks
            yardstick.export([(job, task)])
            assert yardstick.runnable(job, task)
            run = onnx_matrix.run(job.case.file, measure=True, out=Path(scratch, "run"), **AXES).run
            timings = {timing.column: timing for timing in run.timings if not timing.problem}
            for runtime in (each for each in job.runtimes if each.column in timings):
                timing = timings[runtime.column]
                ours = [1000 * (each or 0) for each in (timing.low_seconds, timing.median_seconds, timing.high_seconds)]
                plain = [1000 * each for each in yardstick.loop(runtime, yardstick.place(job, task))]
                said = (f"{median:.2f} ms ({low:.2f} to {high:.2f})" for low, median, high in (ours, plain))
                verdict = "agree" if ours[0] <= plain[2] and plain[0] <= ours[2] else "DIFFER"
                print(f"{job.case.name}, {runtime}: {' measured, '.join(said)} plain: {verdict}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
