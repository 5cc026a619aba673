"""Shrink a graph to the few nodes that still fail in the same way."""

import re
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from onnx_matrix.chains.cells import compared
from onnx_matrix.chains.recording import cleaned
from onnx_matrix.diagnosis import source
from onnx_matrix.diagnosis.shrinking import shrink
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.engine.engine import Engine
from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning import axes, grids
from onnx_matrix.records.cell import Cell, Fault, Stage, Status, Symptom
from onnx_matrix.records.errors import OnnxMatrixError, UsageError
from onnx_matrix.steps.compare import tolerance_of
from onnx_matrix.steps.infer import EVALUATOR, Model, infer
from onnx_matrix.steps.plain import plain
from onnx_matrix.steps.step import Done, File, Step
from onnx_matrix.targets.catalogue import errors_of
from onnx_matrix.verdicts import blame
from onnx_matrix.verdicts.compare import of_output
from onnx_matrix.verdicts.verdict import PASS, Verdict, of_ending, problem_of
from onnx_matrix.worker.protocol import (
    INPUTS,
    MODEL,
    OUTPUTS,
    REFERENCE,
    Cut,
    CutOut,
    Expose,
    Exposed,
    Outcome,
    Pair,
    Stored,
)

_Answer = TypeVar("_Answer")
MAX_RUNS = 400


class IrreducibleError(UsageError):
    """The cell's failure is not one that a smaller graph can show."""


class Reduced(Struct, frozen=True, kw_only=True):
    nodes: tuple[Located, ...]
    before: int
    runs: int
    message: str
    """How the smaller graph fails."""
    values_from: str | None
    """What computed the intermediate values; None if nothing could, so that they are stand-ins."""
    folder: Path
    """Holds the model and its data."""
    cut: CutOut


def is_reducible(cell: Cell) -> bool:
    return cell.status == Status.FAIL and cell.stage in (Stage.LOAD, Stage.RUN, Stage.COMPARE)


class Reducer:
    def __init__(self, engine: Engine, subject: Subject) -> None:
        cell, artifact = subject.cell, subject.evidence.artifact
        if not is_reducible(cell) or artifact is None or subject.judged.inferred is None:
            found = f"stops at {cell.stage}" if cell.status != Status.PASS else "passes"
            raise IrreducibleError(
                f"{cell.key} {found}, so no graph fails in a runtime: try explain, or other axis flags"
            )
        assert artifact.facts.reference is not None
        self._engine, self._subject, self._artifact, self._case = engine, subject, artifact, subject.job.case
        self._whole, sets = artifact.model, artifact.facts.reference.sets
        self._set = next((index for index, each in enumerate(sets) if each.name == cell.input_set), 0)
        self._outputs = sets[self._set].outputs
        inputs = self._whole.inputs.path
        self._values = [Stored(name, inputs, f"{self._set}.{position}") for name, position in self._whole.feeds]
        self._runs, self._trusted = 0, False
        self._exposed = self._do(
            plain("expose", Expose(artifact.path), self._case.settings.timeout), engine.scratch.root
        )
        graph = self._exposed.answer.last(Exposed)
        if graph is None:
            raise IrreducibleError(f"{cell.case} can't be loaded: {problem_of(self._exposed.answer.ending)}")
        self._graph = graph

    def feeding_the_wrong_output(self) -> tuple[Located, ...]:
        """For a file that is itself wrong, where no runtime can be held against another."""
        deviation = self._subject.cell.deviation
        if deviation is None or len(self._outputs) != len(self._whole.outputs):
            return ()
        return self._locate(self._graph.feeding[self._outputs.index(deviation.output)])

    def reduce(self) -> Reduced:
        cell = self._subject.cell
        if cell.stage == Stage.COMPARE and cell.fault == Fault.EXPORTER:
            raise IrreducibleError(
                f"{cell.key}: the runtime does as the file says, and the exporter wrote it wrong: try fix"
            )
        values_from = next(filter(None, map(self._take_values, self._executors())), None)
        everything, answers = self._graph.candidates, dict[tuple[int, ...], bool]()

        def fails(kept: tuple[int, ...]) -> bool:
            if kept not in answers:
                with self._engine.scratch.folder() as folder:
                    answers[kept] = self._runs < MAX_RUNS and self._is_same(self._try(self._cut(kept, folder)))
            return answers[kept]

        if not fails(everything):
            reason = "nothing else computes it rightly" if values_from is None else "it fails otherwise when cut"
            raise IrreducibleError(f"{cell.key} can't be reduced, since {reason}: try fix")
        kept = shrink(everything, fails)
        runs, last = self._runs, self._cut(kept, self._engine.scratch.root, for_report=True)
        return Reduced(
            nodes=self._locate(kept),
            before=len(everything),
            runs=runs,
            message=cleaned(self._engine, self._subject.job, self._try(last).message or ""),
            values_from=values_from,
            folder=last.folder,
            cut=last.answer.all(CutOut)[0],
        )

    def _executors(self) -> list[Spec]:
        """The default grid's first runtime comes first: the evaluator takes minutes over a real network."""
        grid = grids.named(grids.DEFAULT)
        name, version = grid.runtimes[0]
        usual = axes.managed(name, version or "latest", grid.date, self._engine.store)
        return [EVALUATOR] if self._subject.judged.runtime.library == name or self._case.kernels else [usual, EVALUATOR]

    def _take_values(self, executor: Spec) -> str | None:
        """Take every intermediate value from the executor, and name it, if it gets the whole model right."""
        names, facts, whole = self._graph.outputs, self._artifact.facts, self._whole
        model = Model(
            file=self._exposed.file(MODEL), inputs=whole.inputs, feeds=whole.feeds, outputs=names, sets=(self._set,)
        )
        known = len(self._outputs) if facts.known_sets is None or self._set < facts.known_sets else 0
        pairs = tuple(Pair(f"{self._set}.{i}", f"{self._set}.{i}") for i in range(min(known, len(whole.outputs))))
        try:
            done = self._do(infer(self._case, model, executor), self._exposed.folder)
            if done.answer.outputs != (len(names),):
                return None
            verdicts = self._verdicts(done, self._artifact.reference, pairs, names)
        except OnnxMatrixError:
            return None
        if any(verdict.status == Status.FAIL for verdict in verdicts):
            return None
        self._values += [Stored(name, done.file(OUTPUTS).path, f"{self._set}.{i}") for i, name in enumerate(names)]
        self._trusted = True
        return "ONNX's reference evaluator" if executor == EVALUATOR else f"{executor.library} {executor.version}"

    def _cut(self, kept: tuple[int, ...], folder: Path, for_report: bool = False) -> Done[Outcome]:
        tolerance = tolerance_of(self._case) if for_report else None
        request = Cut(
            self._artifact.path, str(self._exposed.folder), kept, tuple(self._values), self._trusted, tolerance
        )
        return self._do(plain(f"cut {len(kept)} nodes", request, self._case.settings.timeout), folder)

    def _try(self, made: Done[Outcome]) -> Verdict:
        if (cut := made.answer.last(CutOut)) is None:
            return PASS
        self._runs += 1
        runtime, feeds = self._subject.judged.runtime, tuple((name, i) for i, name in enumerate(cut.inputs))
        model = Model(file=made.file(MODEL), inputs=made.file(INPUTS), feeds=feeds, outputs=cut.outputs, sets=(0,))
        done = self._do(infer(self._case, model, runtime), made.folder)
        if not done.answer.ending.done:
            return of_ending(done.answer.ending, Stage.RUN, errors_of(runtime.library))
        pairs = cut.pairs if done.answer.outputs == (len(cut.outputs),) else ()
        return next(filter(self._is_same, self._verdicts(done, made.file(REFERENCE), pairs, cut.outputs)), PASS)

    def _verdicts(
        self, got: Done[object], expected: File, pairs: tuple[Pair, ...], names: tuple[str, ...]
    ) -> list[Verdict]:
        outputs = self._engine.loop.wait(
            compared(self._engine, self._case, got.file(OUTPUTS), expected, pairs, got.folder)
        )
        return [of_output(names[int(name.partition(".")[2])], output) for name, output in outputs.items()]

    def _do(self, step: Step[_Answer], folder: Path) -> Done[_Answer]:
        return self._engine.loop.wait(self._engine.do(step, folder))

    def _is_same(self, verdict: Verdict) -> bool:
        original = self._subject.judged.verdict
        if (verdict.status, verdict.stage) != (original.status, original.stage):
            return False
        # A wrong shape inside a graph is often broadcast or pooled into wrong values at its end.
        return verdict.stage == Stage.COMPARE or has_same_cause(verdict, original)

    def _locate(self, indices: tuple[int, ...]) -> tuple[Located, ...]:
        known, found = {node.outputs: node for node in self._artifact.nodes()}, []
        for node in (known[self._graph.nodes[index]] for index in indices):
            line = blame.of_node(node, self._case)
            text = source.text_of(line, self._subject.job, self._engine.store)
            found.append(Located(op=node.op, node=node.name or None, blame=line, text=text))
        return tuple(found)


def has_same_cause(verdict: Verdict, original: Verdict) -> bool:
    one, other = (re.sub(r" \(input set: .*| at (load|run)\b", "", each.message or "") for each in (verdict, original))
    same = one == other if verdict.symptom == Symptom.CRASH else _gist(one) == _gist(other)
    return same and verdict.symptom == original.symptom


def _gist(message: str) -> str:
    """An error less the paths and numbers that change as the graph shrinks."""
    return re.sub(r"\S*(/|\.onnx)\S*|\d+", "", message)[:120]
