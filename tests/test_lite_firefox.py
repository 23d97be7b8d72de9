"""The site in Debian's own Firefox.

Playwright usually needs its patched build. The moz-firefox channel drives a stock one, through
the WebDriver BiDi standard.
"""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import os
import shutil

import pytest
from chromium import expect, page, sync_playwright  # noqa: F401
from lite import NO_SPINNERS, assert_ran_as_saved, download, open_lesson, run_all, site  # noqa: F401
from support import ROOT

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not (FIREFOX or os.environ.get("REQUIRE_BROWSER")), reason="needs Firefox"),
]


@pytest.fixture(scope="module")
def browser():
    assert FIREFOX, "REQUIRE_BROWSER is set, but firefox-esr is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)


@pytest.mark.parametrize("name", ["00_start_here", "03_tools", "06_build_an_assistant"])
def test_a_lesson_shows_what_it_shows_when_installed(page, site, name, tmp_path):
    page.add_init_script(NO_SPINNERS)
    open_lesson(page, site.url, name)
    run_all(page)
    assert_ran_as_saved(ROOT / f"notebooks/{name}.ipynb", download(page, tmp_path, "Ada"))
    if name.startswith("06"):
        chat = page.locator(".jp-CodeCell", has_text="ChatWindow(").first
        chat.get_by_role("button", name="Do you sell gin?").click()
        expect(chat).to_contain_text("Tokens so far")


def test_a_slide_show_steps_from_its_first_slide_to_its_last(page, site):
    page.goto(f"{site.url}/notebooks/03_tools.slides.html")
    counter, slide = page.locator("output"), page.locator("main > section.current")
    expect(counter).to_contain_text("1 / ")
    count = int(counter.text_content().split("/")[1])
    assert count > page.locator("main > section").count() > 5  # long sections flow onto more slides
    for number in range(2, count + 1):
        page.keyboard.press("ArrowRight")
        expect(counter).to_have_text(f"{number} / {count}")
        assert slide.evaluate("slide => slide.scrollHeight <= slide.clientHeight + 1"), number
    expect(slide).to_contain_text("Key points")
