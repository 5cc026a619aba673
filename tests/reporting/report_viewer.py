"""Opens a report from disk, as a reader does."""

from pathlib import Path

from playwright.sync_api import ConsoleMessage, Page, Request


class Viewer:
    """One tab, and whatever went wrong in it."""

    def __init__(self, page: Page, file: Path) -> None:
        self.page = page
        self.troubles: list[str] = []
        self._file = file
        page.on("pageerror", lambda error: self.troubles.append(f"threw {error}"))
        page.on("console", self._on_console)
        page.on("request", self._on_request)

    def open(self, html: str, address: str = "") -> Page:
        """Load a report afresh, at the part of its address after the #."""
        self._file.write_text(html, encoding="utf-8")
        self.page.goto("about:blank")
        self.page.goto(f"{self._file.as_uri()}#{address}")
        self.page.locator("#view:not([aria-busy])").wait_for(state="attached")
        return self.page

    def go(self, address: str) -> None:
        """Change the address, and wait until the page has followed."""
        self.page.evaluate(
            """address => new Promise((done) => {
                if (new URL(`#${address}`, location).hash === location.hash) return done();
                addEventListener("hashchange", () => done(), { once: true });
                location.hash = address;
            })""",
            address,
        )

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            self.troubles.append(f"logged {message.text}")

    def _on_request(self, request: Request) -> None:
        if not request.url.startswith((self._file.as_uri(), "data:", "blob:")):
            self.troubles.append(f"asked for {request.url}")
