"""Send a case's files to a machine that doesn't share our disk, and lay them out there."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from onnx_matrix.environments.store import Store
from onnx_matrix.planning.discovery import is_installed
from onnx_matrix.planning.jobs import Job
from onnx_matrix.records.errors import UsageError
from onnx_matrix.records.files import digest
from onnx_matrix.records.results import is_run

MAX_BYTES = 2 * 10**9
Bundle = dict[str, bytes]
"""Contents, by absolute path."""


def sources(job: Job) -> tuple[str, ...]:
    """The files and folders that go with a job: the case's own folder, and what the script or its arguments name."""
    case, folder = job.case, os.path.dirname(job.case.file)
    found = {os.path.dirname(case.kernels)} if case.kernels else set()
    found |= {case.samples} if case.samples else set()
    if case.is_model and not case.data_sets:
        content = Path(case.file).read_bytes()
        beside = [name for name in os.listdir(folder) if not name.endswith(".onnx") and os.fsencode(name) in content]
        return tuple(sorted({case.file, *found, *(os.path.join(folder, name) for name in beside)}))
    texts = [
        *re.findall(r"""["']([^"'\n]{2,300})["']""", case.info.text),
        *(word.rpartition("=")[2] for word in job.arguments),
    ]
    for text in texts:
        path = os.path.normpath(os.path.join(job.directory, text))
        # An absolute path means the same on every machine, or nothing.
        if not os.path.isabs(text) and not Path(job.directory).is_relative_to(path) and os.path.exists(path):
            found.add(path)
    return tuple(sorted({folder, *(path for path in found if not Path(path).is_relative_to(folder))}))


def pack(paths: tuple[str, ...]) -> Bundle:
    files = [file for path in paths for file in _files(path)]
    if sum(map(os.path.getsize, files)) > MAX_BYTES:
        raise UsageError(
            f"{', '.join(paths)} is over the limit of {MAX_BYTES // 10**9} GB that --dask sends with a case: "
            "give the script a folder of its own, and name large files by a path that every machine has"
        )
    return {file: Path(file).read_bytes() for file in files}


def _files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if _is_wanted(Path(parent, name))]
        yield from filter(os.path.isfile, (os.path.join(parent, name) for name in names if not name.startswith(".")))


def _is_wanted(folder: Path) -> bool:
    return not (folder.name.startswith((".", "__pycache__")) or is_installed(folder) or is_run(folder))


def name_of(bundle: Bundle) -> str:
    return digest({path: hashlib.sha256(content).hexdigest() for path, content in bundle.items()})[:16]


def unpack(job: Job, name: str, bundle: Bundle, store: Store) -> Job:
    """The job, pointed at a copy of its files in the store. Equal bundles share one, so cached results are found."""
    root = store.root / "shipped" / name
    if not root.exists():
        draft = store.root / "shipped" / f"draft-{uuid.uuid4().hex}"
        for path, content in bundle.items():
            Path(_under(draft, path)).parent.mkdir(parents=True, exist_ok=True)
            Path(_under(draft, path)).write_bytes(content)
        with suppress(OSError):
            draft.rename(root)
        shutil.rmtree(draft, ignore_errors=True)
    Path(_under(root, job.directory)).mkdir(parents=True, exist_ok=True)
    case = replace(
        job.case,
        file=_under(root, job.case.file),
        kernels=job.case.kernels and _under(root, job.case.kernels),
        samples=job.case.samples and _under(root, job.case.samples),
        data_sets=tuple(_under(root, path) for path in job.case.data_sets),
    )
    return replace(job, case=case, directory=_under(root, job.directory))


def _under(root: Path, path: str) -> str:
    return f"{root}{os.path.splitdrive(path)[1]}"
