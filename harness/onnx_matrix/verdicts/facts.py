"""What workers report, typed. Facts are cached; verdicts are drawn from them anew in every run."""

from enum import StrEnum

from msgspec import Struct


class End(StrEnum):
    DONE = "done"
    REFUSAL = "refusal"
    EXCEPTION = "exception"
    EXIT = "exit"
    SIGNAL = "signal"
    TIMEOUT = "timeout"
    MEMORY = "memory"


class Raised(Struct, frozen=True):
    kinds: tuple[str, ...]
    """The exception's class, then its bases."""
    text: str


class Ending(Struct, frozen=True, kw_only=True):
    """How a confined process ended."""

    end: End
    stage: str | None = None
    """None, if it ended badly, means that it was in our own code."""
    code: int = 0
    errors: tuple[Raised, ...] = ()
    """The chain of causes, the root last."""
    refusal: str = ""
    log: str = ""

    @property
    def done(self) -> bool:
        return self.end == End.DONE


class InputSet(Struct, frozen=True, kw_only=True):
    name: str
    outputs: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    """The outputs that are Python numbers, and so have no dtype or rank of their own."""
    shapes: tuple[tuple[int, ...], ...]
    inputs_digest: str = ""
    outputs_digest: str = ""


class Reference(Struct, frozen=True, kw_only=True):
    inputs: tuple[str, ...]
    sets: tuple[InputSet, ...]
    notes: tuple[str, ...] = ()


class Graph(Struct, frozen=True, kw_only=True):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    tensors_only: bool
    opset: int | None
    operators: tuple[str, ...]
    external: tuple[str, ...]
    digest: str


class Culprit(Struct, frozen=True):
    """The operator at which an export stopped."""

    op: str
    stack: str


class Node(Struct, frozen=True):
    name: str
    op: str
    outputs: tuple[str, ...]
    stack: str


class Exported(Struct, frozen=True, kw_only=True):
    """One export, with the reference that it is judged against. What was never reached is None."""

    eager: Ending
    """How the script, and then the reference, ended."""
    failed_set: str | None = None
    reference: Reference | None = None
    dynamic: bool = False
    """Whether the call declares a dynamic axis."""
    repeatable: bool = True
    """False if the reference and the export came from two runs of the script that built different models."""
    export: Ending | None = None
    culprit: Culprit | None = None
    feeds: tuple[tuple[str, ...], ...] = ()
    """Candidates for the argument behind each of the graph's inputs."""
    inspection: Ending | None = None
    graph: Graph | None = None
    custom_operators: tuple[str, ...] = ()
    """Those that the user's code defines for export, by torch's name for them."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    log: str = ""


class Ran(Struct, frozen=True, kw_only=True):
    """One model in one runtime."""

    ending: Ending
    finished_sets: int = 0
    registered: bool | None = None
    """Whether the kernels file had anything for this runtime."""
