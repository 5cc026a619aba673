"""Cells, runs and baselines for tests, made without running anything."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from onnx_matrix.baseline.compare import compare
from onnx_matrix.baseline.expected import from_run
from onnx_matrix.records.axes import split_options
from onnx_matrix.records.cell import Cell, CellKey, Exporter, Stage, Status, Symptom
from onnx_matrix.records.changes import Difference
from onnx_matrix.records.run import CaseInfo, Environment, Export, Run, Selection

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=HealthCheck)

TORCHSCRIPT, DYNAMO = Exporter
ORT = ("onnxruntime", "1.32.0")
ORT_PLAIN = ("onnxruntime[optimization=none]", "1.32.0")
OPENCV_4 = ("opencv", "4.14.0.94")
OPENCV = ("opencv", "5.1.0.95")
TVM = ("tvm", "0.27.0.post1")

ERROR = "error environment exception"
VERDICTS = (
    "pass",
    "partial compare shape",
    "fail export exception",
    "fail export wrong_opset",
    "fail load crash",
    "fail run timeout",
    "fail compare values",
    "skip eager exception",
)

HOSTILE = (
    "\x1b[31mred\x1b[0m \x1b]8;;https://example.com\x07link\x1b]8;;\x07 \x9b2J \x1bc",
    "bell\x07 nul\x00 back\x08 del\x7f \ufffe",
    "one\ntwo\r\n# three\r| four |\u2028five",
    "<script>alert(1)</script> <img src=x> ]]> &amp; \"'",
    "[link](https://example.com) ![image](x) www.example.com @someone **bold** _slanted_",
    "`tick` ``` a|b \\| \\\\| end\\",
    '=HYPERLINK("x"),+1',
    "\u202egnp.exe \u200b",
    "模型" * 70,
    "long" * 200,
)


def cell(
    case: str = "conv",
    verdict: str = "pass",
    *,
    torch: str | None = "2.16.0",
    exporter: Exporter | None = DYNAMO,
    opset: int | None = 18,
    runtime: tuple[str, str] = ORT,
    **fields: Any,
) -> Cell:
    """A cell with a verdict such as `fail load crash`. With `torch=None` it is an ONNX file's."""
    status, stage, symptom = [*verdict.split(), None, None][:3]
    return Cell(
        case=case,
        torch=torch,
        exporter=exporter if torch else None,
        opset=opset,
        runtime=split_options(runtime[0])[0],
        runtime_options=split_options(runtime[0])[1],
        runtime_version=runtime[1],
        status=Status(status),
        stage=Stage(stage) if stage else None,
        symptom=Symptom(symptom) if symptom else None,
        **{"message": f"it went wrong at {stage}" if stage else None, **fields},
    )


def cell_at(key: CellKey, verdict: str = "pass") -> Cell:
    runtime = (key.runtime, key.runtime_version)
    return cell(key.case, verdict, torch=key.torch, exporter=key.exporter, opset=key.opset, runtime=runtime)


def selection_of(cells: Sequence[Cell], **fields: Any) -> Selection:
    """The smallest grid that holds the cells, with `fields` in place of what they name."""

    def distinct(values: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(sorted(set(values) - {None}))

    axes = {
        "cases": distinct(each.case for each in cells),
        "torch": distinct(each.torch for each in cells),
        "exporters": distinct(each.exporter for each in cells),
        "opsets": distinct(each.opset for each in cells),
        "runtimes": distinct(each.column for each in cells),
    }
    return Selection(**{**axes, **fields})


def run_of(*cells: Cell, asked: dict[str, Any] | None = None, **fields: Any) -> Run:
    """A finished run of the cells. `asked` changes its selection, and `fields` anything else."""
    ordered = tuple(sorted(cells, key=lambda each: each.key.order()))
    parts = {
        "started": "2026-01-31T23:59:59Z",
        "tool_version": "0.1.0",
        "complete": True,
        "selections": (selection_of(ordered, **(asked or {})),),
        "cases": {
            each.case: CaseInfo(name=each.case, path=f"cases/{each.case}.py", text="import torch\n") for each in ordered
        },
        "environments": {},
        "exports": {each.key.export: Export(**each.key.export._asdict()) for each in ordered},
        "logs": {},
    }
    return Run(cells=ordered, **{**parts, **fields})


def environments(*releases: tuple[str, str], **packages: str) -> dict[str, Environment]:
    """An environment for each library release, all with these packages."""
    made = (
        Environment(
            id=f"{library}-{version}-{'-'.join(packages.values())}",
            library=library,
            version=version,
            python="3.11.7",
            packages=packages,
        )
        for library, version in releases
    )
    return {each.id: each for each in made}


def difference_of(old: Run, new: Run) -> Difference:
    return compare(from_run(old), new)


def quick_grid(case: str) -> list[CellKey]:
    return _grid(case, {"2.0.1": (18, 0), "2.16.0": (20, 23)}, (13, 17, 18), (ORT, OPENCV, TVM))


def full_grid(case: str) -> list[CellKey]:
    newest_opsets = {
        "1.9.1": (13, 0),
        "1.11.0": (15, 0),
        "1.13.1": (17, 0),
        "2.0.1": (18, 0),
        "2.1.2": (18, 0),
        "2.5.1": (20, 20),
        "2.9.1": (20, 23),
        "2.16.0": (20, 23),
    }
    return _grid(case, newest_opsets, (9, 11, 13, 17, 18, 20, 23), (ORT, OPENCV_4, OPENCV, TVM))


def _grid(
    case: str, newest_opsets: dict[str, tuple[int, int]], opsets: Sequence[int], runtimes: Sequence[tuple[str, str]]
) -> list[CellKey]:
    return [
        CellKey(case, torch, exporter, opset, *runtime)
        for torch, exporter, opset, runtime in product(newest_opsets, Exporter, opsets, runtimes)
        if opset <= newest_opsets[torch][exporter == DYNAMO]
    ]


def grid_run(grid: Callable[[str], list[CellKey]], cases: Iterable[str]) -> Run:
    """A run of the cases over a grid, in which every verdict occurs."""
    keys = [key for case in cases for key in grid(case)]
    verdicts = [VERDICTS[(len(key.case) + (key.opset or 0) + len(key.runtime)) % len(VERDICTS)] for key in keys]
    return run_of(*map(cell_at, keys, verdicts))


def hostile_runs(text: str) -> tuple[Run, Difference]:
    """A run with `text` wherever a case or an environment can put some, and its difference from a run that passed."""
    odd = (text, text)
    places: list[dict[str, Any]] = [{}, {"torch": None}, {"torch": text, "runtime": odd}]
    old = run_of(*(cell(text, **place) for place in places), environments=environments(odd, **{text: "1"}))
    new = run_of(
        *(cell(text, "fail load exception", message=text, notes=(text,), input_set=text, **place) for place in places),
        environments=environments(odd, **{text: text}),
        left_out=(text,),
        started=text,
    )
    return new, difference_of(old, new)


_KEYS = [
    *(key for case in ("conv", "gelu") for key in full_grid(case)),
    *(
        CellKey(case, None, None, opset, *each)
        for case in ("file", "gelu")
        for opset in (None, 13)
        for each in (ORT, TVM)
    ),
    *(CellKey("conv", torch, DYNAMO, 18, *ORT) for torch in ("2.17.0rc1", "2.17.0", "main")),
]


@st.composite
def cell_lists(draw: st.DrawFn) -> list[Cell]:
    """Cells of any part of a grid, with verdicts that follow two of the axes but for some stray ones."""
    chance = draw(st.randoms(use_true_random=True))
    kept, stray = draw(st.sampled_from((0.01, 0.1, 0.5, 1))), draw(st.sampled_from((0, 0.03, 1)))
    axes = chance.sample(range(len(CellKey._fields)), 2)
    verdicts = ["pass", *chance.sample(VERDICTS, 2)]
    pattern: dict[tuple[object, ...], str] = {}
    cells = []
    for key in _KEYS:
        usual = pattern.setdefault(tuple(key[axis] for axis in axes), chance.choice(verdicts))
        if chance.random() < kept:
            cells.append(cell_at(key, chance.choice(VERDICTS) if chance.random() < stray else usual))
    return cells or [cell()]
