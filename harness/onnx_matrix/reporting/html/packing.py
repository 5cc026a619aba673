"""Compression for the page's data. Logs go in blocks, which the browser opens only when asked."""

import base64
import zlib
from collections.abc import Iterator, Sequence

import msgspec

BLOCK_TEXTS = 256
BUDGET = 7_000_000
"""Characters for all the blocks, which leaves room for 100,000 cells in a file of 10 MB."""
_LENGTHS = (None, 16_000, 4_000, 1_500, 500, 150)


def pack(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


def log_blocks(logs: Sequence[str]) -> list[str]:
    """The packed blocks. Logs are whole if that fits `BUDGET`, and otherwise lose their middles."""
    for length in _LENGTHS[:-1]:
        blocks, size = [], 0
        for block in _packed(logs, length):
            blocks.append(block)
            size += len(block)
            if size > BUDGET:
                break
        else:
            return blocks
    return list(_packed(logs, _LENGTHS[-1]))


def _packed(logs: Sequence[str], length: int | None) -> Iterator[str]:
    for start in range(0, len(logs), BLOCK_TEXTS):
        yield pack(msgspec.json.encode([_shorten(log, length) for log in logs[start : start + BLOCK_TEXTS]]))


def _shorten(log: str, length: int | None) -> str:
    if length is None or len(log) <= length:
        return log
    # A traceback ends with its cause, so most of what is kept is the end.
    head = length // 4
    gap = f"\n[{len(log) - length:,} characters left out: the run's results file has the whole log]\n"
    return log[:head] + gap + log[head - length :]
