"""Describe and check an ONNX file, and give one that is a case its reference."""

import os

from onnx_matrix.planning.cases import Case
from onnx_matrix.steps.step import Key, Step
from onnx_matrix.verdicts.facts import Exported, Inspected
from onnx_matrix.worker.protocol import Graph, Inspect, MakeReference, Outcome, Reference, Referenced


def inspect(case: Case, path: str, digests: dict[str, str] | None = None) -> Step[Inspected]:
    """`digests` are of the files in the model's folder, unless the file is the user's own."""
    return Step(
        label=f"inspect {case.name}",
        request=Inspect(path, users=digests is None),
        answer=lambda outcome: Inspected(outcome.ending, outcome.last(Graph)),
        key=Key(("inspect", digests)) if digests else Key(("inspect", path), files=(path,)),
        timeout=case.settings.timeout,
    )


def make_reference(case: Case, graph: Graph, generate: bool) -> Step[Exported]:
    def answer(outcome: Outcome) -> Exported:
        known = len(outcome.all(Referenced))
        return Exported(outcome.ending, reference=outcome.last(Reference), known_sets=known, log=outcome.ending.log)

    data = {data_set: sorted(os.listdir(data_set)) for data_set in filter(None, (*case.data_sets, case.samples))}
    return Step(
        label=f"reference of {case.name}",
        request=MakeReference(case.file, case.data_sets, case.samples, generate),
        answer=answer,
        key=Key(("reference", case.file), {"the model": graph.digest, "the data sets": data}),
        timeout=case.settings.timeout,
    )
