"""What an environment is asked to hold, and what it turned out to hold."""

from msgspec import Struct

from onnx_matrix.environments.catalogue import TORCH, catalogue
from onnx_matrix.records.run import Environment

_CPU_TORCH_GIGABYTES = 0.9


class Spec(Struct, frozen=True, kw_only=True):
    """One release of torch or of a runtime, and what goes with it."""

    library: str
    version: str
    extras: tuple[str, ...] = ()
    date: str | None = None
    """Take companions as they were on this day."""
    backend: str | None = None
    python: str | None = None
    """An existing interpreter, to use as it is."""

    @property
    def release(self) -> str:
        """Environments of one release share their files, and are evicted together."""
        return "-".join(filter(None, (self.library, self.version, self.backend)))

    @property
    def gigabytes(self) -> float:
        if self.library == TORCH and self.backend == "cpu":
            return _CPU_TORCH_GIGABYTES
        return catalogue().libraries[self.library].era(self.version).gigabytes

    def __str__(self) -> str:
        return f"{self.library} {self.version}" + (f" with {', '.join(self.extras)}" if self.extras else "")


class Resolved(Struct, frozen=True, kw_only=True):
    """A spec's lock. It outlives the environment, so that cached results are found without building anything."""

    record: Environment
    requirements: tuple[str, ...] = ()
