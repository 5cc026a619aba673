"""Take secrets out of what a worker said, before it is cut short, cached or shown."""

from typing import Any, TypeVar

from onnx_matrix.records.secrets import Secrets
from onnx_matrix.worker.protocol import Called, Ending, Noted, Raised, Record, Warned

_Record = TypeVar("_Record", bound=Record)
# Prose only: a secret that happens to equal the name of a graph's input must not change the name.
_PROSE = {Ending: ("log", "reason"), Raised: ("text",), Noted: ("text",), Warned: ("text",), Called: ("notes",)}


def hidden(record: _Record, secrets: Secrets) -> _Record:
    def clean(value: Any, prose: bool) -> Any:
        if isinstance(value, tuple):
            return tuple(clean(item, prose) for item in value)
        if isinstance(value, Record):
            return hidden(value, secrets)
        return secrets.hide(value) if prose else value

    fields = {name: clean(value, name in _PROSE.get(type(record), ())) for name, value in vars(record).items()}
    return type(record)(**fields)
