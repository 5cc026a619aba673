"""The run inside a report, so that a published page can stand in for results that were not kept."""

import re
import zlib
from pathlib import Path
from typing import Any

import msgspec

from onnx_matrix.records.axes import EXPORT_AXES
from onnx_matrix.records.cell import Cell
from onnx_matrix.records.errors import UsageError
from onnx_matrix.records.run import CaseInfo, Environment, Export, Run
from onnx_matrix.reporting.html.packing import unpack


def read_report(path: Path) -> Run:
    """The newest run of a report. It has no selections, and logs that the page shortened stay short."""
    try:
        page = path.read_text(encoding="utf-8")
        blocks = dict(re.findall(r'<script id="(\w+)" type="text/plain">([^<]*)</script>', page))
        texts = [text for block in blocks["texts"].split() for text in msgspec.json.decode(unpack(block))]
        return _run(msgspec.json.decode(unpack(blocks["data"])), texts)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (LookupError, TypeError, ValueError, zlib.error) as error:
        raise UsageError(f"{path} is not a whole onnx-matrix report: name a run's folder or its index.html") from error


def _run(data: dict[str, Any], texts: list[str]) -> Run:
    environments = msgspec.convert(data["environments"], list[Environment])
    logs: dict[str, str] = {}

    def rows(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def pointers(row: dict[str, Any]) -> dict[str, str | None]:
        log = None if row["log"] is None else str(row["log"])
        if log:
            logs[log] = texts[row["log"]]
        return {"log": log, "environment": None if row["environment"] is None else environments[row["environment"]].id}

    cases = [case | {"text": "" if case["text"] is None else texts[case["text"]]} for case in data["cases"]]
    made = rows(data["exports"])
    keys = [{"case": cases[row["case"]]["name"]} | {axis.name: row[axis.name] for axis in EXPORT_AXES} for row in made]
    exports = [key | data["graphs"][row["graph"]] | pointers(row) for key, row in zip(keys, made, strict=True)]
    runtimes = [dict(zip(("runtime", "runtime_version"), runtime, strict=True)) for runtime in data["runtimes"]]
    cells = [
        keys[row["export"]] | runtimes[row["runtime"]] | data["verdicts"][row["verdict"]] | pointers(row)
        for row in rows(data["cells"])
    ]
    return Run(
        started=data["run"]["started"],
        tool_version=data["run"]["tool"],
        complete=data["run"]["complete"],
        selections=(),
        left_out=tuple(data["run"]["left_out"]),
        cases={case.name: case for case in msgspec.convert(cases, list[CaseInfo])},
        environments={environment.id: environment for environment in environments},
        exports={export.key: export for export in msgspec.convert(exports, list[Export])},
        cells=msgspec.convert(cells, tuple[Cell, ...]),
        logs=logs,
    )
