"""Find the cases that were asked for."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.planning import scripts, settings
from onnx_matrix.planning.cases import Case, corpus, is_test_layout, read_case, shown_path, sidecar_of
from onnx_matrix.records.errors import UsageError, unknown

_RUNS = re.compile(r"InferenceSession\(|from_onnx\(|readNet\w*\(|onnx\.save\w*\(")
_ASKS = re.compile(r"(?m)^#\s*whole_script\s*=\s*true")


class Found(Struct, frozen=True):
    cases: tuple[Case, ...]
    folders: tuple[str, ...]
    """Those that were taken whole."""


def find(names: Sequence[str], tags: Sequence[str] = (), keywords: Sequence[str] = ()) -> Found:
    """The cases at these paths or of these bundled names, or else the corpus; with any of the tags and keywords."""
    cases: dict[str, Case] = {}
    folders = []
    for name in names:
        path = Path(os.path.abspath(name))
        if os.path.isdir(path) and not is_test_layout(path):
            found = list(in_folder(path, bundled=False))
            if not found:
                raise UsageError(f"{name} holds no case: no script there calls torch.onnx.export, and it has no .onnx")
            folders.append(shown_path(path))
            cases = {case.file: case for case in found} | cases
        elif (
            (script := name.rpartition(":")[0]).endswith(".py") and os.path.isfile(script) and not os.path.exists(path)
        ):
            case = read_case(Path(os.path.abspath(script)), named=True)
            cases[case.file] = replace(
                case, part=name.rpartition(":")[2], settings=replace(case.settings, whole_script=True)
            )
        else:
            found = [read_case(path, named=True)] if os.path.exists(path) else _bundled(name)
            cases |= {case.file: case for case in found}
    if not names:
        cases = {case.file: case for case in in_folder(corpus(), bundled=True)}
        folders.append(shown_path(corpus(), bundled=True))
    chosen = _select(list(cases.values()), tags, keywords)
    _refuse_clashes(chosen)
    return Found(tuple(sorted(chosen, key=lambda case: case.name)), () if tags or keywords else tuple(folders))


def in_folder(root: Path, bundled: bool) -> Iterator[Case]:
    for parent, folders, files in os.walk(root):
        here = Path(parent)
        visible = [here / name for name in sorted(folders) if not name.startswith((".", "_"))]
        layouts = [folder for folder in visible if is_test_layout(folder)]
        skipped = set(layouts) | {folder for folder in visible if is_installed(folder)}
        folders[:] = [folder.name for folder in visible if folder not in skipped]
        paths = [here / name for name in sorted(files) if not name.startswith((".", "_"))]
        found = [path for path in paths if path.suffix == ".py" and _calls_export(path)]
        # Beside a script, a bare ONNX file is most likely what that script wrote.
        models = [path for path in paths if path.suffix.lower() == ".onnx"]
        found += [path for path in models if not found or sidecar_of(path)]
        yield from (read_case(path, topic=here.name, bundled=bundled) for path in (*found, *layouts))


def is_installed(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name in ("site-packages", "node_modules") or any(os.path.exists(folder / mark) for mark in marks)


def _calls_export(path: Path) -> bool:
    text = settings.read_text(path)
    if "export" not in text and "onnx" not in text:
        return False
    own = scripts.outline(text).builds_graphs and "torch" not in text and _RUNS.search(text)
    return bool(scripts.outline(text).export_lines or own or _ASKS.search(text))


def _bundled(name: str) -> list[Case]:
    """The case of that name, or else its family: `custom_relu` takes every `custom_relu_...`."""
    known = {case.name: case for case in in_folder(corpus(), bundled=True)}
    by_path = {case.info.path: case for case in known.values()}
    if case := known.get(name) or by_path.get(name):
        return [case]
    if family := [case for case in known.values() if case.name.startswith(f"{name}_")]:
        return family
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    hint = f"did you mean the bundled case {nearest[0]!r}?" if nearest else "name a script, an .onnx file or a folder"
    raise UsageError(f"{name} does not exist: {hint}")


def _select(cases: list[Case], tags: Sequence[str], keywords: Sequence[str]) -> list[Case]:
    def tags_of(case: Case) -> set[str]:
        return {*case.info.tags, case.info.topic} - {""}

    known = {tag for case in cases for tag in tags_of(case)}
    for tag in tags:
        if tag not in known:
            raise unknown("tag", tag, known)
    chosen = [case for case in cases if not tags or tags_of(case) & set(tags)]
    chosen = [case for case in chosen if not keywords or any(k.lower() in case.name.lower() for k in keywords)]
    if not chosen:
        raise UsageError(f"no case has {' or '.join(map(repr, keywords))} in its name: try a shorter -k")
    return chosen


def _refuse_clashes(cases: list[Case]) -> None:
    seen: dict[str, Case] = {}
    for case in cases:
        other = seen.setdefault(case.name, case)
        if other is not case:
            raise UsageError(
                f"{other.info.path} and {case.info.path} are both named {case.name!r}: rename one, or set `name` "
                "under [tool.onnx-matrix] in its header (for an ONNX file, in a .toml beside it)"
            )
