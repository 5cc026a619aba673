"""What Linux tells of a process tree, and how to end one. Elsewhere each function does what it can."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal

_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36
_prctl = getattr(ctypes.CDLL(None), "prctl", lambda *arguments: 0)
_PAGE = os.sysconf("SC_PAGE_SIZE")


def die_with_parent() -> None:
    _prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL), 0, 0, 0)


def adopt_orphans() -> None:
    """Keep even a daemonised grandchild among our descendants."""
    _prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def threads(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def descendants(pid: int) -> list[int]:
    found = []
    for thread in threads(pid):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
            for child in map(int, file.read().split()):
                found += [child, *descendants(child)]
    return found


def private_memory(pid: int) -> int:
    """Resident bytes that no file backs. Address space says little: CUDA reserves terabytes of it."""
    try:
        with open(f"/proc/{pid}/statm") as file:
            _, resident, shared = map(int, file.read().split()[:3])
    except (OSError, ValueError):
        return 0
    return (resident - shared) * _PAGE


def end_descendants(group: int) -> None:
    """Kill the process group and every descendant of this process, and wait until they are gone."""
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    while True:
        for pid in descendants(os.getpid()):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        try:
            os.wait()
        except ChildProcessError:
            return
