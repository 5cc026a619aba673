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
