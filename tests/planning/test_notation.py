"""Lists, ranges and sizes as users type them."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onnx_matrix import UsageError
from onnx_matrix.planning import notation

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=50)
UNITS = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "g": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def size(text):
    return notation.size(text, "--memory")


@SEEDED
@given(
    st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99)).map(sorted), min_size=1), st.sampled_from(["-", ".."])
)
def test_opset_ranges_give_their_sorted_union(ranges, dash):
    text = ", ".join(f"{low}{dash}{high}" if low < high else str(low) for low, high in ranges)
    assert notation.opsets(text) == tuple(sorted({n for low, high in ranges for n in range(low, high + 1)}))


@SEEDED
@given(st.integers(1, 10**5), st.sampled_from(sorted(UNITS)), st.sampled_from(["", " "]))
def test_a_size_is_its_number_times_its_unit(number, unit, space):
    assert size(f"{number}{space}{unit}") == size(f"{number}{unit}".upper()) == number * UNITS[unit]


@SEEDED
@given(st.text("0123456789.,-/=+ eGB²٣", max_size=12) | st.text(max_size=8))
def test_any_text_is_read_within_bounds_or_is_a_usage_error(text):
    checks = (
        lambda: all(1 <= opset <= notation.MAX_OPSET for opset in notation.opsets(text)),
        lambda: size(text) > 0,
        lambda: 1 <= notation.shard(text)[0] <= notation.shard(text)[1],
        lambda: all(notation.span(text)),
        lambda: all(notation.torch_releases(text)),
        lambda: all(name == "opencv" for name, _ in notation.runtimes(f"opencv=={text}")[:1]),
    )
    for check in checks:
        with suppress(UsageError):
            assert check()


def test_what_is_read():
    assert notation.opsets([13, "17-18,13"]) == (13, 17, 18)
    assert notation.exporters("Dynamo, torchscript,") == ("torchscript", "dynamo")
    assert notation.torch_releases(["2.1,latest", "2.1"]) == ("2.1", "latest")
    assert notation.runtimes("ONNXRuntime, opencv == 4.14") == (("onnxruntime", None), ("opencv", "4.14"))
    assert (size("1.5GB"), size(7)) == (1_500_000_000, 7)
    assert (notation.shard("2/4"), notation.span("2.0.1..2.5")) == ((2, 4), ("2.0.1", "2.5"))


@pytest.mark.parametrize(
    ("read", "text", "said"),
    [
        (notation.opsets, "1-999999999", "limit of 1 to 99"),
        (notation.opsets, "0", "limit"),
        (notation.opsets, "20-17", "write 17-20"),
        (notation.opsets, "9" * 5000, "not an opset"),
        (notation.opsets, " , ", "empty"),
        (notation.exporters, "dinamo", "did you mean 'dynamo'"),
        (notation.torch_releases, [2.10], "put it in quotes"),
        (notation.torch_releases, "1.1", "oldest release that can be run is 1.2.0"),
        (notation.torch_releases, "9" * 5000, "names no torch version"),
        (notation.runtimes, "opencv>=4", "NAME==VERSION"),
        (notation.runtimes, "opencv==", "names no opencv version"),
        (notation.runtimes, "torch", "unknown runtime"),
        (size, "4", "a unit"),
        (size, "0GB", "positive"),
        (size, "1,5GB", "not a size"),
        (notation.shard, "0/4", "from 1 to N"),
        (notation.shard, "5/4", "from 1 to N"),
        (notation.span, "2.0-2.5", "LOW..HIGH"),
        (notation.check_backend, "cuda", "cu128"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:30],
)
def test_what_is_refused_says_why(read, text, said):
    with pytest.raises(UsageError, match=said):
        read(text)
