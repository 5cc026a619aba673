"""What can be told of a script without running it."""

import ast
import functools
import re
import warnings
from collections.abc import Iterator

from msgspec import Struct

OTHER_INPUTS = "OTHER_INPUTS"
_EXPORT = "torch.onnx.export"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_REPEATS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)


class Outline(Struct, frozen=True, kw_only=True):
    summary: str = ""
    export_lines: tuple[int, ...] = ()
    repeats: bool = False
    """Whether an export call is in a loop, or in a function that is called from several places."""
    assigns_other_inputs: bool = False
    late_other_inputs: int | None = None
    """The line that sets OTHER_INPUTS after every export call of its own scope."""


# A script in a folder is outlined twice: to tell whether it is a case, and to read it.
@functools.lru_cache(maxsize=1024)
def outline(text: str) -> Outline:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # It may be valid in the environment's Python. If not, running it gives the traceback.
        lines = [number for number, line in enumerate(text.split("\n"), 1) if re.search(r"onnx\.export\(", line)]
        return Outline(export_lines=tuple(lines))
    nodes = list(ast.walk(tree))
    calls = _export_calls(nodes)
    summary = " ".join((ast.get_docstring(tree) or "").split("\n\n")[0].split())
    named = [node for node in nodes if isinstance(node, ast.Name) and node.id == OTHER_INPUTS]
    return Outline(
        summary=summary[:400],
        export_lines=tuple(sorted(call.lineno for call in calls)),
        repeats=_repeats(nodes, calls),
        assigns_other_inputs=any(isinstance(node.ctx, ast.Store) for node in named),
        late_other_inputs=_late_assignment(nodes, calls) if named else None,
    )


def _export_calls(nodes: list[ast.AST]) -> list[ast.Call]:
    aliases = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            aliases.update({name.asname: name.name for name in node.names if name.asname})
        elif isinstance(node, ast.ImportFrom):
            aliases.update({name.asname or name.name: f"{node.module}.{name.name}" for name in node.names})

    def dotted(node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return f"{dotted(node.value)}.{node.attr}"
        return aliases.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    return [node for node in nodes if isinstance(node, ast.Call) and dotted(node.func) == _EXPORT]


def _repeats(nodes: list[ast.AST], calls: list[ast.Call]) -> bool:
    def holds(node: ast.AST, inner: list[ast.Call]) -> bool:
        first, last = getattr(node, "lineno", 0), getattr(node, "end_lineno", 0)
        return any(first <= call.lineno <= last for call in inner)

    wrappers = {node.name for node in nodes if isinstance(node, ast.FunctionDef) and holds(node, calls)}
    uses = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", None) in wrappers]
    return len(uses) > len(wrappers) or any(isinstance(n, _REPEATS) and holds(n, [*calls, *uses]) for n in nodes)


def _late_assignment(nodes: list[ast.AST], calls: list[ast.Call]) -> int | None:
    for scope in (node for node in nodes if isinstance(node, (ast.Module, *_FUNCTIONS))):
        own = list(_in_scope(scope))
        last = max((call.end_lineno or call.lineno for call in calls if call in own), default=None)
        late = [line for node in own if (line := _sets_other_inputs(node)) and last and line > last]
        if late:
            return min(late)
    return None


def _sets_other_inputs(node: ast.AST) -> int | None:
    if isinstance(node, ast.Attribute) and node.attr in ("append", "extend", "insert"):
        return node.lineno if getattr(node.value, "id", None) == OTHER_INPUTS else None
    if isinstance(node, ast.Name) and node.id == OTHER_INPUTS and isinstance(node.ctx, ast.Store):
        return node.lineno
    return None


def _in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, _FUNCTIONS):
            yield child
            yield from _in_scope(child)
