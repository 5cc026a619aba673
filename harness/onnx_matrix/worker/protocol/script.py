"""A script's reference and exports."""

from __future__ import annotations

from .core import Ending, Export, Outcome, Record, Request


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
    source: str | None = None
    ranges: tuple[tuple[str, float, float], ...] = ()
    """The header's, for some inputs."""
    avoid: tuple[int, ...] = ()
    """Each `Trying` that took the process with it before."""
    beyond: tuple[Narrowed, ...] = ()
    as_module: str | None = None
    """For `python -m`."""
    optional_imports: tuple[int, ...] = ()
    """The lines of the imports that may fail, as long as nothing uses them."""
    samples: str | None = None


class Declared(Record):
    """What the call says of the file's interface."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    """Those of `forward`."""
    axes: tuple[tuple[str, int], ...] = ()
    """The dynamic axes of the arguments, by path."""
    other_axes: tuple[tuple[str, int], ...] = ()
    """The rest of `dynamic_axes`, by name: an output's, or nobody's."""
    stray_shapes: tuple[str, ...] = ()
    """Keys of `dynamic_shapes` that name no argument."""


class Called(Record):
    """The script has reached its export call."""

    dynamic: bool = False
    weights_are_inputs: bool = False
    custom_operators: tuple[str, ...] = ()
    """Those that the user's code defines for export, by torch's name for them."""
    notes: tuple[str, ...] = ()
    fingerprint: str | None = None
    """Of the model and the example, since the script may have to run more than once."""
    declared: Declared = Declared()


class InputSet(Record):
    name: str
    outputs: tuple[str, ...]
    shapes: tuple[tuple[int, ...], ...]
    numbers: tuple[str, ...] = ()
    """The outputs that are Python numbers, and so have no dtype or rank of their own."""
    inputs_digest: str = ""
    outputs_digest: str = ""
    finite: bool = True
    about: str = ""
    """What is special about it."""
    derived: bool = False
    """Whether we made it up."""
    extreme: bool = False
    doubtful: bool = False
    """Whether the model may not take it at all, or rounding changes the shapes that it gives."""
    output_shapes: tuple[tuple[int, ...], ...] = ()


class Escape(Record):
    """One time that a tensor's value or a size went into Python."""

    site: str
    file: str
    line: int
    how: str
    way: str
    """What Python got."""
    decides: bool
    in_torch: bool
    inputs: tuple[str, ...]
    """Those whose values it comes from."""
    sizes: tuple[int, ...]
    numbers: tuple[float, ...]
    """Those that it may be compared with."""
    gap: float | None
    graph: str = ""
    """A digest of the operations and constants of the whole trace."""


class Frozen(Record):
    """A line at which an export may freeze something that the inputs can change."""

    file: str
    line: int
    how: str
    what: str
    decides: bool
    """Whether it is a condition."""
    turned_by: tuple[str, ...]
    """The sets that go another way there than the example."""


class Trying(Record):
    """Work on a derived input has begun, or with None, ended."""

    number: int | None


class Narrowed(Record):
    """A size that the call allows, just outside the range that dynamo assumed."""

    path: str
    axis: int
    size: int


class Reference(Record):
    inputs: tuple[str, ...]
    sets: tuple[InputSet, ...]
    notes: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    frozen: tuple[Frozen, ...] = ()
    unvaried: tuple[str, ...] = ()
    """The tensors for which eager torch accepted no other values."""
    needs_eval: bool = False
    """Whether the script leaves the model in training mode, and that changes its result."""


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
