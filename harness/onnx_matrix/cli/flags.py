"""The flags that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Option

if TYPE_CHECKING:
    from onnx_matrix.api.options import Options


def _text(help: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


Grid = Annotated[str | None, _text("quick (the default), full, or one from pyproject.toml.", "NAME")]
Torch = Annotated[list[str] | None, _text("Torch releases, such as 1.13.1,2.16,latest.", "VERSIONS")]
Exporter = Annotated[list[str] | None, _text("torchscript, dynamo or both.", "NAMES")]
Opset = Annotated[list[str] | None, _text("Opsets, such as 13,17-20.", "NUMBERS")]
Runtime = Annotated[list[str] | None, _text("Runtimes, such as onnxruntime,opencv==4.14,tvm,openvino.", "NAMES")]
Python = Annotated[str | None, _text("Use the torch and the runtimes of this environment.", "PATH")]
Packages = Annotated[list[str] | None, _text("A package that the script needs. May be repeated.", "PACKAGE", "--with")]
Backend = Annotated[str | None, _text("Which of PyTorch's builds to install; cpu is the smallest.", "NAME")]
Export = Annotated[int | None, _text("Which of the script's export calls to take, from 1.", "N")]
Jobs = Annotated[int | None, _text("Processes at a time. Default: one a core.", "N")]
Timeout = Annotated[float | None, _text("Time limit of each step. Default: the case's, or 300.", "SECONDS")]
Memory = Annotated[str | None, _text("Memory limit of each step, such as 4GB.", "SIZE")]
Budget = Annotated[
    str | None,
    Option(help="Disk space for environments. Default: 30GB.", metavar="SIZE", envvar="ONNX_MATRIX_DISK_BUDGET"),
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write cached exports and runs.")]
Fresh = Annotated[bool, Option("--fresh", help="Start a new interpreter for each export and each run.")]
Baseline = Annotated[Path | None, _text("A baseline, or an earlier run, to compare with.", "PATH")]


def options(context: typer.Context) -> "Options":
    """A command's flags as the keyword arguments of the function behind it."""
    from onnx_matrix.api.options import Options

    given = {name: value for name, value in context.params.items() if name in Options.__annotations__ and value not in ((), [])}
    return cast(Options, given | {"cache": not context.params.get("no_cache"), "script_arguments": context.obj})
