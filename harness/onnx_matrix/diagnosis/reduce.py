"""Shrink a graph to the few nodes that still fail in the same way."""

import re
import shutil
from pathlib import Path

import onnx
from msgspec import Struct

from onnx_matrix.diagnosis import cutting, source
from onnx_matrix.diagnosis.cutting import Cutter
from onnx_matrix.diagnosis.shrinking import shrink
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.environments.spec import Spec
from onnx_matrix.execution.cells import model_of, nodes_of, tolerance_of
from onnx_matrix.execution.runs import Model
from onnx_matrix.execution.session import Session
from onnx_matrix.execution.workers import EVALUATOR
from onnx_matrix.planning import axes, grids
from onnx_matrix.planning.cases import MODEL
from onnx_matrix.records.cell import Cell, Fault, Stage, Status, Symptom
from onnx_matrix.records.errors import OnnxMatrixError, UsageError
from onnx_matrix.records.files import digest, file_digest
from onnx_matrix.verdicts import arrays, blame
from onnx_matrix.verdicts.arrays import Arrays
from onnx_matrix.verdicts.compare import compare
from onnx_matrix.verdicts.facts import Ran
from onnx_matrix.verdicts.verdict import PASS, Verdict, of_ending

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
    model: Path
    inputs: Arrays
    outputs: tuple[str, ...]
    expected: Arrays


def is_reducible(cell: Cell) -> bool:
    return cell.status == Status.FAIL and cell.stage in (Stage.LOAD, Stage.RUN, Stage.COMPARE)


class Reducer:
    def __init__(self, session: Session, subject: Subject) -> None:
        cell, entry = subject.cell, subject.evidence.exported
        if not is_reducible(cell) or entry is None or subject.judged.ran is None:
            found = f"stops at {cell.stage}" if cell.status != Status.PASS else "passes"
            raise IrreducibleError(
                f"{cell.key} {found}, so no graph fails in a runtime: try explain, or other axis flags"
            )
        assert entry.facts.reference is not None
        self._session, self._subject, self._entry = session, subject, entry
        self._whole = model_of(subject.job, entry)
        names = [each.name for each in entry.facts.reference.sets]
        self._set = names.index(cell.input_set) if cell.input_set in names else 0
        self._timeout = session.resources.time_limit(subject.job.case.settings.timeout)
        self._runs = 0
        self._values: Arrays = {}
        self._trusted = False
        try:
            self._cutter = Cutter(Path(self._whole.path))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise IrreducibleError(f"the weights of {cell.case} can't be loaded: {error}") from error

    def feeding_the_wrong_output(self) -> tuple[Located, ...]:
        """For a file that is itself wrong, where no runtime can be held against another."""
        assert self._entry.facts.reference is not None
        names, deviation = self._entry.facts.reference.sets[self._set].outputs, self._subject.cell.deviation
        if deviation is None or len(names) != len(self._whole.outputs):
            return ()
        return self._locate(self._cutter.feeding(self._whole.outputs[names.index(deviation.output)]))

    def reduce(self) -> Reduced:
        cell = self._subject.cell
        if cell.stage == Stage.COMPARE and cell.fault == Fault.EXPORTER:
            raise IrreducibleError(
                f"{cell.key}: the runtime does as the file says, and the exporter wrote it wrong: try fix"
            )
        values_from = self._find_values()
        everything, answers = tuple(self._cutter.candidates), dict[tuple[int, ...], bool]()

        def fails(kept: tuple[int, ...]) -> bool:
            if kept not in answers:
                with self._session.scratch.folder() as folder:
                    answers[kept] = self._runs < MAX_RUNS and self._is_same(self._try(kept, folder))
            return answers[kept]

        if not fails(everything):
            reason = "nothing else computes it rightly" if values_from is None else "it fails otherwise when cut"
            raise IrreducibleError(f"{cell.key} can't be reduced, since {reason}: try fix")
        kept, folder = shrink(everything, fails), self._session.scratch.new_folder()
        runs, verdict = self._runs, self._try(kept, folder)
        graph = onnx.load(folder / MODEL, load_external_data=False).graph
        return Reduced(
            nodes=self._locate(list(kept)),
            before=len(everything),
            runs=runs,
            message=self._session.scrubber.clean(verdict.message or "", self._subject.job.directory),
            values_from=values_from,
            model=folder / MODEL,
            inputs={value.name: self._values[value.name] for value in graph.input},
            outputs=tuple(value.name for value in graph.output),
            expected={v.name: self._values[v.name] for v in graph.output if self._trusted and v.name in self._values},
        )

    def _find_values(self) -> str | None:
        """Take every intermediate value from the first executor that gets the whole model right."""
        given = arrays.load(Path(self._whole.inputs))
        inputs = {name: given[f"{self._set}.{position}"] for name, position in self._whole.feeds}
        expected = arrays.load(self._entry.folder / arrays.REFERENCE)
        self._values = self._cutter.stand_ins() | inputs
        for executor in self._executors():
            model, folder = self._cutter.exposed(), self._session.scratch.new_folder()
            names = [value.name for value in model.graph.output]
            try:
                got = self._run(model, inputs, executor, folder)[1]
            except OnnxMatrixError:
                continue
            finally:
                shutil.rmtree(folder, ignore_errors=True)
            pairs = enumerate(zip(got, arrays.of_set(expected, self._set), strict=False))
            tolerance = tolerance_of(self._subject.job)
            verdicts = [
                compare("", a, b, tolerance, noise=expected.get(f"{self._set}.{i}.noise")) for i, (a, b) in pairs
            ]
            if len(got) == len(names) and all(verdict.status != Status.FAIL for verdict in verdicts):
                self._values, self._trusted = inputs | dict(zip(names, got, strict=True)), True
                return (
                    "ONNX's reference evaluator" if executor == EVALUATOR else f"{executor.library} {executor.version}"
                )
        return None

    def _executors(self) -> list[Spec]:
        """onnxruntime first: the evaluator takes minutes over a real network."""
        grid = grids.named(grids.DEFAULT)
        name, version = grid.runtimes[0]
        usual = axes.managed(name, version or "latest", grid.date, self._session.builder.store)
        suspect = self._subject.judged.runtime.library == name or self._whole.kernels
        return [EVALUATOR] if suspect else [usual, EVALUATOR]

    def _run(
        self, model: onnx.ModelProto, inputs: Arrays, runtime: Spec, folder: Path
    ) -> tuple[Ran, list[arrays.Array]]:
        outputs = tuple(value.name for value in model.graph.output)
        cutting.save(model, self._cutter.external, folder / MODEL)
        content = digest([file_digest(path) for path in sorted(folder.iterdir())])
        arrays.save(folder / arrays.INPUTS, {f"0.{index}": array for index, array in enumerate(inputs.values())})
        described = Model(
            path=str(folder / MODEL),
            digest=content,
            inputs=str(folder / arrays.INPUTS),
            inputs_digest=file_digest(folder / arrays.INPUTS),
            feeds=[(name, index) for index, name in enumerate(inputs)],
            outputs=outputs,
            sets=1,
            kernels=None if runtime == EVALUATOR else self._whole.kernels,
        )
        ran = self._session.runs.run(described, runtime, self._timeout, folder, keep=False)
        return ran.facts, arrays.of_set(arrays.load(ran.folder / arrays.OUTPUTS), 0)

    def _try(self, kept: tuple[int, ...], folder: Path) -> Verdict:
        model = self._cutter.cut(kept, self._values)
        if model is None:
            return PASS
        self._runs += 1
        names = [value.name for value in model.graph.output]
        inputs = {value.name: self._values[value.name] for value in model.graph.input}
        ran, got = self._run(model, inputs, self._subject.judged.runtime, folder)
        if not ran.ending.done:
            return of_ending(ran.ending, Stage.RUN)
        pairs = [
            (name, output) for name, output in zip(names, got, strict=False) if self._trusted and name in self._values
        ]
        verdicts = [
            compare(name, output, self._values[name], tolerance_of(self._subject.job)) for name, output in pairs
        ]
        return next((verdict for verdict in verdicts if self._is_same(verdict)), PASS)

    def _is_same(self, verdict: Verdict) -> bool:
        original = self._subject.judged.verdict
        if (verdict.status, verdict.stage) != (original.status, original.stage):
            return False
        if verdict.stage == Stage.COMPARE:
            # A wrong shape inside a graph is often broadcast or pooled into wrong values at its end.
            return True
        if verdict.symptom != original.symptom:
            return False
        one, other = (re.sub(r" \(input set: .*", "", each.message or "") for each in (verdict, original))
        return one == other if verdict.symptom == Symptom.CRASH else _gist(one) == _gist(other)

    def _locate(self, indices: list[int]) -> tuple[Located, ...]:
        job, known = self._subject.job, {node.outputs: node for node in nodes_of(self._entry)}
        found = []
        for node in (known[tuple(self._cutter.nodes[index].output)] for index in indices):
            line = blame.of_node(node, job.case)
            text = source.text_of(line, job, self._session.builder.store)
            found.append(Located(op=node.op, node=node.name or None, blame=line, text=text))
        return tuple(found)


def _gist(message: str) -> str:
    """An error less the paths and numbers that change as the graph shrinks."""
    return re.sub(r"\S*/\S*|\d+", "", message)[:120]
