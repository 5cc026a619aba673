"""One case, read from a script, an ONNX file or a folder in ONNX's test layout."""

import os
import re
from pathlib import Path

from msgspec import Struct

from onnx_matrix.environments.spec import Origins
from onnx_matrix.planning import scripts, settings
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

    @property
    def name(self) -> str:
        return self.info.name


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
        return _read_model(path, topic, bundled)
    shown = Path(shown_path(path, bundled))
    text = settings.read_text(path)
    if "\0" in text:
        raise UsageError(f"{shown} is not a script: a case is a Python file, an .onnx file or a folder")
    header, dependencies, origins = settings.of_script(text, shown)
    outline = scripts.outline(text)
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
    )


def _read_model(path: Path, topic: str, bundled: bool) -> Case:
    layout = path.is_dir()
    file = path / MODEL if layout else path
    header = settings.of_model(path / SIDECAR if layout else path.with_suffix(".toml"))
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


def _kernels(header: Settings, folder: Path, shown: Path) -> Path | None:
    if header.kernels is None:
        return None
    path = Path(os.path.abspath(folder / header.kernels))
    if not path.is_file():
        raise UsageError(
            f"{shown} names the kernels file {header.kernels}, which is not there: give its path from the case"
        )
    return path
