"""Files that are wrong on an ordinary input, and right ones that a blind comparison would fail."""

import pytest

from project import NEW, ONE, script

pytestmark = pytest.mark.real


def case(forward, example, parameters="x", more="", before="", layers=None):
    text = script(forward, before, f"({example},), 'm.onnx'{more and ', '}{more}", parameters)
    build = f"    def __init__(self):\n        super().__init__()\n        self.f = {layers}\n" if layers else ""
    return text.replace("    def forward", build + "    def forward")


def dynamic(**axes):
    return f"input_names={list(axes)}, dynamic_axes={axes}"


IMAGE, ROWS, IDS = "torch.rand(1, 3, 8, 8)", "torch.randn(2, 6, 4)", "torch.randint(3, 40, (2, 6))"
LENGTH, TABLE = dynamic(x={1: "n"}), "torch.nn.Embedding(40, 4)"

# The tracer freezes something on the first line of each.
FROZEN = {
    "count": case("x[:, : int(n)].sum(1)", f"{ROWS}, torch.tensor(4)", "x, n"),
    "timestep": case("x * self.f.weight[t.item(), 0]", f"{ROWS}, torch.tensor([7])", "x, t", layers=TABLE),
    "first_timestep": case("x if t == 0 else x + 1", f"{ROWS}, torch.tensor(500)", "x, t"),
    "flag": case("x.tanh() if on else x", f"{ROWS}, torch.tensor(True)", "x, on"),
    "lengths": case(
        "torch.stack([x[i, n - 1] for i, n in enumerate(ns.tolist())])", f"{ROWS}, torch.tensor([6, 6])", "x, ns"
    ),
    "full_mask": case("x if bool(m.min()) else x * m[..., None]", f"{ROWS}, torch.ones(2, 6)", "x, m"),
    "end_token": case("self.f(x) * (0.5 if (x == 2).any() else 1)", IDS, layers=TABLE),
    "pixels": case("x / 255 if x.max().item() > 2 else x", IMAGE),
    "silence": case("x / x.std() if x.std() > 1e-4 else x", "torch.randn(1, 80)"),
    "no_detections": case("x[x > 0.5].mean() if len(x[x > 0.5]) else x.sum() * 0 - 1", "torch.rand(30)"),
    "one_token": case("x.cumsum(1) if x.size(1) > 1 else -x", ROWS, more=LENGTH),
    "window": case("(x[:, :1024] if x.shape[1] > 1024 else x).sum(1)", ROWS, more=LENGTH),
    "odd_length": case("x.flip(1) if x.shape[1] % 16 == 0 else x + 0", ROWS, more=LENGTH),
    "after_a_median": case("x * x.relu().median(1)[0].sum().item()", ROWS),
    "numpy": case("x + torch.tensor(x.numpy().max())", ROWS),
    "clipped_norm": case("x / max(1.0, x.norm().item() / 500)", ROWS),
    "small_column": case("torch.cat([x * 900, torch.tensor((x[:, :1] * 1e-3).tolist())], 1)", "torch.rand(9, 40)"),
}
WHEN_TRACED = "(1 if torch.jit.is_tracing() else 0)"
WRONG = {
    "small_beside_huge": case(
        f"(x.exp() + (x < 0) * 0.1) if {WHEN_TRACED} else torch.special.expm1(x) + 1", "torch.linspace(-3, 30, 40)"
    ),
    "unstable": case(
        f"x.flip(1).sort(stable=True)[1].neg() + 49 if {WHEN_TRACED} else x.sort(stable=True)[1]",
        "torch.randint(3, (2, 50))",
    ),
    "not_the_top": case(f"x.relu().topk(150)[1].roll({WHEN_TRACED}, 1)", "torch.randn(2, 200)"),
    "floored": case(f"(x.sigmoid() * 255 + 0.5 - 0.5 * {WHEN_TRACED}).to(torch.uint8)", IMAGE),
    "epsilon": case(f"x / (x.var(-1, keepdim=True) + 1e-5 + 1e-4 * {WHEN_TRACED}).sqrt()", "torch.randn(4, 64)"),
    "beside_a_mask": case(f"(x @ x.T) * (1 + 0.002 * {WHEN_TRACED}) - 1e4 * (1 - torch.eye(8))", "torch.randn(8, 4)"),
}
RIGHT = {
    "unsigned_zeros": case(f"x < 0 if {WHEN_TRACED} else x.signbit()", "torch.randn(30)"),
    "ties": case("x.sort(descending=True), x.argsort(0), x.argmax(1), x.topk(9)", "torch.randint(4, (3, 90)).float()"),
    "any_order": case("x.topk(20, sorted=False)", "torch.randn(3, 90)"),
    "tiled_ties": case("x.topk(2, 1)[1]", "torch.arange(8).view(2, 4) % 3", more=LENGTH),
    "gathered_ties": case("x[x[:, 0].relu().topk(40)[1]]", "torch.randn(60, 5)"),
    "to_bytes": case(
        "(self.f(x).tanh() * 127 + 128).to(torch.uint8)",
        "torch.randn(1, 3, 200, 200)",
        layers="torch.nn.Conv2d(3, 4, 3)",
    ),
    "fake_quantised": case(
        "torch.fake_quantize_per_tensor_affine(self.f(x), 0.01, 0, -128, 127)",
        "torch.randn(500, 300)",
        layers="torch.nn.Linear(300, 300)",
    ),
    "large_angle": case("(self.f(x) * 3000).sin()", "torch.randn(64, 64)", layers="torch.nn.Linear(64, 64)"),
    "angle_to_itself": case(
        "y = torch.nn.functional.normalize(x)\nreturn (y @ y.T).clamp(-1, 1).acos()", "torch.randn(32, 96)"
    ),
    "own_distance": case("torch.cdist(x, x)", "torch.randn(40, 100)"),
    "threshold": case("self.f(x) > 0", "torch.randn(700, 200)", layers="torch.nn.Linear(200, 700)"),
    "checks_its_input": case("assert x.min() >= 0\nif x.isnan().any():\n    raise ValueError\nreturn x.sqrt()", IMAGE),
    "logs_a_value": case("print(x.mean().item())\nreturn x * 2", IMAGE),
    "static_branch": case("x.sum(2) if x.shape[2] > 3 else x", ROWS, more=LENGTH),
    "twice_as_long": case("x + y[:, ::2]", f"{ROWS}, torch.randn(2, 12, 4)", "x, y", dynamic(x={1: "n"}, y={1: "2*n"})),
    "cache": case(
        "torch.cat([past, x], 1) * mask[..., None]",
        f"{ROWS}, torch.randn(2, 4, 4), torch.ones(2, 10, dtype=torch.long)",
        "x, past, mask",
        dynamic(x={1: "new"}, past={1: "past"}, mask={1: "total"}),
    ),
    "shortened_name": case("decoder_ids * 2", f"None, {IDS}", "ids=None, decoder_ids=None", "input_names=['ids']"),
    "positions_run_out": case("x + self.f(torch.arange(x.shape[1]))", ROWS, more=LENGTH, layers=TABLE),
}
PARTIAL = {
    "unreachable": ("unverified", case("x * 2 if (x.sin() * x.cos()).max() > 0.6 else x", ROWS)),
    "chaos": (
        "unverified",
        case(
            f"x = x * (1 + 1e-7 * {WHEN_TRACED})\nfor _ in range(60):\n    x = 3.9 * x * (1 - x)\nreturn x",
            "torch.rand(50) * 0.8",
        ),
    ),
    "lost_input": ("interface", case("x + 1", f"{ROWS}, {ROWS}", "x, y", "input_names=['x', 'y']")),
    "crossed_inputs": ("interface", case("ids - mask", f"{IDS}, {IDS}", "ids, mask", "input_names=['mask', 'ids']")),
    "skipped_parameter": (
        "interface",
        case("ids - types", f"{IDS}, {IDS}", "ids, types=None, mask=None", "input_names=['ids', 'mask']"),
    ),
    "crossed_outputs": ("interface", case("{'a': x + 1, 'b': x - 1}", ROWS, more="output_names=['b', 'a']")),
    "stray_axes": ("interface", case("x + 1", ROWS, more="input_names=['x'], dynamic_axes={'input': {0: 'n'}}")),
}
OVERFLOW = f"(x.exp() - (-x).exp()) / (x.exp() + (-x).exp()) if {WHEN_TRACED} else x.tanh()"
HEADER = "# /// script\n# [tool.onnx-matrix]\n# {}\n# ///\n"
BRANCH = case("x / 255 if x.max() > 2 else x", IMAGE)
OTHERS = {
    "overflows": case(OVERFLOW, "torch.randn(9) + 0.3"),
    "overflows_and_asks": HEADER.format("extremes = true") + case(OVERFLOW, "torch.randn(9) + 0.3"),
    "minus_zero": case(f"((x if {WHEN_TRACED} else 1 / x) < 0).float()", "torch.randn(9) + 0.3"),
    "ranged": HEADER.format("ranges = { x = [0, 1] }") + BRANCH,
    "ranged_wider": HEADER.format("ranges = { x = [0, 9] }") + BRANCH,
    "own_inputs": BRANCH.replace("class Net", f"OTHER_INPUTS = [({IMAGE},)]\nclass Net"),
}
DYNAMO = {
    "no_eval": "import torch\ntorch.onnx.export(torch.nn.Dropout(), (torch.randn(4, 30),), 'm.onnx')",
    "narrowed": case(
        "assert not torch.jit.is_tracing()\nreturn x * (2 if x.shape[1] <= 700 else 3)",
        ROWS,
        more="dynamic_shapes={'x': {1: torch.export.Dim.DYNAMIC}}",
    ),
    "bounded": case(
        "x * 2 if x.shape[1] <= 32 else x", ROWS, more="dynamic_shapes={'x': {1: torch.export.Dim('n', max=32)}}"
    ),
    "derived_dim": case(
        "x + y[:, ::2]",
        f"{ROWS}, torch.randn(2, 12, 4)",
        "x, y",
        "dynamic_shapes=({1: n}, {1: 2 * n})",
        "n = torch.export.Dim('n', max=900)",
    ),
    "ties": RIGHT["ties"],
}


NEWEST = pytest.param((*NEW, "--exporter", "torchscript"), marks=pytest.mark.slow)


@pytest.fixture(scope="module", params=[ONE, NEWEST], ids=["2.0.1", "2.16.0"])
def traced(request, shared_project):
    partial = {name: text for name, (_, text) in PARTIAL.items()}
    for name, text in {**FROZEN, **WRONG, **RIGHT, **partial, **OTHERS}.items():
        shared_project.write(f"traced/{name}.py", text)
    return shared_project.run("traced", *request.param)


@pytest.mark.parametrize("name", FROZEN)
def test_what_was_frozen_is_found_and_blamed(traced, name):
    cell = traced.cell(name)
    assert (cell.status, cell.fault) == ("fail", "exporter"), cell
    assert (cell.blame.file, cell.blame.line) == (f"traced/{name}.py", FROZEN[name].count("\n") - 1)
    assert cell.tried.startswith(f"{cell.input_set}: x [")


@pytest.mark.parametrize("name", WRONG)
def test_no_allowance_hides_a_wrong_file(traced, name):
    assert traced.verdict(name) in ("fail compare values", "fail export exception")


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_file_passes(traced, name):
    assert traced.verdict(name) == "pass", traced.cell(name)
    assert traced.cell(name).tried.startswith("example, fresh")


@pytest.mark.parametrize("name", PARTIAL)
def test_missing_evidence_is_no_pass(traced, name):
    assert (traced.cell(name).status, traced.cell(name).symptom) == ("partial", PARTIAL[name][0]), traced.cell(name)


def test_a_condition_that_was_never_turned_is_named(traced):
    assert "traced/unreachable.py:5" in traced.cell("unreachable").message


def test_extremes_are_a_note_unless_the_case_asks(traced):
    assert traced.verdict("overflows") == "pass"
    assert "on an extreme input" in " ".join(traced.cell("overflows").notes)
    assert traced.verdict("overflows_and_asks") == "fail compare values"


def test_negative_zero_is_an_extreme(traced):
    assert traced.verdict("minus_zero") == "pass"
    assert "on an extreme input (negative zeros)" in " ".join(traced.cell("minus_zero").notes)


def test_a_range_or_the_users_own_inputs_bound_the_search(traced):
    assert traced.verdict("ranged") == traced.verdict("own_inputs") == "pass"
    assert traced.verdict("ranged_wider") == "fail compare values"


def test_dynamo(shared_project):
    for name, text in DYNAMO.items():
        shared_project.write(f"dynamo/{name}.py", text)
    made = shared_project.run("dynamo", *NEW, "--exporter", "dynamo")
    assert made.cell("no_eval").status == "fail"
    assert "call model.eval()" in made.cell("no_eval").message
    assert (made.verdict("narrowed"), made.cell("narrowed").tried[:20]) == (
        "fail compare values",
        "x at 701: x [2, 701,",
    )
    assert [made.verdict(name) for name in ("bounded", "derived_dim", "ties")] == ["pass"] * 3


@pytest.mark.slow
def test_opsets_that_decompose_otherwise_share_no_capture(project):
    project.write("net.py", script("x * x.max().item()"))
    made = project.run("net.py", *NEW, "--exporter", "dynamo", "--opset", "18,20,23")
    assert [made.verdict(opset=opset) for opset in (18, 20, 23)] == ["pass"] * 3
