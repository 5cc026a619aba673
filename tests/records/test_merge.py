import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from builders import ERROR, ORT, SEEDED, TVM, cell, cell_lists, environments, run_of
from onnx_matrix.records.errors import UsageError
from onnx_matrix.records.merge import merge
from onnx_matrix.records.results import read_run, write_run
from onnx_matrix.records.run import CaseInfo

LATER = "2026-02-01T00:00:00Z"


@SEEDED
@given(cell_lists(), st.integers(1, 4), st.randoms(use_true_random=True))
def test_shards_merge_to_the_whole_run_in_any_order_and_grouping(cells, count, chance):
    whole = run_of(*cells)
    owner = {export: chance.randrange(count) for export in whole.exports}
    shards = [
        run_of(
            *(each for each in cells if owner[each.key.export] == number),
            selections=(replace(whole.selections[0], exports=tuple(key for key in owner if owner[key] == number)),),
        )
        for number in range(count)
    ]
    merged = merge(shards)
    assert (merged.cells, merged.cases, merged.exports) == (whole.cells, whole.cases, whole.exports)
    assert merged.selections == (replace(whole.selections[0], exports=tuple(whole.exports)),)
    chance.shuffle(shards)
    assert merge([merge(shards[:1]), merge(shards[1:] or shards), merged]) == merged


@SEEDED
@given(cell_lists(), cell_lists())
def test_runs_are_refused_if_and_only_if_a_cell_conflicts(first, second):
    known = {each.key: each for each in first}
    if any(known.get(each.key, each) != each for each in second):
        with pytest.raises(UsageError, match="conflict"):
            merge([run_of(*first), run_of(*second)])
    agreeing = [each for each in second if known.get(each.key, each) == each]
    assert merge([run_of(*first), run_of(*agreeing)]).cells == run_of(*{*first, *agreeing}).cells


@pytest.mark.parametrize("verdict", ["pass", "fail run crash", "fail load exception", ERROR])
def test_a_conflict_is_named_with_both_verdicts(verdict):
    with pytest.raises(UsageError) as caught:
        merge([run_of(cell("a", "fail load crash"), cell("b")), run_of(cell("a", verdict), cell("b"))])
    assert f"(a torch 2.16.0 dynamo opset 18 onnxruntime 1.32.0 is `fail load crash` and `{verdict}`)" in str(
        caught.value
    )


def test_many_conflicts_are_counted():
    with pytest.raises(UsageError, match="and 2 more"):
        merge([run_of(*(cell(name, verdict) for name in "abcde")) for verdict in ("pass", "fail load crash")])


def test_of_two_cells_that_agree_the_later_is_kept():
    later = run_of(cell(verdict="fail load crash", message="later"), started=LATER)
    earlier = run_of(cell(verdict="fail load crash", message="earlier"))
    merged = merge([later, earlier])
    assert (merged.cells, merged.started) == (later.cells, earlier.started)


def test_one_interrupted_run_makes_the_merged_run_partial():
    assert not merge([run_of(cell("a")), run_of(cell("b"), complete=False)]).complete


def test_selections_stay_apart_so_that_nothing_between_them_counts_as_asked_for():
    merged = merge([run_of(cell("a")), run_of(cell("b", runtime=TVM))])
    assert [each.covers(cell("a").key) for each in merged.selections] == [True, False]
    assert not any(each.covers(cell("a", runtime=TVM).key) for each in merged.selections)


def test_environments_logs_and_what_was_left_out_are_joined():
    merged = merge(
        [
            run_of(cell(), environments=environments(ORT), logs={"1": "one"}, left_out=("x", "y")),
            run_of(cell(runtime=TVM), environments=environments(TVM), logs={"2": "two"}, left_out=("y",)),
        ]
    )
    assert merged.environments == environments(ORT, TVM)
    assert (merged.logs, merged.left_out) == ({"1": "one", "2": "two"}, ("x", "y"))


def case_run(**fields):
    return run_of(cell(), cases={"conv": CaseInfo(**{"name": "conv", "path": "conv.py", "text": "a\nb\n", **fields})})


@pytest.mark.parametrize("fields", [{"text": "other\n"}, {"arguments": ("--", "-x")}, {"arguments": ("--export", "2")}])
def test_two_different_cases_of_one_name_are_refused(fields):
    with pytest.raises(UsageError, match="two different cases named 'conv'"):
        merge([case_run(), case_run(**fields)])


@pytest.mark.parametrize("fields", [{"path": "x/conv.py"}, {"text": "a\r\nb\r\n"}, {"arguments": ("--python", "x")}])
def test_one_script_is_one_case_wherever_it_ran(fields):
    assert list(merge([case_run(), case_run(**fields)]).cases) == ["conv"]


def test_nothing_to_merge_is_a_usage_error():
    with pytest.raises(UsageError, match="at least one run"):
        merge([])


def test_names_in_a_merged_run_never_become_paths(tmp_path):
    names = ["../escaped", str(tmp_path / "absolute")]
    merged = merge([run_of(cell(name, log=name), logs={name: "text"}) for name in names])
    write_run(merged, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out", "results.jsonl"]
    assert read_run(tmp_path / "out") == merged
