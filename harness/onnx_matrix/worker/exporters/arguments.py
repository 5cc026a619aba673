"""Fit the script's arguments to one exporter. Whatever that exporter shares with the other stays as it is."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..confinement import report, stage


def invoke(
    call: Call, task: dict[str, Any], options: dict[str, Any], foreign: tuple[str, ...], notes: list[str]
) -> Any:
    """Call the real export with `options`, less the `foreign` ones, which belong to the other exporter."""
    for name in foreign:
        if name in options:
            value = options.pop(name)
            if value is not None and not (name in call.signature and _equal(value, call.signature[name].default)):
                notes.append(f"dropped {name}: the {task['exporter']} exporter doesn't take it")
    if "dynamo" in call.signature:
        options["dynamo"] = task["exporter"] == "dynamo"
    args = options.pop("args", call.args)
    report(notes=notes)
    with stage("export"):
        return call.export(call.model, args, task["path"], *call.surplus, opset_version=task["opset"], **options)


def _equal(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)
