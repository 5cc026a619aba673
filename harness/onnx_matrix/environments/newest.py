"""What `latest` and `pre` mean. The index's answer is kept, so that a repeated or offline run needs no other."""

import time
from contextlib import suppress
from datetime import date

from packaging.version import Version

from onnx_matrix.environments import versions
from onnx_matrix.environments.store import Store
from onnx_matrix.records.errors import SetupError
from onnx_matrix.records.files import write_atomically

_TRUSTED_SECONDS = 600


def release(library: str, text: str, backend: str | None, store: Store) -> tuple[str, str]:
    """The version, and the day on which the index gave it."""
    path = store.root / "locks" / f"{library}-{text}-{backend or 'default'}.txt"
    kept = None
    with suppress(OSError, ValueError):
        version, day = path.read_text().split()
        kept = str(Version(version)), str(date.fromisoformat(day))
        if 0 <= time.time() - path.stat().st_mtime < _TRUSTED_SECONDS:
            return kept
    try:
        answer = versions.resolve(library, text, backend), time.strftime("%Y-%m-%d", time.gmtime())
    except SetupError:
        if kept is None:
            raise
        return kept
    write_atomically(path, " ".join(answer))
    return answer
