"""Fixtures for tests in a browser. Importing this skips a test file where there is none.

from support.chromium import browser, expect, page  # noqa: F401
"""

import os
import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if not os.environ.get("REQUIRE_BROWSER"):
    for package in ("playwright", "axe_playwright_python"):
        pytest.importorskip(package, reason="install requirements-dev.txt for the browser tests")
    if not CHROMIUM:
        pytest.skip("the browser tests need chromium on PATH", allow_module_level=True)

from axe_playwright_python.sync_playwright import Axe  # noqa: E402, F401
from playwright.sync_api import TimeoutError as TimedOut  # noqa: E402, F401
from playwright.sync_api import expect, sync_playwright  # noqa: E402

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "REQUIRE_BROWSER is set, but chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()
