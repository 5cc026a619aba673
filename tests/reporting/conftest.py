"""Real Chromium, for the report's tests."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Error, sync_playwright

from reporting.report_viewer import Viewer

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


# Not for longer than a module: Playwright keeps an event loop running, which other tests must not inherit.
@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    """The machine's Chromium, or else Playwright's own."""
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=path)
        except Error as error:
            problem = f"{path} doesn't start" if path else f"none of {', '.join(BROWSERS)} is on PATH"
            remedy = "Install Chromium, run `playwright install chromium`, or leave these out with -m 'not browser'."
            message = f"The report's tests need a browser, and {problem}. {remedy}\n{error.message.splitlines()[0]}"
            if not path and not os.environ.get("ONNX_MATRIX_NEEDS_BROWSER"):
                pytest.skip(message)
            raise pytest.fail.Exception(message, pytrace=False) from None
        yield browser
        browser.close()


@pytest.fixture
def viewer(chromium: Browser, tmp_path: Path) -> Iterator[Viewer]:
    """A tab with no network. The test fails if the page throws, breaks its policy or asks for anything."""
    context = chromium.new_context(offline=True, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(15_000)
    viewer = Viewer(context.new_page(), tmp_path / "index.html")
    yield viewer
    context.close()
    assert viewer.troubles == []
