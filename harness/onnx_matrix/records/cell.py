"""A cell: one case, torch release, exporter, opset and runtime version, with its verdict."""

from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from msgspec import Struct
from packaging.version import InvalidVersion, Version


class Exporter(StrEnum):
    TORCHSCRIPT = "torchscript"
    DYNAMO = "dynamo"


class Status(StrEnum):
    PASS = "pass"
    PARTIAL = "partial"
    FAIL = "fail"
    SKIP = "skip"
    ERROR = "error"


class Stage(StrEnum):
    """Where a cell stopped, in the order in which it gets there."""

    ENVIRONMENT = "environment"
    EAGER = "eager"
    EXPORT = "export"
    LOAD = "load"
    RUN = "run"
    COMPARE = "compare"


class Symptom(StrEnum):
    EXCEPTION = "exception"
    CRASH = "crash"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    WRONG_OPSET = "wrong_opset"
    VALUES = "values"
    SHAPE = "shape"
    DTYPE = "dtype"
    UNVERIFIED = "unverified"


class Fault(StrEnum):
    EXPORTER = "exporter"
    RUNTIME = "runtime"


class Blame(Struct, frozen=True):
    """The source line behind a failure, and the operator that it became."""

    file: str
    line: int
    op: str


class Deviation(Struct, frozen=True):
    """How far one output is from the reference."""

    output: str
    wrong: int
    total: int
    max_error: float
    """The largest finite absolute difference."""
    max_reference: float
    """The largest finite magnitude in the reference, to read `max_error` against."""


class ExportKey(NamedTuple):
    """Names an export. `torch` and `exporter` are None for an ONNX file."""

    case: str
    torch: str | None
    exporter: Exporter | None
    opset: int | None


class CellKey(NamedTuple):
    """Names a cell."""

    case: str
    torch: str | None
    exporter: Exporter | None
    opset: int | None
    runtime: str
    runtime_version: str

    @property
    def export(self) -> ExportKey:
        return ExportKey(self.case, self.torch, self.exporter, self.opset)

    def order(self) -> tuple[Any, ...]:
        """A sort key that puts versions in release order and TorchScript before dynamo."""
        export = (version_order(self.torch), self.exporter == Exporter.DYNAMO, self.opset or 0)
        return (self.case, *export, self.runtime, version_order(self.runtime_version))

    def __str__(self) -> str:
        torch = f" torch {self.torch} {self.exporter}" if self.torch else ""
        opset = f" opset {self.opset}" if self.opset is not None else ""
        return f"{self.case}{torch}{opset} {self.runtime} {self.runtime_version}"


class Cell(Struct, frozen=True, kw_only=True):
    """One answer of the matrix. docs/results.md describes each field."""

    case: str
    torch: str | None
    exporter: Exporter | None
    opset: int | None
    runtime: str
    runtime_version: str
    status: Status
    stage: Stage | None = None
    symptom: Symptom | None = None
    message: str | None = None
    fault: Fault | None = None
    blame: Blame | None = None
    notes: tuple[str, ...] = ()
    input_set: str | None = None
    """The input set on which it went wrong."""
    deviation: Deviation | None = None
    environment: str | None = None
    """The runtime's environment: a key of `Run.environments`."""
    log: str | None = None
    """What the runtime printed: a key of `Run.logs`. The export has a log of its own."""

    @property
    def key(self) -> CellKey:
        return CellKey(self.case, self.torch, self.exporter, self.opset, self.runtime, self.runtime_version)


@cache
def version_order(version: str | None) -> tuple[Version, str]:
    """A sort key for any version text. None, and text that is no version, come first."""
    try:
        return Version(version or "0"), ""
    except InvalidVersion:
        return Version("0"), version or ""
