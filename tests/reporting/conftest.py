"""Real browsers, and real results, for the report's tests."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Error, sync_playwright

from onnx_matrix.reporting.html.reading import read_report
from onnx_matrix.reporting.site import Site
from project import ROOT
from reporting.report_viewer import Viewer

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}


@pytest.fixture(scope="session")
def site() -> Site:
    """The published results: the corpus on the full grid, and the sweep."""
    return read_report(ROOT / "reports" / "index.html")


# Not for longer than a module: Playwright keeps an event loop running, which other tests must not inherit.
@pytest.fixture(scope="module")
def browser(request: pytest.FixtureRequest) -> Iterator[Browser]:
    """The machine's own, or else Playwright's. It is Chromium unless the test is parametrised."""
    name = getattr(request, "param", "chromium")
    path = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    # A Firefox without Playwright's patches is driven over WebDriver BiDi.
    channel = "moz-firefox" if path and name == "firefox" else None
    with sync_playwright() as playwright:
        try:
            browser = playwright[name].launch(executable_path=path, channel=channel)
            browser.new_context().close()
        except Error as error:
            problem = f"Playwright can't drive {path}" if path else f"none of {', '.join(PROGRAMS[name])} is on PATH"
            remedy = (
                "`.ci/run` installs both browsers and a Playwright that suits them; -m 'not browser' leaves these out."
            )
            message = f"The report's tests need {name}, and {problem}. {remedy}\n{error.message.splitlines()[0]}"
            if (not path or channel) and not os.environ.get("ONNX_MATRIX_NEEDS_BROWSER"):
                pytest.skip(message)
            raise pytest.fail.Exception(message, pytrace=False) from None
        yield browser
        browser.close()


@pytest.fixture
def viewer(browser: Browser, tmp_path: Path) -> Iterator[Viewer]:
    """A tab with no network. The test fails if the page throws, breaks its policy or asks for anything."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(30_000)
    viewer = Viewer(context.new_page(), tmp_path / "index.html")
    yield viewer
    context.close()
    assert viewer.troubles == []
