"""Measure the report on synthetic runs: time to write, size, and time until it can be used in Chromium.

python benchmarks/report.py [--cells 1000 10000 100000] [--keep FOLDER]
"""

import argparse
import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from onnx_matrix.records.cell import Blame, Cell, CellKey, Deviation, Exporter, ExportKey, Stage, Status, Symptom
from onnx_matrix.records.files import digest
from onnx_matrix.records.results import write_run
from onnx_matrix.records.run import CaseInfo, Environment, Export, Run

TORCH = ("1.9.1", "1.11.0", "1.13.1", "2.0.1", "2.1.0", "2.5.1", "2.9.1", "2.16.0")
OPSETS = (9, 11, 13, 17, 18, 20, 23)
RUNTIMES = (("onnxruntime", "1.32.0"), ("opencv", "4.14.0.94"), ("opencv", "5.1.0.95"), ("tvm", "0.27.0"))
OPERATORS = [f"Operator{number}" for number in range(150)]
GRID = [
    (torch, exporter, opset)
    for age, torch in enumerate(TORCH)
    for exporter in Exporter
    for opset in OPSETS[: 3 + age]
    if exporter == Exporter.TORCHSCRIPT or age >= 5
]
REPEATS = 5
FIRST_FRAME = """
window.firstFrame = new Promise((done) => {
  const painted = () => requestAnimationFrame(() => setTimeout(() => done(performance.now())));
  const look = () => document.querySelector("table.overview") && painted();
  new MutationObserver(look).observe(document, { childList: true, subtree: true });
});
"""
WRITE = """
import sys, time
from pathlib import Path
start = time.perf_counter()
from onnx_matrix.records.results import read_run
from onnx_matrix.reporting.html import render
imported = time.perf_counter()
run = read_run(Path(sys.argv[1]))
read = time.perf_counter()
Path(sys.argv[1], "index.html").write_text(render([run]), encoding="utf-8")
print(time.perf_counter() - read + imported - start)
"""


class Synthetic:
    """Invents a run on the full grid. Failures lie in blocks, with 2% scattered, and each has a log of its own."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.cases: dict[str, CaseInfo] = {}
        self.exports: dict[ExportKey, Export] = {}
        self.logs: dict[str, str] = {}

    def run(self, size: int) -> Run:
        cells = itertools.islice(itertools.chain.from_iterable(map(self._case, itertools.count())), size)
        packages = {f"package{number}": f"1.{number}" for number in range(30)}
        environments = {
            version: Environment(id=version, library=library, version=version, python="3.11.7", packages=packages)
            for library, version in (*(("torch", torch) for torch in TORCH), *RUNTIMES)
        }
        return Run(
            started="2026-01-01T00:00:00Z",
            tool_version="0",
            complete=True,
            selections=(),
            cells=tuple(cells),
            cases=self.cases,
            environments=environments,
            exports=self.exports,
            logs=self.logs,
        )

    def _log(self, library: str, message: str) -> str:
        """About 3 kB: one of the library's 40 call stacks, and the cause."""
        stack = random.Random(f"{library}{self.random.randrange(40)}")
        frames = [
            f'  File "{library}/module_{frame % 9}.py", line {frame * 37}, in step_{frame}\n'
            f"    result = step_{frame + 1}(graph, values, {digest(library, frame)[:20]})\n"
            for frame in stack.sample(range(80), 26)
        ]
        text = f"Traceback at {self.random.getrandbits(48):#x}:\n{''.join(frames)}{message}\n"
        self.logs[digest(text)] = text
        return digest(text)

    def _case(self, number: int) -> Iterator[Cell]:
        name, choose = f"case_{number:05}", self.random.choice
        text = "".join(f"value_{line} = torch.{digest(number, line)[:8]}(x)\n" for line in range(25))
        case = CaseInfo(name=name, path=f"{name}.py", topic=f"topic_{number % 15}", summary=digest(name), text=text)
        self.cases[name] = case
        operators = tuple(sorted(self.random.sample(OPERATORS, 8)))
        too_old, least_opset = TORCH[: choose((0, 0, 1, 4))], choose((9, 9, 13, 17))
        weak = {runtime: choose((None, None, None, *Exporter)) for runtime in RUNTIMES}
        symptom = choose((Symptom.EXCEPTION,) * 6 + (Symptom.VALUES,) * 3 + (Symptom.CRASH,))
        for torch, exporter, opset in GRID:
            key = ExportKey(name, torch, exporter, opset)
            stop: dict[str, Any] = {}
            log = None
            if torch in too_old or opset < least_opset:
                message = f"Exporting the operator aten::op{number} to ONNX opset version {opset} is not supported"
                stop = {"stage": Stage.EXPORT, "symptom": Symptom.EXCEPTION, "message": message}
                log = self._log(torch, message)
            elif exporter == Exporter.DYNAMO and opset < 18:
                message = f"asked for opset {opset}, wrote 18"
                stop = {"stage": Stage.EXPORT, "symptom": Symptom.WRONG_OPSET, "message": message}
            self.exports[key] = Export(**key._asdict(), operators=() if log else operators, environment=torch, log=log)
            for runtime, version in RUNTIMES:
                verdict = stop
                if not stop and (weak[runtime, version] == exporter or self.random.random() < 0.02):
                    verdict = self._failure(case, runtime, operators[0], symptom)
                where = CellKey(*key, runtime, version)._asdict()
                yield Cell(**where, environment=version, status=Status.FAIL if verdict else Status.PASS, **verdict)

    def _failure(self, case: CaseInfo, runtime: str, operator: str, symptom: Symptom) -> dict[str, Any]:
        if symptom == Symptom.VALUES:
            error = round(self.random.random(), 3)
            message = f"output 0: 3 of 12 values differ, by up to {error}"
            deviation = Deviation("0", 3, 12, error, 2.0)
            return {"stage": Stage.COMPARE, "symptom": symptom, "message": message, "deviation": deviation}
        message = f"cannot convert node_{self.random.randrange(99)} of type {operator}"
        return {
            "stage": Stage.LOAD,
            "symptom": symptom,
            "message": "killed by SIGSEGV at load" if symptom == Symptom.CRASH else message,
            "blame": Blame(case.path, 12, operator),
            "log": self._log(runtime, message),
        }


def seconds_until(page: Page, address: str, selector: str) -> float:
    """From asking for an address until `selector` is on the page and a frame has been painted."""
    start = time.perf_counter()
    page.goto(address)
    page.locator(selector).first.wait_for(state="attached")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return time.perf_counter() - start


def seconds_to_open(page: Page, report: Path) -> float:
    """By the page's own clock, which leaves out the time that Playwright takes to set itself up in a new page."""
    page.add_init_script(FIRST_FRAME)
    page.goto(report.as_uri())
    return float(page.evaluate("firstFrame")) / 1000


def browse(browser: Browser, report: Path) -> list[float]:
    page = browser.new_page()
    steps = [
        ("#q=operator7", "tr.group"),
        ("#q=Error: cannot convert node_conv_3 of type Operator1", ".overview, .cause"),
        ("#torch=2.9.1&opset=17", "h1:has-text('opset 17')"),
        ("#view=causes", "li.cause"),
        ("#view=operators", "table.operators"),
        ("#case=case_00001", "table.grid"),
    ]
    usable = seconds_to_open(page, report)
    later = [seconds_until(page, report.as_uri() + address, selector) for address, selector in steps]
    page.close()
    return [usable, max(later)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the runs and their reports")
    options = parser.parse_args()
    print("| cells | logs | to write | file | until usable | slowest view after that |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        for size in options.cells:
            run, folder = Synthetic().run(size), (options.keep or Path(scratch)).resolve() / str(size)
            write_run(run, folder)
            command, report = [sys.executable, "-c", WRITE, str(folder)], folder / "index.html"
            write = statistics.median(float(subprocess.check_output(command)) for _ in range(REPEATS))
            visits = [browse(browser, report) for _ in range(REPEATS)]
            usable, slowest = map(statistics.median, zip(*visits, strict=True))
            logs = f"{len(run.logs):,} ({sum(map(len, run.logs.values())) / 1e6:.0f} MB)"
            megabytes = report.stat().st_size / 1e6
            print(f"| {size:,} | {logs} | {write:.2f} s | {megabytes:.2f} MB | {usable:.2f} s | {slowest:.2f} s |")


if __name__ == "__main__":
    main()
