"""What can be told of a script without running it."""

import ast
import functools
import re
import warnings
from collections.abc import Iterator

from msgspec import Struct

OTHER_INPUTS = "OTHER_INPUTS"
_EXPORTS = ("torch.onnx.export", "torch.onnx.dynamo_export")
_BUILDS = re.compile(
    r"onnx\.(helper\.make_model\w*|parser\.parse_model)|.*\.to_model_proto|onnx\w*\.(ir\.)?(save|to_proto)"
)
# What a script does to a file after the export, besides reading it.
_CHANGES = re.compile(
    r"(.*\.)?(quantize\w*|quant_pre_process|simplify|slim|optimize\w*|convert_\w+|save_model\w*|extract_model|export_onnx|"
    r"infer_shapes_path)|onnx\w*\.(ir\.)?save|subprocess\.\w+|os\.system"
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_REPEATS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)


class Outline(Struct, frozen=True, kw_only=True):
    summary: str = ""
    export_lines: tuple[int, ...] = ()
    export_ends: tuple[int, ...] = ()
    builds_graphs: bool = False
    """Whether it makes an ONNX graph of its own."""
    changes_file: int | None = None
    """The first line after an export call that seems to make another file of it."""
    repeats: bool = False
    """Whether an export call is in a loop, or in a function that is called from several places."""
    assigns_other_inputs: bool = False
    late_other_inputs: int | None = None
    """The line that sets OTHER_INPUTS after every export call of its own scope."""


# A script in a folder is read several times: to tell whether it is a case, and to make one of it.
@functools.lru_cache(maxsize=64)
def parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@functools.lru_cache(maxsize=1024)
def outline(text: str) -> Outline:
    if (tree := parsed(text)) is None:
        # It may be valid in the environment's Python. If not, running it gives the traceback.
        lines = [
            number for number, line in enumerate(text.split("\n"), 1) if re.search(r"onnx\.(dynamo_)?export\(", line)
        ]
        return Outline(export_lines=tuple(lines))
    nodes = list(ast.walk(tree))
    called = calls_in(nodes)
    calls = [call for call, name in called if name in _EXPORTS]
    first = min((call.lineno for call in calls), default=0)
    # Where the export is in a function, what is done with its file may stand anywhere.
    first = (
        0 if any(isinstance(n, ast.FunctionDef) and n.lineno < first <= (n.end_lineno or 0) for n in nodes) else first
    )
    summary = " ".join((ast.get_docstring(tree) or "").split("\n\n")[0].split())
    named = [node for node in nodes if isinstance(node, ast.Name) and node.id == OTHER_INPUTS]
    return Outline(
        summary=summary[:400],
        export_lines=tuple(sorted(call.lineno for call in calls)),
        export_ends=tuple(call.end_lineno or call.lineno for call in calls),
        builds_graphs=any(_BUILDS.fullmatch(name) for _, name in called),
        changes_file=min(
            (c.lineno for c, name in called if c.lineno > first and _CHANGES.fullmatch(name)), default=None
        ),
        repeats=_repeats(nodes, calls),
        assigns_other_inputs=any(isinstance(node.ctx, ast.Store) for node in named),
        late_other_inputs=_late_assignment(nodes, calls) if named else None,
    )


def calls_in(nodes: list[ast.AST]) -> list[tuple[ast.Call, str]]:
    """Each with the full name of what it calls."""
    aliases = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            aliases.update({name.asname: name.name for name in node.names if name.asname})
        elif isinstance(node, ast.ImportFrom):
            aliases.update({name.asname or name.name: f"{node.module}.{name.name}" for name in node.names})

    def dotted(node: ast.AST) -> str:
        parts = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        return ".".join([aliases.get(node.id, node.id) if isinstance(node, ast.Name) else "", *reversed(parts)])

    return [(node, dotted(node.func)) for node in nodes if isinstance(node, ast.Call)]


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
