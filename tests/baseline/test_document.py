import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import HOSTILE, SEEDED, cell, cell_at, cell_lists, full_grid, hostile_runs, run_of
from onnx_matrix.baseline.document import to_toml
from onnx_matrix.baseline.expand import expand
from onnx_matrix.baseline.expected import Baseline, from_run
from onnx_matrix.records.cell import version_order


def round_trip(baseline):
    return expand(tomllib.loads(to_toml(baseline)))


@SEEDED
@given(cell_lists())
def test_a_baseline_expands_to_exactly_the_cells_that_it_came_from(cells):
    baseline = from_run(run_of(*cells))
    assert round_trip(baseline) == baseline


@SEEDED
@given(cell_lists())
def test_the_text_does_not_depend_on_the_order_of_the_cells(cells):
    baseline = from_run(run_of(*cells))
    assert to_toml(Baseline(dict(reversed(baseline.cells.items())), baseline.paths)) == to_toml(baseline)


@SEEDED
@given(st.text(max_size=12))
def test_a_case_can_have_any_name(name):
    baseline = from_run(run_of(cell(name, "fail load crash")))
    assert round_trip(baseline) == baseline


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_comes_back_and_nothing_invisible_is_written(text):
    baseline = from_run(hostile_runs(text)[0])
    assert round_trip(baseline) == baseline
    assert to_toml(baseline).replace("\n", "").isprintable()


def test_an_empty_baseline_comes_back():
    assert round_trip(Baseline({})) == Baseline({})


@pytest.mark.parametrize(
    ("fails", "conditions"),
    [
        (lambda key: True, {}),
        (lambda key: version_order(key.torch) <= version_order("2.0.1"), {"torch": "<=2.0.1"}),
        (lambda key: key.torch in ("1.11.0", "1.13.1", "2.0.1"), {"torch": "1.11.0..2.0.1"}),
        (lambda key: key.torch in ("1.11.0", "2.16.0"), {"torch": ["1.11.0", "2.16.0"]}),
        (lambda key: key.exporter == "dynamo", {"exporter": "dynamo"}),
        (lambda key: key.opset >= 17 and key.runtime == "opencv", {"opset": ">=17", "runtime": "opencv"}),
        (lambda key: key.runtime_version == "4.14.0.94", {"runtime": "opencv==4.14.0.94"}),
    ],
)
def test_a_regular_failure_over_the_full_grid_is_one_rule(fails, conditions):
    cells = (cell_at(key, "fail load crash" if fails(key) else "pass") for key in full_grid("conv"))
    tables = tomllib.loads(to_toml(from_run(run_of(*cells))))
    assert tables["cases"]["conv"]["rules"] == [{"expect": "fail load crash", **conditions}]


def test_cases_are_sorted_and_share_their_grid():
    tables = tomllib.loads(to_toml(from_run(run_of(*map(cell_at, full_grid("b") + full_grid("a"))))))
    (grid,) = tables["grids"]
    assert list(tables["cases"].items()) == [(name, {"path": f"cases/{name}.py", "grid": grid}) for name in "ab"]
