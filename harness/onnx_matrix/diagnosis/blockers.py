"""Everything in one runtime's way: find what stops it, cut that out, and try the rest, until the rest is right."""

from collections.abc import Iterator

from msgspec import Struct

from onnx_matrix.chains.recording import cleaned
from onnx_matrix.diagnosis import source
from onnx_matrix.diagnosis.parts import Kept, Parts, Result, is_same
from onnx_matrix.diagnosis.source import Located
from onnx_matrix.diagnosis.subject import Subject
from onnx_matrix.engine.engine import Engine
from onnx_matrix.records.cell import Stage, Status, Symptom
from onnx_matrix.targets.catalogue import errors_of
from onnx_matrix.verdicts import blame
from onnx_matrix.worker.protocol import Node


class Blocker(Struct, frozen=True, kw_only=True):
    """One obstacle: an operator, or a few that fail together."""

    nodes: tuple[Located, ...]
    problem: str


def named_in(
    subject: Subject, result: Result | None = None, nodes: list[Node] | None = None
) -> tuple[list[Node], bool]:
    """The nodes that the runtime's error may mean, and whether it lacks their operators."""
    verdict, ending = result or _own(subject)
    if ending is None or verdict.symptom != Symptom.EXCEPTION or subject.evidence.artifact is None:
        return [], False
    nodes = subject.evidence.artifact.nodes() if nodes is None else nodes
    return blame.named_by(ending, nodes, errors_of(subject.judged.runtime.library))


def _own(subject: Subject) -> Result:
    return Result(subject.judged.verdict, subject.judged.inferred.answer.ending if subject.judged.inferred else None)


def in_runtime(engine: Engine, subject: Subject) -> Iterator[Blocker]:
    """Raises `IrreducibleError` if the file never got to the runtime."""
    parts, job, result = Parts(engine, subject), subject.job, _own(subject)
    rest, runtime = tuple(parts.nodes), subject.judged.runtime.library
    assert subject.evidence.artifact is not None
    # Those in branches, loops and functions can be named, though they can't be cut out.
    inner = [node for node in subject.evidence.artifact.nodes() if node not in set(parts.nodes.values())]

    def line(node: Node) -> object:
        found = blame.of_node(node, job.case)
        return found or node

    def blocker(nodes: list[Node], problem: str) -> Blocker:
        located = tuple(source.of_node(node, job, engine.store) for node in nodes)
        return Blocker(nodes=located, problem=cleaned(engine, job, problem))

    while result.verdict.status == Status.FAIL:
        named, lacking = named_in(subject, result, [*(parts.nodes[index] for index in rest), *inner])
        if lacking:
            for node in {
                line(node) if node.stack else node.op: node for node in reversed(named)
            }.values().__reversed__():
                yield blocker([node], f"{runtime} lacks {node.op}")
            inner = [node for node in inner if node not in named]
        elif len(set(map(line, named))) == 1:
            yield blocker(named[:1], _problem(result))
        elif is_same(parts.result_of(rest).verdict, result.verdict):
            kept: Kept = parts.smallest(rest, result.verdict)
            named = [parts.nodes[index] for index in kept]
            yield blocker(named, _problem(parts.result_of(kept)))
        # A line that runs many times is one obstacle.
        lines = set(map(line, named))
        before, rest = rest, tuple(index for index in rest if line(parts.nodes[index]) not in lines)
        if rest == before:
            return
        result = parts.result_of(rest)


def _problem(result: Result) -> str:
    message = result.verdict.message or ""
    return f"wrong: {message.partition(': ')[2]}" if result.verdict.stage == Stage.COMPARE else message
