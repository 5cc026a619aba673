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
from onnx_matrix.diagnosis.subject import Subject, examine, is_right, judged_anew, usual_runtime
from onnx_matrix.engine.engine import Engine
from onnx_matrix.environments.spec import Spec
from onnx_matrix.records.cell import Status, Symptom
from onnx_matrix.records.errors import SetupError
from onnx_matrix.repair import plugins
from onnx_matrix.steps import rewrite
from onnx_matrix.steps.plain import plain
from onnx_matrix.steps.step import Done, Step
from onnx_matrix.verdicts.verdict import problem_of
from onnx_matrix.worker.protocol import (
    INPUTS,
    MODEL,
    OUTPUTS,
    REFERENCE,
    Applied,
    BrokenRule,
    Change,
    Measured,
    Offer,
    OpenAxis,
    SelectSets,
    Timed,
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


class Bench:
    """For one file, which must have reached the runtimes. Raises `SetupError` if the tools can't be had."""

    def __init__(self, engine: Engine, subject: Subject, runtimes: Sequence[Spec]) -> None:
        assert subject.evidence.artifact is not None
        self._engine, self._subject, self.runtimes = engine, subject, tuple(runtimes)
        self._case, self._original = subject.job.case, subject.evidence.artifact
        self._plugins = plugins.rule_files(engine.say)
        self._trials: dict[Changes, Trial] = {}
        self._references: dict[tuple[OpenAxis, ...], Artifact | None] = {}
        survey = self._do(rewrite.rewrite(self._original.path, (), self._plugins, self._case.settings.timeout)).answer
        for each in survey.all(BrokenRule):
            engine.say(plugins.broken(each.name, each.why))
        self.offers = survey.all(Offer)
        self._witness = self._choose_witness()
        cells = judged_anew(engine, subject, self._original, self.runtimes)
        # Where the cell itself has no more than a caveat, only a pass is a remedy.
        self._strict = {cell.judged.runtime for cell in cells if cell.cell.status != Status.FAIL}
        self._strict -= {
            cell.judged.runtime for cell in cells if is_right(cell.cell) and cell.cell.key != subject.cell.key
        }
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

    def _choose_witness(self) -> Spec | None:
        """The usual runtime, if the file is right there. Where nothing else gives a reference, its results do."""
        usual, original = usual_runtime(self._engine), self._original
        usual = next((spec for spec in self._subject.evidence.job.runtimes if spec.release == usual.release), usual)
        [found] = judged_anew(self._engine, self._subject, original, [usual])
        assert original.facts.reference is not None
        unknown = original.facts.known_sets is not None and original.facts.known_sets < len(
            original.facts.reference.sets
        )
        if unknown and found.cell.symptom == Symptom.UNVERIFIED and found.judged.inferred:
            facts = dataclasses.replace(original.facts, known_sets=None)
            self._original = replace(original, facts=facts, reference=found.judged.inferred.file(OUTPUTS))
            return usual
        return usual if is_right(found.cell) else None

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
        done = self._do(rewrite.rewrite(self._original.path, changes, self._plugins, timeout, always))
        trial = Trial(changes=changes, applied=tuple(done.answer.all(Applied)), measured=done.answer.last(Measured))
        if not (done.answer.ending.done and (done.folder / MODEL).exists()):
            declined = trial.applied[-1].declined if trial.applied else ""
            return replace(trial, problem=done.answer.ending.reason or problem_of(done.answer.ending) or declined)
        artifact = engine.loop.wait(exports.with_file(engine, self._case, reference, done, done.folder))
        if self._witness:
            [witness] = judged_anew(engine, self._subject, artifact, [self._witness])
            if not is_right(witness.cell):
                return replace(trial, cells=(witness,), failing=witness, sound=False)
        cells = judged_anew(engine, self._subject, artifact, self.runtimes)
        if broken := next(
            (each.cell for each in cells if each.cell.status == Status.ERROR and not each.judged.inferred), None
        ):
            raise SetupError(broken.message)
        return replace(trial, cells=tuple(cells), failing=self._failing(cells))

    def _failing(self, cells: list[Subject]) -> Subject | None:
        def works(each: Subject) -> bool:
            return each.cell.status == Status.PASS or (is_right(each.cell) and each.judged.runtime not in self._strict)

        return next((each for each in cells if not works(each)), None)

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
        if job.torch and self.start.measured and len(fixed) == len(self.start.measured.open_axes):
            # The script's static self has every kind of input at the example's sizes.
            static = next(
                examine(self._engine, replace(job, static=True, runtimes=self.runtimes[:1]))
            ).evidence.artifact
            if static and static.facts.reference and static.facts.reference.inputs == source.facts.reference.inputs:  # type: ignore[union-attr]
                facts = dataclasses.replace(source.facts, reference=static.facts.reference)
                source = replace(source, facts=facts, inputs=static.inputs, reference=static.reference)
        reference = source.facts.reference
        assert reference is not None
        fits = zip(*([size == axis.size for size in self.sizes_in(axis, source)] for axis in fixed), strict=True)
        kept = tuple(index for index, each in enumerate(fits) if all(each))
        if len(kept) in (0, len(reference.sets)):
            return source if kept else None
        done = self._do(plain("select input sets", SelectSets(source.inputs.path, source.reference.path, kept)))
        known = source.facts.known_sets
        facts = dataclasses.replace(
            source.facts,
            reference=dataclasses.replace(reference, sets=tuple(reference.sets[index] for index in kept)),
            known_sets=known and sum(index < known for index in kept),
        )
        inputs, expected = (
            done.file(name)._replace(digest=f"{whole.digest} {kept}")
            for name, whole in ((INPUTS, source.inputs), (REFERENCE, source.reference))
        )
        return replace(source, facts=facts, inputs=inputs, reference=expected)

    def time_ratio(self, trial: Trial) -> float | None:
        """How many times as long the new file takes in onnxruntime; None unless both run there."""
        step = rewrite.time_both(self._original.path, trial.artifact.model, self._case.settings.timeout)
        timed = self._do(step).answer.last(Timed)
        return timed.ratio if timed else None

    def _do(self, step: Step[_Answer]) -> Done[_Answer]:
        return self._engine.loop.wait(self._engine.do(step, self._engine.scratch.root))
