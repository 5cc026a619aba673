"""A run as the page reads it (see scripts/data.js): columns of numbers that point into tables of distinct values."""

from collections.abc import Iterable
from typing import Any

from msgspec import structs

from onnx_matrix.records.axes import EXPORT_AXES, Axis, Runtime
from onnx_matrix.records.cell import VERDICT_FIELDS, Cell, ExportKey, export_values
from onnx_matrix.records.grid import runtimes_of
from onnx_matrix.records.run import CaseInfo, Export, Run
from onnx_matrix.reporting.answers import Answer, answers
from onnx_matrix.reporting.causes import Cause, causes, severity
from onnx_matrix.reporting.html.packing import BLOCK_TEXTS, Texts

_GRAPH = ("operators", "opset_written", "checker", "warnings")


class _Table(dict[Any, int]):
    """Numbers distinct values: those given, then others in the order in which they are first looked up."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        super().__init__((value, number) for number, value in enumerate(values))

    def __missing__(self, key: Any) -> int:
        return self.setdefault(key, len(self))


def describe_run(run: Run, texts: Texts) -> dict[str, Any]:
    """Everything that the page shows of one run. Its logs and scripts go to `texts`."""
    cells, found, answered = run.cells, causes(run), answers(run)
    cases, runtimes, environments = _Table(answered), _Table(runtimes_of(cells)), _Table(run.environments)
    export_numbers, verdicts, graphs = _Table(), _Table(), _Table()
    cause_of = {key: number for number, cause in enumerate(found) for key in cause.cells}

    export_column = [export_numbers[cell.case, *export_values(cell)] for cell in cells]
    exports = [run.exports.get(key) or Export(**key._asdict()) for key in map(ExportKey._make, export_numbers)]
    _add_logs(run, exports, texts)

    return {
        "run": {"started": run.started, "tool": run.tool_version, "complete": run.complete, "left_out": run.left_out},
        "block_texts": BLOCK_TEXTS,
        "axes": {axis.name: _axis(axis, exports) for axis in EXPORT_AXES},
        "runtimes": list(runtimes),
        "environments": list(run.environments.values()),
        "cases": [
            _case(run.cases.get(name) or CaseInfo(name=name, path=name), answer, runtimes, texts)
            for name, answer in answered.items()
        ],
        "exports": {
            "case": [cases[export.case] for export in exports],
            **{axis.name: [getattr(export, axis.name) for export in exports] for axis in EXPORT_AXES},
            "graph": [graphs[tuple(getattr(export, field) for field in _GRAPH)] for export in exports],
            "environment": [environments.get(export.environment or "") for export in exports],
            "log": [texts.add_log(run.logs.get(export.log or "")) for export in exports],
        },
        "cells": {
            "export": export_column,
            "runtime": [runtimes[cell.column] for cell in cells],
            "verdict": [verdicts[tuple(getattr(cell, field) for field in VERDICT_FIELDS)] for cell in cells],
            "cause": [cause_of.get(cell.key) for cell in cells],
            "environment": [environments.get(cell.environment or "") for cell in cells],
            "log": [texts.add_log(run.logs.get(cell.log or "")) for cell in cells],
        },
        "graphs": [dict(zip(_GRAPH, graph, strict=True)) for graph in graphs],
        "verdicts": [_verdict(dict(zip(VERDICT_FIELDS, verdict, strict=True))) for verdict in verdicts],
        "causes": [_cause(cause, cases) for cause in found],
    }


def _axis(axis: Axis, exports: list[Export]) -> dict[str, Any]:
    values = sorted({getattr(export, axis.name) for export in exports} - {None}, key=axis.order)
    fields = {name: getattr(axis, name) for name in ("name", "title", "ranged", "labels")}
    return fields | {"flag": axis.flag.name, "values": values}


def _add_logs(run: Run, exports: list[Export], texts: Texts) -> None:
    """Put logs from one library release side by side, as they share their stack frames."""
    records: list[Export | Cell] = [
        *sorted(exports, key=lambda export: (export.exporter or "", export.torch or "")),
        *sorted((cell for cell in run.cells if cell.log), key=lambda cell: cell.column),
    ]
    for record in records:
        texts.add_log(run.logs.get(record.log or ""))


def _case(case: CaseInfo, answer: Answer, runtimes: Iterable[Runtime], texts: Texts) -> dict[str, Any]:
    return structs.asdict(case) | {
        "text": texts.add_script(case.text),
        "reach": answer.reach,
        "works_in": answer.runtimes,
        "rule": answer.rule,
        "runtime_rules": [answer.by_runtime.get(runtime) for runtime in runtimes],
    }


def _verdict(fields: dict[str, Any]) -> dict[str, Any]:
    present = {name: value for name, value in fields.items() if value}
    return present | {"severity": severity(fields["status"], fields["symptom"])}


def _cause(cause: Cause, cases: dict[str, int]) -> dict[str, Any]:
    fields = {name: getattr(cause, name) for name in ("severity", "stage", "symptom", "message", "runtime", "rule")}
    return fields | {"cases": [cases[name] for name in cause.cases], "case_rules": cause.case_rules}
