"""From an operator's stack, or a runtime's error, to a line of source. With no evidence the answer is None."""

import os
import re
from collections.abc import Sequence

from onnx_matrix.planning.cases import Case
from onnx_matrix.records.cell import Blame
from onnx_matrix.verdicts.facts import Ending, Node
from onnx_matrix.verdicts.messages import logged_errors

_TRACED_FRAME = re.compile(r"^(/.+?)\((\d+)\): ", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'File "(/.+?)", line (\d+)')
_INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|lib/python3\.\d+)/")
# How the runtimes and ONNX's checker name an operator. The first kind of wording holds for every node of that type.
_LACKS_OPERATOR = (
    r"No Op registered for (\w+)",
    r"(\w+)\(-?\d+\) is not a registered function/op",
    r"not supported for frontend ONNX: ([\w, ]+)",
    r"Can't create layer .*? of type \"(?:[\w.]+\.)?(\w+)\"",
    r"[Uu]nsupported (?:operations?|ONNX ops?|op):?\s+([\w, ]+)",
    r"No conversion rule found for operations: ([\w., -]+)",
)
_NAMES_OPERATOR = (
    r"[Nn]ode \[(\w+)@",
    r"Error converting operator (\w+)",
    r"implementation for (\w+)\(",
    r"(?:op_type:|[Oo]ptype \(|operator \(|OpType: |Op \()(\w+)",
    r"while running (\w+) node",
)


def of_stack(stack: str, op: str, case: Case) -> Blame | None:
    """The innermost of the user's frames; else of a library's other than torch; else of torch's own layers."""
    traced = _TRACED_FRAME.findall(stack)
    frames = traced or _PYTHON_FRAME.findall(stack)[::-1]
    # A bundled case is itself among the installed packages.
    beside_case = os.path.join(os.path.dirname(case.file), "") if _INSTALLED.match(case.file) else None
    for file, line in frames:
        if not _INSTALLED.match(file) or (beside_case and file.startswith(beside_case)):
            beside = os.path.relpath(file, os.path.dirname(case.file))
            return Blame(os.path.normpath(os.path.join(os.path.dirname(case.info.path), beside)), int(line), op)
    library = [(_INSTALLED.sub("", file), int(line)) for file, line in frames if "-packages/" in file]
    chosen = [frame for frame in library if not frame[0].startswith("torch/")]
    chosen += [frame for frame in library if re.match(r"torch/(ao|nn|quantization)/(?!modules/module\.py)", frame[0])]
    return Blame(*chosen[0], op) if chosen else None


def of_node(node: Node, case: Case) -> Blame | None:
    return of_stack(node.stack, node.op, case)


def of_error(ending: Ending, nodes: Sequence[Node], case: Case) -> Blame | None:
    """The line of the node or the operator that a runtime's or the checker's error names."""
    text = "\n".join([*(error.text for error in ending.errors), *logged_errors(ending.log)])
    words = dict.fromkeys(re.findall(r"[\w/.:]*\w", text.replace("name:", "name ").replace("Name:", "Name ")))
    by_name = {node.name: node for node in nodes if not node.name.isalpha()}
    for word in words:
        if word in by_name:
            return of_node(by_name[word], case)
    for patterns, any_node in ((_LACKS_OPERATOR, True), (_NAMES_OPERATOR, False)):
        for pattern in patterns:
            named = {word for match in re.findall(pattern, text + ending.log) for word in re.findall(r"\w+", match)}
            lines = [of_node(node, case) for node in nodes if node.op.rpartition("::")[2] in named]
            if any(lines) and (any_node or len(set(lines)) == 1):
                return next(filter(None, lines))
    return None
