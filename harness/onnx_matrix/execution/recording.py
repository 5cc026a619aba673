"""Turn the evidence on an export into the records of a run."""

import os
from contextlib import suppress

from msgspec.structs import asdict, replace

from onnx_matrix.environments.builder import Builder
from onnx_matrix.environments.spec import Spec
from onnx_matrix.execution.cells import Evidence
from onnx_matrix.execution.scrub import Scrubber
from onnx_matrix.records.cell import Cell
from onnx_matrix.records.errors import OnnxMatrixError
from onnx_matrix.records.files import digest
from onnx_matrix.records.results import Line
from onnx_matrix.records.run import Export
from onnx_matrix.verdicts import judge


def lines_of(evidence: Evidence, builder: Builder, scrubber: Scrubber) -> list[Line]:
    """Each record comes after those that it refers to."""
    job, lines = evidence.job, []

    def clean(text: str) -> str:
        return scrubber.clean(text, os.getcwd() if job.case.info.bundled else job.directory)

    def log(text: str) -> str | None:
        if not text.strip():
            return None
        text = clean(text)
        lines.append(Line(log=(digest(text)[:16], text)))
        return digest(text)[:16]

    def environment(spec: Spec | None) -> str | None:
        with suppress(OnnxMatrixError):
            if spec and not job.excluded:
                lines.append(Line(environment=builder.resolve(spec).record))
                return builder.resolve(spec).record.id
        return None

    key = job.export_key(evidence.task)._asdict()
    export = Export(**key)
    if evidence.exported:
        facts = evidence.exported.facts
        checked = judge.checker(facts)
        export = Export(
            **key,
            operators=facts.graph.operators if facts.graph else (),
            opset_written=facts.graph.opset if facts.graph else None,
            checker=checked and clean(checked),
            warnings=tuple(map(clean, facts.warnings)),
            environment=environment(job.torch),
            log=log(facts.log),
        )
    lines.append(Line(export=export))
    for judged in evidence.cells:
        verdict, runtime = judged.verdict, judged.runtime
        message, notes = verdict.message and clean(verdict.message), tuple(map(clean, verdict.notes))
        cell = Cell(
            **key,
            **asdict(replace(verdict, message=message, notes=notes)),
            runtime=runtime.library,
            runtime_version=runtime.version,
            environment=environment(runtime) if judged.ran else None,
            log=log(judged.ran.facts.ending.log) if judged.ran else None,
        )
        lines.append(Line(cell=cell))
    return lines
