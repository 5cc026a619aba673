"""The quick grid's verdicts against observed.csv, which was measured with plain scripts before onnx-matrix existed."""

import csv
from pathlib import Path

import pytest

import onnx_matrix

pytestmark = [pytest.mark.real, pytest.mark.slow]

ROWS = list(csv.DictReader(Path(__file__).with_name("observed.csv").read_text().splitlines()))
CASES = sorted({row["case"] for row in ROWS})


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    runs = [
        onnx_matrix.run(CASES, exporter=exporter, opset=opsets, out=tmp_path_factory.mktemp("run")).run
        for exporter, opsets in (("torchscript", "13,17"), ("dynamo", "18"))
    ]
    return {tuple(map(str, cell.key)): cell for run in runs for cell in run.cells}


def where(cell):
    return (
        "crash" if cell.symptom == "crash" else {"load": "runtime", "run": "runtime"}.get(cell.stage, cell.stage or "")
    )


@pytest.mark.parametrize("case", CASES)
def test_statuses_and_stages_agree(cells, case):
    expected = {tuple(row.values())[:6]: (row["status"], row["where"]) for row in ROWS if row["case"] == case}
    assert {key: (cell.status, where(cell)) for key, cell in cells.items() if cell.case == case} == expected


def test_a_crash_names_its_signal_and_stage(cells):
    cell = cells["gelu_feed_forward", "2.16.0", "dynamo", "18", "opencv", "5.1.0.95"]
    assert (cell.message, cell.stage, cell.fault) == ("killed by SIGSEGV at load", "load", "runtime")


@pytest.mark.parametrize(
    ("key", "op", "text"),
    [
        ("same_padding_conv 2.0.1 torchscript 13 tvm 0.27.0.post1", "aten::_convolution_mode", "self.conv("),
        ("matrix_inverse 2.16.0 dynamo 18 tvm 0.27.0.post1", "aten::linalg_inv_ex", "inv("),
        ("matrix_inverse 2.16.0 torchscript 17 tvm 0.27.0.post1", "aten::linalg_inv", "inv("),
        ("custom_relu_own_domain 2.16.0 torchscript 17 onnxruntime 1.32.0", "ai.onnx.contrib::MyReLU", "apply("),
        ("custom_relu_own_domain 2.16.0 torchscript 17 opencv 5.1.0.95", "ai.onnx.contrib::MyReLU", "apply("),
        ("custom_relu_own_domain 2.0.1 torchscript 17 tvm 0.27.0.post1", "ai.onnx.contrib::MyReLU", "apply("),
        ("same_padding_dilated 2.16.0 torchscript 17 onnxruntime 1.32.0", "Conv", "self.conv("),
    ],
)
def test_blame_is_the_users_line(cells, key, op, text):
    blame = cells[tuple(key.split())].blame
    assert blame.op == op
    assert text in (Path(__file__).parents[2] / blame.file).read_text().splitlines()[blame.line - 1]


def test_no_message_holds_a_path_of_this_machine(cells):
    texts = [text for cell in cells.values() for text in (cell.message or "", *cell.notes)]
    assert not [text for text in texts if str(Path.home()) + "/" in text or "/tmp/" in text or "\x1b" in text]
