"""Find the operator that an export stopped at, and the stack that made it.

Neither is in the error's text, so this reads the locals of the exporter's own frames. It looks for values by type, not
for functions by name, and finds nothing if torch no longer has them.
"""

from __future__ import annotations

import os
import re
import sys
import traceback
from typing import Any

import torch

from ..protocol import Culprit

_WORKER = os.path.dirname(os.path.dirname(__file__))
_TORCH_ONNX = os.path.join("torch", "onnx", "")


def find(error: BaseException) -> Culprit | None:
    """The innermost graph node that the exporter held when it raised: its `op`, and its `stack` as torch prints it."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__
    frames = [frame for link in chain for frame, _ in traceback.walk_tb(link.__traceback__)]
    found = None
    for frame in frames:
        if _TORCH_ONNX in frame.f_code.co_filename and frame.f_code.co_name.startswith(_TRANSLATORS):
            for name in ("node", "n"):
                found = _describe(frame.f_locals.get(name)) or found
    return found or _guard(chain, frames)


def _guard(chain: list[BaseException], frames: list[Any]) -> Culprit | None:
    """Where dynamo met the condition that a declared dynamic size can't keep to."""
    if not any("Constraints violated" in str(link) for link in chain):
        return None
    for holder in (value for frame in frames for value in list(frame.f_locals.values())):
        for guard in holder.guards if type(holder).__name__ == "ShapeEnv" else ():
            found = re.search(r"(\S+\.py):(\d+) in", str(guard.sloc.maybe_user_loc or guard.sloc.framework_loc))
            places = [f'File "{each}", line {found[2]}' for each in _modules_named(found[1])] if found else []
            if places:
                return Culprit(f"guard {guard.expr}", places[0])
    return None


def _modules_named(tail: str) -> list[str]:
    """Torch shortens a path in a guard's place."""
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    return [tail] if os.path.isabs(tail) else [file for file in files if isinstance(file, str) and file.endswith(tail)]


# In other functions, a local that holds a node may be left over from a loop that has ended.
_TRANSLATORS = ("_run_symbolic_function", "_handle_call_function_node")


def _describe(node: Any) -> Culprit | None:
    if isinstance(node, torch._C.Node):
        return Culprit(node.kind(), stack_of(node))
    if type(node).__module__ == "torch.fx.node" and node.op == "call_function":
        name = node.target.name() if hasattr(node.target, "_schema") else getattr(node.target, "__name__", node.name)
        return Culprit(name, node.meta.get("stack_trace") or "")
    return None


def stack_of(node: Any) -> str:
    """A TorchScript node's stack, innermost first, without what lies beyond the export call."""
    return str(node.sourceRange()).partition(_WORKER)[0].rpartition("\n")[0]
