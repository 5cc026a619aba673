"""Turn the evidence on an export into the records of a run."""

import functools
import os

from msgspec.structs import asdict, replace

from onnx_matrix.chains.cells import Evidence
from onnx_matrix.chains.scrub import scrubber_for
from onnx_matrix.engine.engine import Engine
from onnx_matrix.planning.jobs import Job
from onnx_matrix.records.cell import Cell
from onnx_matrix.records.files import digest
from onnx_matrix.records.publishing import without_secrets
from onnx_matrix.records.results import Line
from onnx_matrix.records.run import Environment, Export
from onnx_matrix.records.secrets import without_credentials
from onnx_matrix.verdicts import judge


def cleaned(engine: Engine, job: Job, text: str) -> str:
    directory = os.getcwd() if job.case.info.bundled else job.directory
    return without_credentials(scrubber_for(engine.store.root).clean(text, directory))


def lines_of(engine: Engine, evidence: Evidence) -> list[Line]:
    """Each record comes after those that it refers to."""
    job = evidence.job
    lines = [Line(case=without_secrets(job.case.info))] if job.is_whole or job.host else []
    clean = functools.partial(cleaned, engine, job)

    def log(text: str) -> str | None:
        if not text.strip():
            return None
        text = clean(text)
        lines.append(Line(log=(digest(text)[:16], text)))
        return digest(text)[:16]

    def environment(record: Environment | None) -> str | None:
        lines.extend([Line(environment=record)] if record else [])
        return record.id if record else None

    key = job.export_key(evidence.task)._asdict()
    export = Export(**key)
    if evidence.artifact:
        facts = evidence.artifact.facts
        checked = judge.checker(facts)
        export = Export(
            **key,
            operators=facts.graph.operators if facts.graph else (),
            opset_written=facts.graph.opset if facts.graph else None,
            checker=checked and clean(checked),
            warnings=tuple(map(clean, facts.warnings)),
            environment=environment(evidence.artifact.environment),
            log=log(facts.log),
        )
    lines.append(Line(export=export))
    for judged in evidence.cells:
        verdict, runtime = judged.verdict, judged.runtime
        message, notes = verdict.message and clean(verdict.message), tuple(map(clean, verdict.notes))
        cell = Cell(
            **key,
            **asdict(replace(verdict, message=message, notes=notes, tried=clean(verdict.tried))),
            runtime=runtime.library,
            runtime_version=runtime.version,
            runtime_options=runtime.options,
            environment=environment(judged.inferred.environment) if judged.inferred else None,
            log=log(judged.inferred.answer.ending.log) if judged.inferred else None,
        )
        lines.append(Line(cell=cell))
    return lines
