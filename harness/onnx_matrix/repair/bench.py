"""Make the file that a list of changes gives, and judge it as a cell is judged."""

import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.chains import exports
from onnx_matrix.chains.exports import Artifact
from onnx_matrix.diagnosis.subject import Subject, ask, is_right, is_traceable, judged_anew, usual_runtime
from onnx_matrix.engine.engine import Engine
from onnx_matrix.environments.spec import Spec
from onnx_matrix.planning.jobs import make_job
from onnx_matrix.records.cell import Cell, Status, Symptom
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import digest
from onnx_matrix.repair import plugins
from onnx_matrix.steps import rewrite
from onnx_matrix.steps.plain import plain
from onnx_matrix.steps.step import Done, File, Step
from onnx_matrix.verdicts.verdict import problem_of
from onnx_matrix.worker.protocol import (
    INPUTS,
    MODEL,
    OUTPUTS,
    REFERENCE,
    Applied,
    BrokenRule,
    Called,
    Change,
    Measured,
    Offer,
    OpenAxis,
    Outcome,
    Reference,
    ReferenceWith,
    SelectSets,
    TimeRatio,
)

_Answer = TypeVar("_Answer")
Changes = tuple[Change, ...]


class Trial(Struct, frozen=True, kw_only=True):
    changes: Changes
    applied: tuple[Applied, ...] = ()
    measured: Measured | None = None
    cells: tuple[Subject, ...] = ()
    """One for each runtime asked for; or the witness's alone if that is wrong; or none if no file was made."""
    sound: bool = True
    """False if the file no longer means what it did."""
    problem: str = ""
    """Why no file was made."""
    failing: Subject | None = None

    @property
    def works(self) -> bool:
        return bool(self.cells) and self.failing is None

    @property
    def artifact(self) -> Artifact:
        assert self.cells[0].evidence.artifact is not None
        return self.cells[0].evidence.artifact


def is_better(cell: Cell, before: Cell) -> bool:
    """A pass, or right values with a caveat where the cell had worse than that."""
    return cell.status == Status.PASS or (
        is_right(cell) and (before.status != Status.PARTIAL or cell.column != before.column)
    )


def witness_for(engine: Engine, subject: Subject) -> Spec:
    """The usual runtime, with whatever the case's kernels need."""
    job = subject.job
    return make_job(job.case, None, job.tasks, (usual_runtime(engine),)).runtimes[0]


class Bench:
    """For one file, which must have reached the runtimes. Raises `SetupError` if the tools can't be had."""

    def __init__(self, engine: Engine, subject: Subject, runtimes: Sequence[Spec]) -> None:
        assert subject.evidence.artifact is not None
        self._engine, self._subject, self.runtimes = engine, subject, tuple(runtimes)
        self._case, self._original = subject.job.case, subject.evidence.artifact
        self.plugins = plugins.rule_files(engine.say)
        self._trials: dict[Changes, Trial] = {}
        self._references: dict[tuple[OpenAxis, ...], Artifact | None] = {}
        survey = self._do(rewrite.rewrite(self._original.path, (), self.plugins, self._case.settings.timeout)).answer
        for each in survey.all(BrokenRule):
            engine.say(plugins.broken(each.name, each.why))
        self.offers = survey.all(Offer)
        self.witness = self._choose_witness()
        """The usual runtime's cell, if the file is no failure there."""
        cells = judged_anew(engine, subject, self._original, self.runtimes)
        self.start = Trial(
            changes=(),
            measured=survey.last(Measured),
            cells=tuple(cells),
            failing=self._failing(cells),
            problem=problem_of(survey.ending) or "",
        )

    @property
    def judged(self) -> int:
        return sum(bool(trial.cells) for trial in self._trials.values())

    def _choose_witness(self) -> Subject | None:
        """Where the evaluator gives no reference for a file, the witness's results are one."""
        usual, original = witness_for(self._engine, self._subject), self._original
        [found] = judged_anew(self._engine, self._subject, original, [usual])
        known, inferred = original.facts.known_sets, found.judged.inferred
        if (
            found.cell.symptom == Symptom.UNVERIFIED
            and inferred
            and known is not None
            and known < len(inferred.answer.outputs)
        ):
            facts = dataclasses.replace(original.facts, known_sets=None)
            self._original = replace(original, facts=facts, reference=inferred.file(OUTPUTS))
            [found] = judged_anew(self._engine, self._subject, self._original, [usual])
        return found if found.cell.status in (Status.PASS, Status.PARTIAL) else None

    def attempt(self, changes: Changes, always: bool = False) -> Trial:
        """No file is made if the last change has nothing to do, unless `always`."""
        if not changes and not always:
            return self.start
        known = self._trials.get(changes)
        if known is None or (always and not known.cells):
            self._trials[changes] = self._attempt(changes, always)
        return self._trials[changes]

    def _attempt(self, changes: Changes, always: bool) -> Trial:
        engine, timeout = self._engine, self._case.settings.timeout
        reference = self.reference_for(tuple(size for change in changes for size in change.sizes))
        if reference is None:
            return Trial(changes=changes, problem="no input set has those sizes")
        done = self._do(rewrite.rewrite(self._original.path, changes, self.plugins, timeout, always))
        trial = Trial(changes=changes, applied=tuple(done.answer.all(Applied)), measured=done.answer.last(Measured))
        if not (done.answer.ending.done and (done.folder / MODEL).exists()):
            declined = trial.applied[-1].declined if trial.applied else ""
            return replace(trial, problem=done.answer.ending.reason or problem_of(done.answer.ending) or declined)
        artifact = engine.loop.wait(exports.with_file(engine, self._case, reference, done, done.folder))
        if self.witness:
            [witness] = judged_anew(engine, self._subject, artifact, [self.witness.judged.runtime])
            if not (is_right(witness.cell) or self._has_its_doubt(witness.cell)):
                return replace(trial, cells=(witness,), failing=witness, sound=False)
        cells = judged_anew(engine, self._subject, artifact, self.runtimes)
        for each in cells:
            if each.cell.status == Status.ERROR and each.judged.inferred is None:
                raise SetupError(each.cell.message)
        return replace(trial, cells=tuple(cells), failing=self._failing(cells))

    def _failing(self, cells: list[Subject]) -> Subject | None:
        before = self._subject.cell

        def works(cell: Cell) -> bool:
            return is_better(cell, before) or (before.status == Status.FAIL and self._has_its_doubt(cell))

        return next((each for each in cells if not works(each.cell)), None)

    def _has_its_doubt(self, cell: Cell) -> bool:
        """Whether it is right but for what the export itself leaves unverified, which no rewrite can change."""
        doubt = self.witness.cell if self.witness else None
        return bool(doubt and doubt.blame and cell.status == Status.PARTIAL and cell.message == doubt.message)

    def forget(self, trial: Trial) -> None:
        """Give back the disk that a candidate's file takes."""
        if trial.cells and trial.changes:
            shutil.rmtree(Path(trial.artifact.path).parent, ignore_errors=True)
            self._trials[trial.changes] = replace(trial, problem="it was tried before")

    def sizes_in(self, axis: OpenAxis, artifact: Artifact | None = None) -> list[int]:
        """The size of an axis in each input set."""
        artifact = artifact or self._original
        position, sets = dict(artifact.model.feeds).get(axis.input), artifact.facts.reference.sets  # type: ignore[union-attr]
        shapes = [() if position is None else each.shapes[position] for each in sets]
        return [shape[axis.axis] if axis.axis < len(shape) else -1 for shape in shapes]

    def reference_for(self, fixed: tuple[OpenAxis, ...]) -> Artifact | None:
        """The input sets that a file can take once these axes are fixed; None if there are none."""
        if fixed and fixed not in self._references:
            self._references[fixed] = self._reference_for(fixed)
        return self._references[fixed] if fixed else self._original

    def _reference_for(self, fixed: tuple[OpenAxis, ...]) -> Artifact | None:
        source, job = self._original, self._subject.job
        assert source.facts.reference is not None
        if is_traceable(job) and self.start.measured:
            # Derived sets change all the open axes together, so hardly any of the cell's own would be left.
            paths = {name: source.facts.reference.inputs[position] for name, position in source.model.feeds}
            axes = tuple((paths.get(axis.input, ""), axis.axis) for axis in fixed)
            static = len(fixed) == len(self.start.measured.open_axes)
            done = ask(self._engine, replace(job, static=static), ReferenceWith, fixed=axes)
            called, made = done.answer.last(Called), done.answer.last(Reference)
            if made and called and called.fingerprint == source.facts.called.fingerprint:
                source = self._with(source, made, done, axes)
        # Losing these axes is this remedy's stated cost, and no fault of its interface.
        declared = dataclasses.replace(source.facts.called.declared, axes=(), other_axes=())
        called = dataclasses.replace(source.facts.called, declared=declared)
        source = replace(source, facts=dataclasses.replace(source.facts, called=called))
        reference = source.facts.reference
        assert reference is not None
        fits = zip(*([size == axis.size for size in self.sizes_in(axis, source)] for axis in fixed), strict=True)
        kept = tuple(index for index, each in enumerate(fits) if all(each))
        if len(kept) in (0, len(reference.sets)):
            return source if kept else None
        done = self._do(plain("select input sets", SelectSets(source.inputs.path, source.reference.path, kept)))
        fewer = dataclasses.replace(reference, sets=tuple(reference.sets[index] for index in kept))
        source, known = self._with(source, fewer, done, kept), source.facts.known_sets
        known = known and sum(index < known for index in kept)
        return replace(source, facts=dataclasses.replace(source.facts, known_sets=known))

    def _with(self, artifact: Artifact, reference: Reference, holder: Done[Outcome], how: object) -> Artifact:
        """The artifact with the input sets that a step made from its own."""
        inputs, expected = (
            File(str(holder.folder / name), digest(whole.digest, how) if whole.digest else "")
            for name, whole in ((INPUTS, artifact.inputs), (REFERENCE, artifact.reference))
        )
        facts = dataclasses.replace(artifact.facts, reference=reference)
        return replace(artifact, facts=facts, inputs=inputs, reference=expected)

    def time_ratio(self, trial: Trial) -> float | None:
        """How many times as long the new file takes in onnxruntime; None unless both run there."""
        step = rewrite.time_both(self._original.path, trial.artifact.model, self._case.settings.timeout)
        timed = self._do(step).answer.last(TimeRatio)
        return timed.ratio if timed else None

    def _do(self, step: Step[_Answer]) -> Done[_Answer]:
        return self._engine.loop.wait(self._engine.do(step, self._engine.scratch.root))
