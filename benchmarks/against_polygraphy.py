"""onnx-matrix against Polygraphy, installed without torch: `python benchmarks/against_polygraphy.py [run] [reduce]`."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
from uv import find_uv_bin
from yardstick import Yardstick, command, seconds

import onnx_matrix
from onnx_matrix.api.running import plan
from onnx_matrix.engine.resources import cores

FILES = 200
ORT = "onnxruntime==1.32.0"
OPENCV = "5.1.0.95"
MOBILENET = Path(__file__).parent.parent / "examples" / "mobilenet_v3.py"
VARIABLES = os.environ | {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
# What `polygraphy debug reduce` asks of each candidate: it has no OpenCV runner of its own.
CHECK = """
import sys, cv2, numpy, onnxruntime
session = onnxruntime.InferenceSession("polygraphy_debug.onnx")
feed = {i.name: numpy.random.RandomState(0).standard_normal(i.shape).astype("f") for i in session.get_inputs()}
net = cv2.dnn.readNetFromONNX("polygraphy_debug.onnx")
for name, array in feed.items():
    net.setInput(array, name)
pairs = zip(net.forward([o.name for o in session.get_outputs()]), session.run(None, feed))
open("runs.txt", "a").write(".")
sys.exit(any(not numpy.allclose(a.reshape(b.shape), b, 1e-3, 1e-4 * abs(b).max()) for a, b in pairs))
"""


def install(folder: Path) -> Path:
    packages = ("polygraphy", "onnx", "onnx-graphsurgeon", ORT, f"opencv-python-headless=={OPENCV}")
    subprocess.run([find_uv_bin(), "venv", "-q", "-p", sys.executable, folder / "env"], check=True)
    subprocess.run(
        [find_uv_bin(), "pip", "install", "-q", "--compile-bytecode", "-p", folder / "env", *packages], check=True
    )
    return folder / "env" / "bin"


def many_files(folder: Path, tools: Path) -> None:
    """Distinct node tests that onnxruntime passes. Ours also compares the outputs; Polygraphy only runs."""
    command("node-tests", "--out", folder / "all")
    tests = sorted(path for path in (folder / "all").iterdir() if "expanded" not in path.name)[::4]
    passing = [
        cell.case
        for cell in onnx_matrix.run(tests, runtime=ORT, out=folder / "all-run").run.cells
        if cell.status == "pass"
    ]
    for name in passing[:FILES]:
        shutil.copytree(folder / "all" / name, folder / "chosen" / name)
    own = seconds(lambda: command("run", folder / "chosen", "--runtime", ORT, "--no-cache", "--out", folder / "run"))

    def one(model: Path) -> None:
        subprocess.run([tools / "polygraphy", "run", model, "--onnxrt"], capture_output=True, env=VARIABLES)

    models = sorted(folder.glob("chosen/*/model.onnx"))
    with ThreadPoolExecutor(cores()) as pool:
        theirs = seconds(lambda: list(pool.map(one, models)))
    print(
        f"{len(models)} files, {cores()} at a time: "
        f"polygraphy {theirs:.1f} s; onnx-matrix {own:.2f} s: {theirs / own:.1f}x"
    )


def reduction(folder: Path, tools: Path) -> None:
    """Both start from the exported file."""
    [job] = plan(MOBILENET, torch="2.16.0", exporter="dynamo", opset=18, runtime=f"opencv=={OPENCV}").jobs
    yardstick = Yardstick(folder)
    yardstick.export([(job, job.tasks[0])])
    model = yardstick.place(job, job.tasks[0]) / "model.onnx"
    axes = {"torch": "2.16.0", "exporter": "dynamo", "opset": 18, "runtime": f"opencv=={OPENCV}"}
    onnx_matrix.run(MOBILENET, out=folder / "exported", **axes)
    found = []
    own = seconds(lambda: found.append(onnx_matrix.reduce(MOBILENET, out=folder / "reduced", **axes)))
    print(
        f"onnx-matrix: {[node.op for node in found[0].nodes]} of {found[0].before}, {found[0].runs} runs, {own:.1f} s"
    )
    (folder / "check.py").write_text(CHECK)
    for mode in ("bisect", "linear"):
        (folder / "runs.txt").write_text("")
        line = [tools / "polygraphy", "debug", "reduce", model, "-o", f"{mode}.onnx", "--mode", mode]
        line += ["--check", tools / "python", "check.py"]
        theirs = seconds(
            lambda line=line: subprocess.run(line, cwd=folder, capture_output=True, env=VARIABLES, check=True)
        )
        nodes = [node.op_type for node in onnx.load(folder / f"{mode}.onnx").graph.node]
        print(
            f"polygraphy, {mode}: {len(nodes)} nodes {nodes[:8]}, "
            f"{len((folder / 'runs.txt').read_text())} runs, {theirs:.1f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        installed = install(Path(scratch))
        for part in sys.argv[1:] or ("run", "reduce"):
            {"run": many_files, "reduce": reduction}[part](Path(scratch), installed)
