"""Search for rewrites that make one file work: take what is in the way, change that, and go on with what is next."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress

from onnx_matrix.diagnosis import blockers
from onnx_matrix.diagnosis.parts import IrreducibleError, gist
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.engine.engine import Engine
from onnx_matrix.records.cell import Stage, Status, Symptom
from onnx_matrix.repair.bench import Bench, Changes, Trial
from onnx_matrix.worker.protocol import Change, OpenAxis

# Candidates that are run, for each choice of open axes.
_MOST_TRIALS = 30
_ANY, _FEW = "*", 10
_FOLD, _SIZES, _BODY = Change("fold_constants"), Change("plain_sizes"), "function_body"
_SIMPLIFIERS = (Change("onnxslim"), Change("onnxruntime_basic"), Change("onnxscript"))
# These take any operator, but are only worth their cost on those that are in the way.
_AIMED = ("wider_floats", "break_fusion")
# These keep the operator, and change how it is put. They are tried before those that replace it.
_GENTLE = (
    *("axes_as_vector", "empty_scatter", "unread_outputs", "explicit_padding", "constant_last"),
    *("positive_indices", "masked_scatter"),
)


class Search:
    def __init__(self, engine: Engine, bench: Bench) -> None:
        self._engine, self._bench = engine, bench
        self._limit, self._seen = 0, set[str]()
        self.tried: list[Trial] = []
        self.furthest = bench.start
        """The candidate that got past the most obstacles."""

    def run(self) -> Trial | None:
        """A candidate that works, with no change that it can do without, and as many axes open as can be verified."""
        bench, start = self._bench, self._bench.start
        if start.works or start.measured is None:
            return start if start.works else None
        if found := self._from(start):
            return self._pruned(found)
        axes = tuple(dataclasses.replace(axis, size=bench.sizes_in(axis)[0]) for axis in start.measured.open_axes)
        if not axes or not (found := self._from(self._attempt((_fixing(axes),)))):
            return None
        found = self._pruned(found)
        for name in dict.fromkeys(axis.name for axis in axes):
            fewer = tuple(axis for axis in found.changes[0].sizes if axis.name != name)
            if fewer and self._varies(next(axis for axis in axes if axis.name == name), fewer):
                freer = self._from(self._attempt((_fixing(fewer), *found.changes[1:]), always=True))
                found = self._pruned(freer) if freer else found
        return found

    def _varies(self, axis: OpenAxis, fixed: tuple[OpenAxis, ...]) -> bool:
        """An axis stays open only if some input set tries another size of it."""
        reference = self._bench.reference_for(fixed)
        return reference is not None and len(set(self._bench.sizes_in(axis, reference))) > 1

    def _from(self, trial: Trial) -> Trial | None:
        self._limit = self._bench.judged + _MOST_TRIALS
        return self._beyond(trial) if trial.cells and trial.sound else None

    def _beyond(self, trial: Trial) -> Trial | None:
        if trial.failing is None:
            return trial
        if len(trial.changes) > len(self.furthest.changes):
            self.furthest = trial
        for move in self._moves(trial, trial.failing):
            if self._bench.judged >= self._limit:
                break
            if not (move := tuple(change for change in move if change not in trial.changes)):
                continue
            following = self._attempt(trial.changes + move, always=len(move) > 1)
            if following.problem or not following.cells or following.artifact.model.file.digest in self._seen:
                continue
            self._seen.add(following.artifact.model.file.digest)
            further = following.failing is None or _obstacle(following.failing) != _obstacle(trial.failing)
            if following.sound and further and (found := self._beyond(following)):
                return found
            self._bench.forget(following)
        return None

    def _attempt(self, changes: Changes, always: bool = False) -> Trial:
        trial = self._bench.attempt(changes, always)
        self.tried.append(trial)
        return trial

    def _moves(self, trial: Trial, failing: Subject) -> Iterator[Changes]:
        """The likeliest and the least drastic first. The costly ones are only worked out if they are reached."""
        if not trial.changes:
            yield (Change("embed_weights"),)
        if trial.measured and trial.measured.has_functions:
            yield (Change("inline_functions"),)
        nodes, lacking = blockers.named_in(failing)
        named = sorted({node.op for node in nodes})
        if lacking:
            # All at once, since the runtime gets nowhere while any is left.
            choices = [rules for op in named if (rules := self._rules_for([op], replacing=True))]
            yield _joined(tuple(rules[0] for rules in choices))
            yield from ((rule,) for rules in choices for rule in rules)
        yield (_FOLD,)
        yield from ((rule,) for rule in self._rules_for(named))
        if trial.measured and trial.measured.open_axes:
            yield (_FOLD, _SIZES)
        if not lacking:
            located = self._located(failing) if not named else []
            yield from ((rule,) for rule in self._rules_for(located))
            yield (Change("drop_default_attributes"),)
            named = named or located
        if not set(_SIMPLIFIERS) & set(trial.changes):
            yield from ((tool,) for tool in _SIMPLIFIERS)
        if not lacking:
            yield from ((Change(name, tuple(named)),) for name in _AIMED if named)
            # What stops one node is often the work of another.
            present = trial.artifact.facts.graph.operators if trial.artifact.facts.graph else ()
            yield from ((rule,) for rule in self._rules_for(list(present)) if rule.name != _BODY)

    def _rules_for(self, operators: list[str], replacing: bool = False) -> list[Change]:
        found = []
        for offer in self._bench.offers:
            taken = tuple(op for op in operators if op in offer.operators)
            if taken and not (replacing and offer.name in _GENTLE):
                # A rule for a few related operators takes them all; a broad one is kept to those in the way.
                found.append(Change(offer.name, taken if len(offer.operators) > _FEW else ()))
            elif _ANY in offer.operators and offer.name not in (_FOLD.name, _SIZES.name, *_AIMED) and operators:
                found.append(Change(offer.name, tuple(operators)))
        own = self._bench.plugins
        return sorted(found, key=lambda c: (c.name not in own, c.name not in _GENTLE, c.name != _BODY or not replacing))

    def _located(self, failing: Subject) -> list[str]:
        if failing.cell.status == Status.FAIL and failing.cell.symptom not in (Symptom.TIMEOUT, Symptom.MEMORY):
            with suppress(IrreducibleError):
                for blocker in blockers.in_runtime(self._engine, failing):
                    return sorted({node.op for node in blocker.nodes})
        return []

    def _pruned(self, trial: Trial) -> Trial:
        """The last change made it work, so only the earlier ones are in doubt."""
        for change in trial.changes[:-1]:
            if not change.sizes and not self._is_needed(change, trial):
                fewer = self._bench.attempt(tuple(each for each in trial.changes if each != change), always=True)
                trial = fewer if fewer.works else trial
        return trial

    def _is_needed(self, change: Change, trial: Trial) -> bool:
        """Whether it takes away an operator that a runtime is known to lack."""
        offer = next((offer for offer in self._bench.offers if offer.name == change.name), None)
        nodes, lacking = blockers.named_in(self._bench.start.failing) if self._bench.start.failing else ([], False)
        done = any(applied.change == change and applied.changed for applied in trial.applied)
        return bool(
            offer and done and lacking and {node.op for node in nodes} & {*(change.operators or offer.operators)}
        )


def _fixing(axes: tuple[OpenAxis, ...]) -> Change:
    return Change("fix_sizes", sizes=axes)


def _joined(changes: Changes) -> Changes:
    """Each rule once, for all its operators."""
    names = dict.fromkeys(change.name for change in changes)
    return tuple(
        Change(name, tuple(op for each in changes if each.name == name for op in each.operators)) for name in names
    )


def _obstacle(failing: Subject) -> object:
    """Equal where two files are stopped by the same thing."""
    cell, (nodes, lacking) = failing.cell, blockers.named_in(failing)
    if cell.stage == Stage.COMPARE:
        deviation = cell.deviation and (cell.deviation.output, cell.deviation.wrong, f"{cell.deviation.max_error:.2g}")
        return cell.runtime, cell.runtime_version, cell.input_set, deviation or cell.message
    operators = sorted({node.op for node in nodes})
    return cell.runtime, cell.runtime_version, cell.stage, operators, "" if lacking else gist(cell.message or "")
