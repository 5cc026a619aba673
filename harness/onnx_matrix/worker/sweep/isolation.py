"""Work on one operator in a forked child, so that its crash or hang loses no other."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
from typing import Any, Callable, NoReturn

_ALLOWANCE_BYTES = 4 * 10**9


def isolated(work: Callable[[], dict[str, Any]], timeout: float) -> dict[str, Any]:
    """What `work` returns, or the `reason` why it didn't."""
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(reading)
        _be_the_child(work, timeout, writing)
    os.close(writing)
    with open(reading) as pipe:
        text = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code == 0 and text:
        return dict(json.loads(text))
    if code == -signal.SIGALRM:
        return {"reason": f"its samples took more than {timeout:g} s"}
    return {"reason": f"torch crashed on its samples ({signal.strsignal(-code) if code < 0 else f'status {code}'})"}


def _be_the_child(work: Callable[[], dict[str, Any]], timeout: float, writing: int) -> NoReturn:
    code = 1
    try:
        # The default action ends the process even inside a kernel that never returns to Python.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        _limit_resources()
        try:
            outcome = work()
        except Exception as error:
            outcome = {"reason": f"its samples could not be read: {one_line(error)}"}
        with open(writing, "w") as pipe:
            json.dump(outcome, pipe)
        code = 0
    finally:
        os._exit(code)


def _limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError, ValueError), open("/proc/self/statm") as file:
        limit = int(file.read().split()[0]) * resource.getpagesize() + _ALLOWANCE_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:200]
