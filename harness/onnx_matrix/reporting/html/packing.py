"""Compression for the page's data. Logs and scripts go in blocks, which the browser opens only when asked."""

import base64
import zlib
from collections.abc import Iterator

import msgspec

BLOCK_TEXTS = 256
BUDGET = 7_000_000
"""Characters for all the blocks, which leaves room for 100,000 cells in a file of 10 MB."""
_LENGTHS = (None, 16_000, 4_000, 1_500, 500, 150)


def pack(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


class Texts:
    """The long texts of a report, numbered. Add like ones together: the compressor looks back only 32 kB."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._scripts: set[str] = set()

    def add_log(self, text: str | None) -> int | None:
        return self._numbers.setdefault(text, len(self._numbers)) if text else None

    def add_script(self, text: str) -> int | None:
        """Like `add_log`, but never shortened, as blame counts its lines."""
        self._scripts.add(text)
        return self.add_log(text)

    def blocks(self) -> list[str]:
        """The packed blocks. Logs are whole if that fits `BUDGET`, and otherwise lose their middles."""
        texts = list(self._numbers)
        groups = [texts[start : start + BLOCK_TEXTS] for start in range(0, len(texts), BLOCK_TEXTS)]
        for length in _LENGTHS[:-1]:
            blocks, size = [], 0
            for block in self._packed(groups, length):
                blocks.append(block)
                size += len(block)
                if size > BUDGET:
                    break
            else:
                return blocks
        return list(self._packed(groups, _LENGTHS[-1]))

    def _packed(self, groups: list[list[str]], length: int | None) -> Iterator[str]:
        for group in groups:
            kept = [text if length is None or text in self._scripts else _shorten(text, length) for text in group]
            yield pack(msgspec.json.encode(kept))


def _shorten(log: str, length: int) -> str:
    if len(log) <= length:
        return log
    # A traceback ends with its cause, so most of what is kept is the end.
    head = length // 4
    gap = f"\n[{len(log) - length:,} characters left out: the run's results file has the whole log]\n"
    return log[:head] + gap + log[head - length :]
