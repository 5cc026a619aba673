"""One worker process, seen from the controller. worker/server.py is the other end."""

import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import digest

WORKER = Path(__file__).resolve().parents[1] / "worker"
Reply = dict[str, Any]

_START_SECONDS = 600
# A forked child hangs if its parent has used a thread pool.
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "TVM", "NUMEXPR", "RAYON")


class WorkerLostError(SetupError):
    """The worker went away without an answer."""


@cache
def code_digest(runtime: str | None = None) -> str:
    """Of the worker's code that runs a model in `runtime`, or else that exports one."""
    files = [*WORKER.glob("*.py"), *WORKER.glob(f"runtimes/{runtime}.py" if runtime else "exporters/*.py")]
    return digest([file.read_text("utf-8") for file in sorted(files)])


def variables(python: str, managed: bool) -> dict[str, str]:
    """The environment variables of a worker."""
    found = dict(os.environ)
    found |= {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD}
    found |= {"ORT_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false", "PYTHONHASHSEED": "0"}
    found |= {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "NO_COLOR": "1"}
    found["PATH"] = os.pathsep.join([os.path.dirname(python), found.get("PATH", os.defpath)])
    for name in ("PYTHONWARNINGS", "PYTHONOPTIMIZE", "PYTHONINSPECT"):
        found.pop(name, None)
    if managed:
        # uv writes no bytecode, and without it every import takes two or three times as long.
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "PYTHONHOME"):
            found.pop(name, None)
    return found


class Process:
    def __init__(self, python: str, managed: bool, scratch: Path) -> None:
        self._channels: set[socket.socket] = set()
        self._idle: list[socket.socket] = []
        self._guard = threading.Lock()
        self._control, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [python, str(WORKER / "main.py")],
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                cwd=scratch,
                env=variables(python, managed) | {"TMPDIR": str(scratch)},
                start_new_session=True,
            )
        except OSError as error:
            self._control.close()
            self._log.close()
            raise SetupError(f"cannot start {python}: {error.strerror}") from error
        finally:
            theirs.close()

    def warm_up(self, setup: dict[str, Any]) -> None:
        with suppress(OSError):
            self._control.settimeout(_START_SECONDS)
            self._control.sendall(msgspec.json.encode(setup) + b"\n")
            if self._control.recv(1) == b"r":
                return
        raise self._lost("while it started")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: dict[str, Any]) -> Reply:
        channel = None
        try:
            channel = self._take_channel()
            channel.sendall(msgspec.json.encode(job) + b"\n")
            with channel.makefile("rb") as stream:
                reply: Reply = msgspec.json.decode(stream.readline())
        except BaseException as error:
            # Closing a channel ends its job. The idle ones go too, since whatever ended this one may have ended them.
            self._close([*self._take_idle(), *filter(None, [channel])])
            if isinstance(error, OSError | msgspec.DecodeError):
                raise self._lost("in the middle of a job") from error
            raise
        with self._guard:
            self._idle.append(channel)
        return reply

    def stop(self) -> None:
        """End the worker, and tell its jobs to end."""
        if self.alive:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with self._guard:
            self._control.close()
            for channel in self._channels:
                with suppress(OSError):
                    channel.shutdown(socket.SHUT_WR)

    def wait(self, deadline: float) -> None:
        """After `stop`: until the worker and its jobs are gone."""
        while (self._channels or self.alive) and time.monotonic() < deadline:
            idle = self._take_idle()
            for channel in idle:
                with suppress(OSError):
                    channel.settimeout(max(0, deadline - time.monotonic()))
                    channel.recv(1)
            self._close(idle)
            time.sleep(0.001)
        self._log.close()

    def _take_channel(self) -> socket.socket:
        """Each has a supervisor at its other end. Using one again saves a fork."""
        with self._guard:
            if self._idle:
                return self._idle.pop()
            channel, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._control, [b"j"], [theirs.fileno()])
            self._channels.add(channel)
            return channel

    def _take_idle(self) -> list[socket.socket]:
        with self._guard:
            idle, self._idle = self._idle, []
        return idle

    def _close(self, channels: list[socket.socket]) -> None:
        with self._guard:
            for channel in channels:
                self._channels.discard(channel)
                channel.close()

    def _lost(self, when: str) -> WorkerLostError:
        said = ""
        with suppress(OSError, ValueError):
            size = os.fstat(self._log.fileno()).st_size
            lines = (
                os.pread(self._log.fileno(), 2000, max(0, size - 2000)).decode(errors="replace").strip().splitlines()
            )
            said = f": {lines[-1]}" if lines else ""
        return WorkerLostError(f"the worker ended {when}{said}")
