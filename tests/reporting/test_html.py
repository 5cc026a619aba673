"""The report's file and data, without a browser."""

import base64
import json
import random
import re
import zlib

import pytest

from onnx_matrix.records.cell import Stage
from onnx_matrix.records.run import Run
from onnx_matrix.reporting.html import packing, render
from onnx_matrix.reporting.html.changes import describe_history
from reporting.report_builders import ERROR, ONE_EXPORT, ORT, PASS, Verdict, cells_of, failure, run_of, sample_run


def unpacked(texts: packing.Texts) -> list[str]:
    return [text for block in texts.blocks() for text in json.loads(zlib.decompress(base64.b64decode(block)))]


def one_cell(verdict: Verdict) -> Run:
    return run_of(cells_of("a", lambda key: verdict, ONE_EXPORT, [ORT]))


def test_the_file_refers_to_no_other_and_forbids_it() -> None:
    html = render([sample_run()])
    assert re.findall(r"""\b(?:src|href)=["'](?!#|data:).*|@import|url\(|^import """, html, re.MULTILINE) == []
    assert "default-src 'none'" in html


def test_the_same_run_gives_the_same_file() -> None:
    assert render([sample_run()]) == render([sample_run()])


def test_a_report_needs_a_run() -> None:
    with pytest.raises(ValueError, match="at least one run"):
        render([])


def test_logs_are_kept_whole_and_once_while_they_fit() -> None:
    logs, texts = [f"log {number}\n" * 100 for number in range(packing.BLOCK_TEXTS + 1)], packing.Texts()
    assert [texts.add_log(log) for log in logs * 2] == [*range(len(logs))] * 2
    assert unpacked(texts) == logs


def test_over_the_budget_logs_lose_their_middles_and_scripts_nothing(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(packing, "BUDGET", 40_000)
    noise, texts = random.Random(0).randbytes(50_000).hex(), packing.Texts()
    texts.add_log(f"Traceback {noise} the cause")
    texts.add_script(noise[-20_000:])
    log, script = unpacked(texts)
    assert re.fullmatch(r"Traceback \w+\n\[84,020 characters left out: .*\]\n\w+ the cause", log)
    assert script == noise[-20_000:]
    assert sum(map(len, texts.blocks())) <= 40_000


@pytest.mark.parametrize("gap", [one_cell(ERROR), run_of()], ids=["error", "absent"])
def test_a_gap_in_history_hides_no_change(gap: Run) -> None:
    history = describe_history([one_cell(PASS), gap, one_cell(failure(Stage.LOAD, "no")), one_cell(PASS)])
    assert [[group["kind"] for group in entry["groups"]] for entry in history] == [[], [], ["regression"], ["fix"]]


def test_history_follows_the_stage_and_not_the_message() -> None:
    verdicts = [failure(Stage.LOAD, "one wording"), failure(Stage.LOAD, "another"), failure(Stage.RUN, "another")]
    history = describe_history([one_cell(verdict) for verdict in verdicts])
    assert [[group["kind"] for group in entry["groups"]] for entry in history] == [[], [], ["changed"]]


def test_history_names_a_new_release() -> None:
    newer = run_of(cells_of("a", lambda key: PASS, ONE_EXPORT, [("onnxruntime", "1.33.0")]))
    _, entry = describe_history([one_cell(PASS), newer])
    assert (entry["releases"], entry["new"], entry["groups"]) == (["onnxruntime 1.33.0"], 1, [])
