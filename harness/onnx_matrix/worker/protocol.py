"""Every request that the controller sends and every fact that a worker reports. Both sides import this.

A worker reports each fact as it learns it, so that it outlives a crash. A step's `Outcome` is those facts and how its
process ended.
"""

from __future__ import annotations

import dataclasses
import json
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

if TYPE_CHECKING:
    from typing import dataclass_transform
else:

    def dataclass_transform(**options):
        return lambda kind: kind


# The files that steps leave in their folders.
MODEL, NODES, STACKS, READS = "model.onnx", "nodes.json", "stacks.json", "reads"
INPUTS, REFERENCE, OUTPUTS = "inputs.tensors", "reference.tensors", "outputs.tensors"

_KINDS: dict[str, type[Record]] = {}
_Fact = TypeVar("_Fact", bound="Record")


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass that can travel. Its fields hold records, tuples and what JSON has."""

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = dataclasses.dataclass(frozen=True)(cls)


def encode(value: object) -> bytes:
    """One line."""
    return json.dumps(value, default=lambda record: {"@": type(record).__name__, **vars(record)}).encode() + b"\n"


def decode(line: bytes) -> Any:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    def build(fields: dict[str, Any]) -> Record:
        return _KINDS[fields.pop("@")](**{name: frozen(value) for name, value in fields.items()})

    return json.loads(line, object_hook=build)


# Any step.


class Request(Record):
    module: ClassVar[str]
    """The module of `worker/steps/` that performs it."""


class Export(Record):
    exporter: str
    opset: int


class Setup(Record):
    """What a worker gets ready for, before its first order."""

    module: str
    adapter: str | None = None
    exports: tuple[Export, ...] = ()
    warm: bool = True
    """False allows imports, and no short cut."""


class Order(Record):
    request: Request
    folder: str
    """The only place where the step writes, besides `temporary`."""
    temporary: str
    timeout: float
    memory: int
    shared: bool = False
    """Whether the process may go on to another order."""


class Entered(Record):
    """A failure inside a stage is the library's or the case's, and one outside every stage is ours."""

    stage: str | None


class Clock(Record):
    """From now on a second counts for `rate` against the time limit."""

    rate: float = 1
    restart: bool = False


class End(str, Enum):
    DONE = "done"
    SKIP = "skip"
    EXCEPTION = "exception"
    EXIT = "exit"
    SIGNAL = "signal"
    TIMEOUT = "timeout"
    MEMORY = "memory"


class Raised(Record):
    kinds: tuple[str, ...]
    """The exception's class, then its bases."""
    text: str


class Ending(Record):
    end: End
    stage: str | None = None
    code: int = 0
    errors: tuple[Raised, ...] = ()
    """The chain of causes, the root last."""
    reason: str = ""
    """For a skip."""
    log: str = ""

    @property
    def done(self) -> bool:
        return self.end == End.DONE


class Outcome(Record):
    ending: Ending
    facts: tuple[Record, ...] = ()

    def all(self, kind: type[_Fact]) -> list[_Fact]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def last(self, kind: type[_Fact]) -> _Fact | None:
        return next(reversed(self.all(kind)), None)


class Noted(Record):
    text: str


# A script's reference and exports.


class RunScript(Request):
    """The reference goes to the subfolder `reference`, and each export to one named by its place in `exports`."""

    module = "run_script"
    script: str
    directory: str
    exports: tuple[Export, ...]
    claims: str
    """A folder for file locks."""
    extensions: str
    reference: bool = True
    arguments: tuple[str, ...] = ()
    python_path: tuple[str, ...] = ()
    call: int = 1
    assigns_other_inputs: bool = False
    embed: bool = False
    static: bool = False


class Called(Record):
    """The script has reached its export call."""

    dynamic: bool = False
    weights_are_inputs: bool = False
    custom_operators: tuple[str, ...] = ()
    """Those that the user's code defines for export, by torch's name for them."""
    notes: tuple[str, ...] = ()
    fingerprint: str | None = None
    """Of the model and the example, where the script has to run more than once."""


class InputSet(Record):
    name: str
    outputs: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    numbers: tuple[str, ...] = ()
    """The outputs that are Python numbers, and so have no dtype or rank of their own."""
    inputs_digest: str = ""
    outputs_digest: str = ""
    finite: bool = True


class Reference(Record):
    inputs: tuple[str, ...]
    sets: tuple[InputSet, ...]
    notes: tuple[str, ...] = ()


class SetFailed(Record):
    name: str
    ending: Ending


class ExportedApart(Record):
    """An export in a fork of the script. Where there is none, its facts are the step's own."""

    place: int
    outcome: Outcome


class Feeds(Record):
    """Candidates for the argument behind each of the graph's inputs."""

    candidates: tuple[tuple[str, ...], ...]


class Warned(Record):
    text: str


class Culprit(Record):
    """The operator at which an export stopped."""

    op: str
    stack: str


class ListOpsets(Request):
    module = "run_script"


# A model file.


class Inspect(Request):
    module = "inspect_model"
    model: str
    users: bool
    """Whether it is the user's own file, whose weights may change."""


class Graph(Record):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    tensors_only: bool
    opset: int | None
    operators: tuple[str, ...]
    external: tuple[str, ...]
    digest: str


class Node(Record):
    name: str
    op: str
    outputs: tuple[str, ...]
    stack: str


class MakeReference(Request):
    module = "model_reference"
    model: str
    data_sets: tuple[str, ...]


class Referenced(Record):
    """One more set has its expected outputs."""


# An inference, and its comparison. A tensor's name is `<set>.<position>`.


class Adapter(Record):
    runtime: str
    path: str
    options: tuple[tuple[str, str], ...] = ()


class Infer(Request):
    module = "infer"
    adapter: Adapter
    model: str
    inputs: str
    feeds: tuple[tuple[str, int], ...]
    outputs: tuple[str, ...]
    sets: tuple[int, ...]
    kernels: str | None = None


class TryRuntime(Request):
    module = "infer"
    adapter: Adapter


class RunRepro(Request):
    module = "repro"
    script: str


class Registered(Record):
    found: bool
    """Whether the kernels file had anything for this runtime."""


class Returned(Record):
    """One more set is done."""

    outputs: int


class Tolerance(Record):
    """A case's own, in place of the defaults."""

    rtol: float | None = None
    atol: float | None = None


class Pair(Record):
    got: str
    expected: str


class Compare(Request):
    module = "compare"
    got: str
    expected: str
    pairs: tuple[Pair, ...]
    tolerance: Tolerance


class Described(Record):
    shape: tuple[int, ...]
    dtype: str
    """`text` for strings."""


class Difference(Record):
    wrong: int
    total: int
    max_error: float = 0
    max_reference: float = 0
    non_finite: bool = False


class Compared(Record):
    got: Described
    expected: Described
    same_elements: bool
    """Whether the shapes are equal but for a padded rank."""
    difference: Difference | None = None
    """None if the shapes or the kinds of value rule a comparison out."""
    again: Compared | None = None
    """Another run's reference against this one, if they differ at all."""


# Changing a graph. A node is named by its place in the main graph.


class Expose(Request):
    """Write the model with every tensor as an output."""

    module = "cut"
    model: str


class Exposed(Record):
    outputs: tuple[str, ...]
    nodes: tuple[tuple[str, ...], ...]
    """The outputs of each."""
    candidates: tuple[int, ...]
    feeding: tuple[tuple[int, ...], ...]
    """For each of the model's own outputs, the nodes that it depends on."""


class Stored(Record):
    value: str
    file: str
    name: str


class Cut(Request):
    """Write some nodes as a model, with its inputs and, if `values` has them all, its reference."""

    module = "cut"
    model: str
    exposed: str
    """The folder of the `Expose` step."""
    kept: tuple[int, ...]
    values: tuple[Stored, ...]
    trusted: bool
    tolerance: Tolerance | None = None
    """With one, the data of a bug report is written too."""


class CutOut(Record):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    pairs: tuple[Pair, ...]


class Rewrite(Request):
    module = "rewrite"
    model: str
    name: str


class Rewritten(Record):
    advice: str
    cost: str = ""


# Writing cases.


class WriteNodeTests(Request):
    module = "node_tests"
    out: str
    keywords: tuple[str, ...]


class NodeTests(Record):
    written: int
    left_out: int


class ListOperators(Request):
    module = "sweep"


class Operator(Record):
    name: str
    label: str
    """With its variant."""
    names: tuple[str, ...]


class WriteScripts(Request):
    module = "sweep"
    label: str
    dtype: str
    samples: int


class Script(Record):
    path: str
    text: str
