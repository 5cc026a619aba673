"""What a run may use."""

import os

from msgspec import Struct

from onnx_matrix.environments.store import DEFAULT_BUDGET

DEFAULT_TIMEOUT = 300.0
MAX_JOBS = 1024


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Resources(Struct, frozen=True, kw_only=True):
    """None leaves the choice to the machine that does the work, or for `timeout` to the case."""

    jobs: int | None = None
    timeout: float | None = None
    memory: int | None = None
    disk_budget: int = DEFAULT_BUDGET
    cache: bool = True
    fresh: bool = False

    @property
    def parallel(self) -> int:
        return self.jobs or cores()

    @property
    def memory_limit(self) -> int:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return self.memory or int(0.8 * installed / min(self.parallel, 4))

    def time_limit(self, of_case: float | None) -> float:
        return self.timeout or of_case or DEFAULT_TIMEOUT
