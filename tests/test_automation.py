"""tox.ini, the workflows and the nightly job's logic."""

import json
import os
import re
import subprocess
import sys

import pytest

import onnx_matrix
from builders import cell, run_of
from onnx_matrix.planning import grids
from onnx_matrix.records.results import write_run
from project import ROOT

NIGHTLY = ROOT / ".ci" / "nightly.py"


def test_tox_and_the_nightly_job_have_the_full_grids_releases():
    text = (ROOT / "tox.ini").read_text()
    releases = dict(re.findall(r"torch([\d.]+): RELEASE = (\S+)", text))
    assert tuple(releases.values()) == grids.named("full").torch
    assert all(release.startswith(f"{minor}.") for minor, release in releases.items())
    assert set(re.findall(r"torch\{(.*?)\}", text)) == {", ".join(releases)}
    environments = ", ".join(f"torch{minor}" for minor in releases)
    assert f"env: [{environments}, latest, pre]" in (ROOT / ".github/workflows/nightly.yml").read_text()


def test_no_workflow_puts_an_expression_in_a_shell_line():
    lines = [
        line for path in ROOT.glob(".github/workflows/*") for line in path.read_text().splitlines() if "run:" in line
    ]
    assert lines
    assert not [line for line in lines if "${{" in line or line.endswith(("|", ">"))]


@pytest.fixture
def night(project):
    """Leaves the runs of one night, publishes them, and gives the exit code, the problems and the summary."""

    def night(old="pass", newest="pass", lost=()):
        runs = {
            "parts/torch2.0": run_of(cell(verdict=old, torch="2.0.1")),
            "parts/torch2.16": run_of(cell()),
            "newest/latest": run_of(cell()),
            "newest/pre": run_of(cell(verdict=newest, torch="2.17.0rc1")),
        }
        for name in runs.keys() - set(lost):
            write_run(runs[name], project.folder / "reports/runs" / name)
        summary = project.folder / "summary.md"
        ended = subprocess.run(
            [sys.executable, NIGHTLY, "publish"], env=os.environ | {"GITHUB_STEP_SUMMARY": str(summary)}
        )
        return ended.returncode, (project.folder / "reports/runs/site/problems.md").read_text(), summary.read_text()

    onnx_matrix.accept(run_of(cell(torch="2.0.1"), cell()), "reports/baseline.toml")
    return night


def test_a_quiet_night(project, night):
    code, problems, summary = night()
    assert (code, problems, summary.count("The gate passes")) == (0, "", 3)
    assert {path.name for path in project.folder.glob("reports/runs/site/*.html")} == {
        "index.html",
        "latest.html",
        "pre.html",
    }
    assert len(list(project.folder.glob("reports/runs/history/*/results.jsonl"))) == 1


@pytest.mark.parametrize(
    ("trouble", "told"),
    [
        ({"old": "fail compare values"}, "regression"),
        ({"newest": "fail export exception"}, "2.17.0rc1"),
        ({"lost": ["parts/torch2.0"]}, "missing"),
        ({"lost": ["newest/pre"]}, "no usable results"),
    ],
)
def test_trouble_fails_the_gate_and_is_still_published(project, night, trouble, told):
    code, problems, _ = night(**trouble)
    assert (code, told in problems) == (1, True)
    assert (project.folder / "reports/runs/site/index.html").exists()


@pytest.mark.parametrize(
    ("problems", "is_open", "action"),
    [("$(x) broke", False, "create"), ("$(x) broke", True, "edit"), ("", True, "close"), ("", False, None)],
)
def test_one_issue_is_kept_up_to_date(project, problems, is_open, action):
    """GitHub can't be provoked, so `gh` is a fake."""
    title = re.search(r'TITLE = "(.*)"', NIGHTLY.read_text())[1]
    listed = json.dumps([{"number": 3, "title": "Another"}, *[{"number": 7, "title": title}] * is_open])
    project.write(
        "bin/gh", f"#!/bin/sh\nif [ $2 = list ]; then echo '{listed}'; else echo $2 $3 $(cat) >> calls; fi\n"
    ).chmod(0o755)
    project.write("reports/runs/site/problems.md", problems)
    calls = project.write("calls", "")
    subprocess.run([sys.executable, NIGHTLY, "issue"], env={"PATH": f"{project.folder}/bin:/usr/bin:/bin"}, check=True)
    expected = {"create": "create --title $(x) broke", "edit": "edit 7 $(x) broke", "close": "close 7", None: ""}
    assert calls.read_text().strip() == expected[action]
