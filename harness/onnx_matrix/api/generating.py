"""Write cases from other projects' test suites."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from onnx_matrix.api.options import Options, read
from onnx_matrix.api.progress import Progress
from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.store import Store
from onnx_matrix.execution import sweep as sweeping
from onnx_matrix.execution.session import Session
from onnx_matrix.execution.sweep import Swept
from onnx_matrix.execution.workers import GRAPHS
from onnx_matrix.planning import axes, grids
from onnx_matrix.records.errors import SetupError, UsageError
from onnx_matrix.records.files import PathLike, cannot_write, check_unused

_NODE_TEST_SECONDS = 1800


def sweep(
    out: PathLike,
    operators: Sequence[str] = (),
    dtypes: Sequence[str] = ("float32",),
    samples: int = 1,
    *,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Swept:
    """Write a script for each operator in the OpInfo database of `torch`, `python`, or the grid's newest release."""
    request, resources = read((), options)
    if request.torch and len(request.torch) > 1:
        raise UsageError("a sweep reads one torch release: give --torch one version")
    shown, grid = progress or Progress(), grids.named(request.grid)
    builder = Builder(Store(budget=resources.disk_budget), shown.say)
    try:
        spec = axes.torch_specs(request, replace(grid, torch=grid.torch[-1:]), builder.store)[-1]
        return sweeping.sweep(builder, spec, Path(out), operators, dtypes, samples)
    finally:
        builder.close()


def node_tests(out: PathLike, keywords: Sequence[str] = ()) -> tuple[int, int]:
    """Write the installed onnx's node tests as cases. Gives how many, and how many have values other than tensors."""
    folder = Path(out).absolute()
    check_unused(Path(out))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(folder, error) from error
    resources = read((), {})[1]
    with Session(Store(budget=resources.disk_budget), resources, Progress().say) as session:
        request = {"action": "write_node_tests", "folder": str(folder), "keywords": list(keywords)}
        reply = session.workers.ask(GRAPHS, request, _NODE_TEST_SECONDS)
    if "written" not in reply:
        raise SetupError(f"ONNX's node tests can't be collected: {reply['log'].strip()[-300:] or reply['end']}")
    return reply["written"], reply["left_out"]
