"""The warm parent: imports its library once, then forks a supervisor for each channel that the controller opens."""

from __future__ import annotations

import fcntl
import functools
import gc
import importlib
import json
import os
import signal
import socket
import traceback
from typing import Any

from . import confinement


def serve() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with control.makefile("rb") as stream:
        setup = json.loads(stream.readline())
    _warm_up(control, setup)
    control.sendall(b"r")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if not descriptors:
            os._exit(0)
        if os.fork() == 0:
            try:
                control.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _supervise(socket.socket(fileno=descriptors[0]))
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.close(descriptors[0])


def _warm_up(control: socket.socket, setup: dict[str, Any]) -> None:
    # The controller is silent until we answer, so activity on the socket means that it died. SIGIO then ends us too.
    flags = fcntl.fcntl(control, fcntl.F_GETFL)
    fcntl.fcntl(control, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(control, fcntl.F_SETFL, flags | os.O_ASYNC)
    if setup["warm"]:
        gc.disable()
        _job_module(setup["job"]).warm_up(setup)
        # Frozen objects are never traversed by a child's collector, which would copy every page that holds one.
        gc.freeze()
        gc.enable()
    fcntl.fcntl(control, fcntl.F_SETFL, flags)


def _job_module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}_job")


def _supervise(channel: socket.socket) -> None:
    """Confine each job that comes over the channel, one at a time."""
    # Out of the warm parent's group, so that we outlive it for long enough to end what a job started.
    os.setsid()
    channel.set_inheritable(False)
    with channel.makefile("rb") as stream:
        for line in stream:
            job = json.loads(line)
            work = functools.partial(_work, job, channel.fileno())
            outcome = confinement.confine(work, job["timeout"], job["memory"], lifeline=channel.fileno())
            if outcome["end"] == "abandoned":
                return
            channel.sendall(json.dumps(outcome).encode() + b"\n")


def _work(job: dict[str, Any], channel: int) -> None:
    os.close(channel)
    os.environ["TMPDIR"] = job["temporary"]
    getattr(_job_module(job["job"]), job["action"])(job)
