"""A finished job's records, cached whole, so that an unchanged rerun neither opens each step's answer nor judges it."""

import functools
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from onnx_matrix.chains.exports import exports_of
from onnx_matrix.engine import trail
from onnx_matrix.engine.engine import Engine
from onnx_matrix.environments.uv import NoSolutionError
from onnx_matrix.planning.jobs import Job
from onnx_matrix.records.cell import Stage
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import digest, file_digest
from onnx_matrix.records.results import Line
from onnx_matrix.steps import script
from onnx_matrix.steps.step import OWN, Done, Key
from onnx_matrix.targets.catalogue import errors_of
from onnx_matrix.worker.protocol import WORKER

Give = Callable[[list[Line]], None]
_RECORDS = "records.msgpack"


async def once(engine: Engine, job: Job, work: Callable[[Give], Coroutine[Any, Any, None]], give: Give) -> None:
    """Give what `work` gave the last time, if all that it rested on is unchanged. Otherwise do it."""
    key = await _key_of(engine, job)
    if key is None or job.torch is None:
        return await work(give)
    if found := await engine.recall(f"the cells of {job.case.name}", key, job.torch):
        for lines in msgspec.msgpack.decode((found.folder / _RECORDS).read_bytes(), type=list[list[Line]]):
            give(lines)
        return None
    given: list[list[Line]] = []
    environments: set[str] = set()

    def noting(lines: list[Line]) -> None:
        given.append([])
        for line in lines:
            if not line.environment or line.environment.id not in environments:
                given[-1].append(line)
            environments.update([line.environment.id] if line.environment else [])
        give(lines)

    with trail.followed() as followed:
        await work(noting)
    if followed.reads is None or any(line.cell and line.cell.stage == Stage.ENVIRONMENT for g in given for line in g):
        return None
    with suppress(OSError, UnicodeEncodeError), engine.scratch.folder() as folder:
        (folder / _RECORDS).write_bytes(msgspec.msgpack.encode(given))
        await engine.keep(key, job.torch, Done(None, folder, reads=followed.reads))
    return None


async def _key_of(engine: Engine, job: Job) -> Key | None:
    """None for any job but a script that is stopped at its first export."""
    if not engine.resources.cache or job.torch is None or job.is_whole or job.excluded or job.call > 1:
        return None
    try:
        packages = [(await engine.environment(spec)).id for spec in (job.torch, OWN, *job.runtimes)]
        readers = [_errors(runtime.library) for runtime in job.runtimes]
    except (NoSolutionError, SetupError, OSError):
        return None
    parts = script.key_of(job, next(iter(exports_of(job)))).parts | {
        "the case or the grid": ascii(job),
        "the runtimes": (packages, readers),
        "the paths that are shortened": ascii((os.getcwd(), Path.home(), WORKER)),
        "the judge": _code(),
    }
    return Key(("cells", job.case.file, job.torch.release), parts)


@functools.cache
def _errors(library: str) -> list[str]:
    """How a plugin reads its runtime's errors: its patterns, and the files that hold its functions."""
    parts = msgspec.structs.astuple(errors_of(library))
    return [
        file_digest(Path(each.__code__.co_filename)) if hasattr(each, "__code__") else ascii(each) for each in parts
    ]


@functools.cache
def _code() -> str:
    return digest([file_digest(path) for path in sorted(WORKER.parent.rglob("*")) if path.suffix in (".py", ".toml")])
