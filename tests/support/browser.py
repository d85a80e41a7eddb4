"""Fixtures for tests in headless Chromium."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from .mirror import sync
from .needs import need
from .server import serving, serving_here

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Even when headless, Chromium emulates a graphics card and builds each window's toolbar, which doubles its work.
_TOOLBAR = ["InitialWebUI", "PreloadTopChromeWebUI", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup", "WebUIReloadButton"]
# The option replaces Playwright's own. Of its list, these would go online or keep a click from the page.
_ONLINE = ["AimEnabled", "HttpsUpgrades", "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"]
_UNWANTED = [*_TOOLBAR, *_ONLINE, "MediaRouter", "PaintHolding", "SpareRendererForSitePerProcess"]
LEAN = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={','.join(_UNWANTED)}"]


def find_chromium():
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="session")
def chromium():
    """Playwright's event loop stays in this thread from here on, so `asyncio.run` needs another."""
    need(find_chromium(), "Chromium is not on the PATH; set CHROMIUM to its program")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET + LEAN)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, home, run):
    """`visit(path)` syncs, serves `home`, follows the login link and returns the page.

    With `apart`, the server is the `serve` command in a process of its own.
    The test fails if a page throws, breaks the CSP, opens a browser alert or asks another host for anything.
    """
    faults = []

    def open_page(path="", apart=False, **context_options):
        sync()
        server = cleanup.enter_context(serving(run) if apart else serving_here(home))
        options = {"base_url": server.origin, "permissions": ["clipboard-read", "clipboard-write"]} | context_options
        page = cleanup.enter_context(chromium.new_context(**options)).new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(f"alert: {dialog.message}"), dialog.dismiss()))
        page.on("console", lambda entry: "Content Security Policy" in entry.text and faults.append(entry.text))
        page.on(
            "request", lambda request: request.url.startswith((server.origin, "data:")) or faults.append(request.url)
        )
        page.goto(server.login_link)
        if path:
            page.goto(path)
        return page

    with ExitStack() as cleanup:
        yield open_page
    assert not faults
