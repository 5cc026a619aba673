"""One case, read from a script, an ONNX file or a folder in ONNX's test layout."""

import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from onnx_matrix.environments.spec import Origins
from onnx_matrix.planning import imports, scripts, settings
from onnx_matrix.planning.imports import Imports
from onnx_matrix.planning.model_header import opset_of
from onnx_matrix.planning.settings import Settings
from onnx_matrix.records.errors import UsageError
from onnx_matrix.records.run import CaseInfo

MODEL = "model.onnx"
SIDECAR = "case.toml"


class Case(Struct, frozen=True, kw_only=True):
    info: CaseInfo
    file: str
    """The script or the ONNX file. Like every path here, it is absolute."""
    settings: Settings
    kernels: str | None = None
    kernel_packages: dict[str, tuple[str, ...]] = {}
    kernel_origins: Origins | None = None
    dependencies: tuple[str, ...] = ()
    origins: Origins | None = None
    export_lines: tuple[int, ...] = ()
    repeats_export: bool = False
    assigns_other_inputs: bool = False
    is_model: bool = False
    opset: int | None = None
    """An ONNX file's own."""
    data_sets: tuple[str, ...] = ()
    named: bool = False
    """Whether the user named this very file."""
    samples: str | None = None
    module: str | None = None
    """For one that is run as `python -m` would. If its file can't be found, `file` is where it would be."""
    imports: Imports = Imports()
    changes_file: int | None = None
    builds_graphs: bool = False
    """Whether it is a script that makes its graphs without torch."""
    part: str | None = None
    """The one file of the script's that this is about."""

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def script_name(self) -> str:
        return self.name.removesuffix(f":{self.part}") if self.part else self.name


def part_of(case: Case, part: str) -> Case:
    """One of the files that a script makes."""
    part = "".join(each if each.isprintable() else "_" for each in part).strip() or "model"
    return replace(case, info=replace(case.info, name=f"{case.name}:{part}"), part=part)


def corpus() -> Path:
    """The bundled cases: inside the package once it is installed, and beside `harness/` in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "cases" if (package / "cases").is_dir() else package.parents[1] / "cases"


def shown_path(path: Path, bundled: bool = False) -> str:
    """How a run spells a path."""
    return str(path.relative_to(corpus().parent)) if bundled else os.path.relpath(path)


def is_test_layout(folder: Path) -> bool:
    return (folder / MODEL).is_file() and (any(folder.glob("test_data_set_*/")) or (folder / SIDECAR).is_file())


def read_case(path: Path, *, topic: str = "", bundled: bool = False, named: bool = False) -> Case:
    if path.is_dir() or path.suffix.lower() == ".onnx":
        return _read_model(path, topic, bundled, named)
    shown = Path(shown_path(path, bundled))
    text = settings.read_text(path)
    if "\0" in text:
        raise UsageError(f"{shown} is not a script: a case is a Python file, an .onnx file or a folder")
    header, dependencies, origins = settings.of_script(text, shown)
    if named and (path.parent / SIDECAR).is_file() and not any(path.parent.glob("*.onnx")):
        raise UsageError(f"{SIDECAR} is for an ONNX file: move its settings to the header of {shown}")
    outline = scripts.outline(text)
    needs = imports.Imports() if bundled else imports.of_script(text, (path.parent, Path.cwd()))
    if outline.late_other_inputs:
        raise UsageError(
            f"{shown}:{outline.late_other_inputs} sets OTHER_INPUTS after torch.onnx.export, where the script ends: "
            "move it above the call"
        )
    kernels = _kernels(header, path.parent, shown)
    kernel_packages, kernel_origins = settings.of_kernels(kernels) if kernels else ({}, None)
    return Case(
        info=_info(path, path.stem, header, topic, bundled, outline.summary, text),
        file=str(path),
        settings=header,
        kernels=str(kernels) if kernels else None,
        kernel_packages=kernel_packages,
        kernel_origins=kernel_origins,
        dependencies=tuple(map(str, dependencies)),
        origins=origins,
        export_lines=outline.export_lines,
        repeats_export=outline.repeats,
        assigns_other_inputs=outline.assigns_other_inputs,
        named=named,
        samples=_samples(header, path.parent, shown),
        imports=needs,
        changes_file=outline.changes_file,
        builds_graphs=outline.builds_graphs
        and not outline.export_lines
        and not re.search(r"(?m)^\s*(import|from) torch", text),
    )


def read_module(name: str) -> Case:
    """A module of the current folder, or else of an installed package."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"-m {name} is not a module's name: write one such as mynet.export")
    stem = Path.cwd().joinpath(*name.split("."))
    for file in (stem / "__main__.py", Path(f"{stem}.py")):
        if file.is_file():
            case = read_case(file, named=True)
            return replace(case, module=name, info=replace(case.info, name=case.settings.name or name))
    info = CaseInfo(name=name, path=name)
    return Case(info=info, file=str(Path(f"{name}.py").absolute()), settings=Settings(), module=name, named=True)


def sidecar_of(model: Path, named: bool = False) -> Path | None:
    """`net.toml` or `net.onnx.toml`; or else, for a file that was `named`, the folder's `case.toml`."""
    for stems in ((model.stem, model.name), ("case",) * named):
        paths = (model.with_name(stem + suffix) for stem in stems for suffix in (".Toml", ".TOML", ".toml"))
        # A file system may not tell the spellings apart.
        found = list({path.stat().st_ino: path for path in paths if path.is_file()}.values())
        if len(found) > 1:
            raise UsageError(f"{found[0].name} and {found[1].name} both hold settings for {model.name}: keep one")
        if found:
            return found[0]
    return None


def _read_model(path: Path, topic: str, bundled: bool, named: bool) -> Case:
    layout = path.is_dir()
    file = path / MODEL if layout else path
    header = settings.of_model(sidecar_of(file, named or layout))
    kernels = _kernels(header, file.parent, Path(shown_path(path, bundled)))
    data_sets = sorted(path.glob("test_data_set_*/"), key=lambda data: (len(data.name), data.name)) if layout else []
    kernel_packages, kernel_origins = settings.of_kernels(kernels) if kernels else ({}, None)
    return Case(
        info=_info(path, path.name if layout else path.stem, header, topic, bundled, "", ""),
        file=str(file),
        settings=header,
        kernels=str(kernels) if kernels else None,
        kernel_packages=kernel_packages,
        kernel_origins=kernel_origins,
        is_model=True,
        opset=opset_of(file, shown_path(file, bundled)),
        data_sets=tuple(map(str, data_sets)),
        samples=_samples(header, file.parent, Path(shown_path(path, bundled))),
    )


def _info(path: Path, stem: str, header: Settings, topic: str, bundled: bool, summary: str, text: str) -> CaseInfo:
    name = header.name or stem
    if not name.isprintable() or re.search(r"[/\\]|^\s|\s$|^\.+$", name):
        raise UsageError(f"{shown_path(path, bundled)!r}: {name!r} can't name a case: set a plain `name` in its header")
    return CaseInfo(
        name=name,
        path=shown_path(path, bundled),
        topic=topic,
        bundled=bundled,
        summary=header.summary or summary,
        source=header.source,
        tags=header.tags,
        text=text,
    )


def _samples(header: Settings, folder: Path, shown: Path) -> str | None:
    if header.samples is None:
        return None
    path = Path(os.path.abspath(folder / header.samples))
    if not path.is_dir() or not any(path.glob("*.[nN][pP][zZ]")):
        raise UsageError(f"{shown} names the samples in {header.samples}, which is no folder of .npz files")
    return str(path)


def _kernels(header: Settings, folder: Path, shown: Path) -> Path | None:
    if header.kernels is None:
        return None
    path = Path(os.path.abspath(folder / header.kernels))
    if not path.is_file():
        raise UsageError(
            f"{shown} names the kernels file {header.kernels}, which is not there: give its path from the case"
        )
    return path
