"""The project's own results, which ship in the wheel: the published site less its logs."""

import gzip
from collections.abc import Collection
from pathlib import Path

import msgspec

from onnx_matrix.records.files import write_atomically
from onnx_matrix.reporting.columns import from_columns, to_columns
from onnx_matrix.reporting.site import Site

FILE = Path(__file__).with_name("published.json.gz")


def read_published(only: Collection[str] | None = None) -> Site:
    return from_columns(msgspec.json.decode(gzip.decompress(FILE.read_bytes())), only=only)


def write_published(site: Site, path: Path = FILE) -> None:
    write_atomically(path, gzip.compress(msgspec.json.encode(to_columns(site, logs={})), mtime=0))
