"""Fixtures for tests in headless Chromium."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from .mirror import sync
from .needs import need
from .server import serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_chromium():
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="module")
def chromium():
    need(find_chromium(), "Chromium is not on the PATH; set CHROMIUM to its program")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, run):
    """`visit(path)` syncs, serves `home`, follows the login link and returns the page.

    The test fails if a page throws, breaks the CSP, opens a browser alert or asks another host for anything.
    """
    faults = []

    def open_page(path="", **context_options):
        sync()
        server = cleanup.enter_context(serving(run))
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
