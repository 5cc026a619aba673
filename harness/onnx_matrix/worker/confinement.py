"""Run a function in a forked child that has a time limit and a memory limit, and may crash alone.

The child reports facts as it learns them, so that they outlive a crash. The most important is its `stage`: a failure
inside a stage is the library's or the case's, and a failure outside every stage is ours.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import random
import resource
import select
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from typing import Any, Callable, NoReturn

from . import processes

LOG_BYTES = 64_000
_TICK = 0.05
_facts_descriptor = -1
_confined_pid = -1
_listeners: list[dict[str, Any]] = []


class Refusal(Exception):
    """The question can't be asked of this case. The message says why."""


def report(**facts: Any) -> None:
    """Tell the parent. A later value replaces an earlier one of the same name."""
    if os.getpid() != _confined_pid:
        return
    if _listeners:
        _listeners[-1].update(facts)
        facts = {name: value for name, value in facts.items() if name in ("stage", "paused")}
    data = json.dumps(facts).encode() + b"\n"
    while data:
        data = data[os.write(_facts_descriptor, data) :]


@contextlib.contextmanager
def stage(name: str) -> Iterator[None]:
    """An exception leaves the stage set, which is how the parent learns where it was raised."""
    report(stage=name)
    yield
    report(stage=None)


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    """For work that isn't charged to the job, or that has limits of its own."""
    report(paused=True)
    try:
        yield
    finally:
        report(paused=False)


def finish(error: BaseException | None = None) -> NoReturn:
    """End the child here, past every `except` and `finally` of the case."""
    try:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        _listeners.clear()
        ending = _ending(error)
        with contextlib.suppress(OSError):
            os.write(2, ending.pop("log").encode(errors="replace"))
        report(**ending)
    finally:
        os._exit(0)


def unconfined(work: Callable[[], None]) -> dict[str, Any]:
    """Like `confine`, but in this process, for when forking isn't safe. A crash here is the whole job's."""
    facts: dict[str, Any] = {}
    _listeners.append(facts)
    try:
        work()
    except (Exception, SystemExit) as error:
        return {**facts, **_ending(error)}
    finally:
        _listeners.pop()
        report(stage=None)
    return {**facts, **_ending(None)}


def _ending(error: BaseException | None) -> dict[str, Any]:
    if error is None:
        return {"end": "done", "log": ""}
    if isinstance(error, Refusal):
        return {"end": "refusal", "refusal": str(error), "log": ""}
    trace = error.__traceback__
    # The traceback starts where the user's own would.
    while trace and trace.tb_next and trace.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        trace = trace.tb_next
    text = "".join(traceback.format_exception(type(error), error, trace))
    return {"end": "exception", "errors": _chain(error), "log": text}


def _chain(error: BaseException | None) -> list[dict[str, Any]]:
    """The exception and its causes, the root last."""
    links: list[dict[str, Any]] = []
    while error is not None and len(links) < 20:
        text = str(error).encode(errors="replace").decode()
        kinds = [kind.__name__ for kind in type(error).__mro__]
        links.append({"kinds": kinds, "text": text if len(text) < 8000 else f"{text[:4000]}\n{text[-4000:]}"})
        error = error.__cause__
    return links


class _Log:
    """The head and the tail of a stream of any length."""

    def __init__(self) -> None:
        self.kept = b""
        self.dropped = 0

    def add(self, data: bytes) -> None:
        self.kept += data
        if len(self.kept) > LOG_BYTES:
            self.dropped += len(self.kept) - LOG_BYTES
            self.kept = self.kept[: LOG_BYTES // 2] + self.kept[-LOG_BYTES // 2 :]

    def text(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return (self.kept[: LOG_BYTES // 2] + gap + self.kept[LOG_BYTES // 2 :]).decode(errors="replace")


class _Facts:
    def __init__(self) -> None:
        self.known: dict[str, Any] = {}
        self._pending = b""

    def add(self, data: bytes) -> None:
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in lines:
            self.known.update(json.loads(line))


def confine(work: Callable[[], None], timeout: float, memory: int, lifeline: int | None = None) -> dict[str, Any]:
    """The child's facts, its `log`, and its `end`: done, refusal, exception, exit, signal, timeout or memory.

    It is `abandoned` when `lifeline` becomes readable. However it ends, no process that it started is left.
    """
    processes.adopt_orphans()
    facts_read, facts_write = os.pipe()
    log_read, log_write = os.pipe()
    inherited = processes.private_memory(os.getpid())
    random_state = random.getstate()
    pid = os.fork()
    if pid == 0:
        try:
            os.close(facts_read)
            os.close(log_read)
            _become_confined(facts_write, log_write)
            random.setstate(random_state)  # Python reseeds it in a child.
            work()
        except BaseException as error:
            finish(error)
        finish()
    os.close(facts_write)
    os.close(log_write)
    facts, log = _Facts(), _Log()
    streams: dict[int, Callable[[bytes], None]] = {facts_read: facts.add, log_read: log.add}
    try:
        ending = _watch(pid, streams, facts.known, timeout, lambda: _growth(inherited) > memory, lifeline)
    finally:
        processes.end_descendants(pid)
    for descriptor, add in streams.items():
        os.set_blocking(descriptor, False)
        with contextlib.suppress(BlockingIOError):
            while data := os.read(descriptor, 1 << 16):
                add(data)
        os.close(descriptor)
    return {**ending, **facts.known, "log": log.text()}


def _become_confined(facts: int, log: int) -> None:
    global _facts_descriptor, _confined_pid
    _facts_descriptor, _confined_pid = facts, os.getpid()
    _listeners.clear()
    os.setpgid(0, 0)
    processes.die_with_parent()
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(2, all_threads=False)
    tempfile.tempdir = None


def _growth(inherited: int) -> int:
    return sum(max(0, processes.private_memory(pid) - inherited) for pid in processes.descendants(os.getpid()))


def _watch(
    pid: int,
    streams: dict[int, Callable[[bytes], None]],
    facts: dict[str, Any],
    timeout: float,
    over_memory: Callable[[], bool],
    lifeline: int | None,
) -> dict[str, Any]:
    watched = list(streams) + ([] if lifeline is None else [lifeline])
    spent, last, measured = 0.0, time.monotonic(), 0.0
    while "end" not in facts:
        closing = any(descriptor not in watched for descriptor in streams)
        ready, _, _ = select.select(watched, [], [], 0.002 if closing else _TICK)
        now = time.monotonic()
        spent, last = spent + (0 if facts.get("paused") else now - last), now
        for descriptor in ready:
            if descriptor == lifeline:
                return {"end": "abandoned"}
            data = os.read(descriptor, 1 << 16)
            streams[descriptor](data)
            if not data:
                watched.remove(descriptor)
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            code = os.waitstatus_to_exitcode(status)
            return {"end": "signal" if code < 0 else "exit", "code": abs(code)}
        if spent > timeout:
            return {"end": "timeout"}
        if spent - measured >= _TICK:
            measured = spent
            if over_memory():
                return {"end": "memory"}
    return {}
