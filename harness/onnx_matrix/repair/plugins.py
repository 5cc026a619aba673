"""The rules that other packages add."""

import os
import re
from collections.abc import Callable
from importlib.metadata import entry_points

GROUP = "onnx_matrix.rules"


def rule_files(say: Callable[[str], None]) -> dict[str, str]:
    """Each rule's name and file. The file runs among the rewriting tools, and is never imported here."""
    found = {}
    for point in entry_points(group=GROUP):
        try:
            if not re.fullmatch(r"[a-z][a-z0-9_-]*", point.name) or point.name in found:
                raise ValueError(
                    "its name is taken" if point.name in found else "its name must be one word in lower case"
                )
            if not os.path.isfile(path := os.path.abspath(point.load())):
                raise FileNotFoundError(f"{point.value} is no file's path")
            found[point.name] = path
        except (Exception, SystemExit) as error:
            say(broken(point.name, f"{type(error).__name__}: {error}"))
    return found


def broken(name: str, why: str) -> str:
    return f"Warning: the rule plugin {name} is broken ({why}): mend or uninstall it"
