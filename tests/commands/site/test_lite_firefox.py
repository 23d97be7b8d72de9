"""The site in Debian's own Firefox."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import os
import shutil

import nbformat
import pytest
from support.course import ROOT
from support.firefox import ENTER, RIGHT, running_firefox, until
from support.lite import assert_ran_as_saved, site  # noqa: F401

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not (FIREFOX or os.environ.get("REQUIRE_BROWSER")), reason="needs Firefox"),
]
BUSY = "[...document.querySelectorAll('.jp-InputPrompt')].some((p) => p.textContent == '[*]:')"


@pytest.fixture
def tab(tmp_path):
    assert FIREFOX, "REQUIRE_BROWSER is set, but firefox-esr is not on PATH"
    with running_firefox(FIREFOX, tmp_path) as tab:
        yield tab


@pytest.mark.parametrize("name", ["00_start_here", "03_tools", "06_build_an_assistant"])
def test_a_lesson_shows_what_it_shows_when_installed(tab, site, name, tmp_path):
    tab.visit(f"{site.url}/lite/lab/index.html?path=notebooks/{name}.ipynb")
    tab.find(".jp-StatusBar-TextItem", "Python (Pyodide) |")
    tab.click(".lm-MenuBar-item", "Run")
    tab.click(".lm-Menu-item[data-command='runmenu:run-all']")
    until(lambda: tab.value(BUSY), "the cells to start")
    until(lambda: not tab.value(BUSY), "the cells to end")

    tab.click("[data-jp-item-name=download]")
    tab.click(".jp-Dialog input")
    tab.type(f"Ada{ENTER}")
    file = tmp_path / f"Ada_{name}.ipynb"
    until(lambda: file.exists() and file.read_bytes().endswith(b"\n}"), file.name)
    assert_ran_as_saved(ROOT / f"notebooks/{name}.ipynb", nbformat.read(file, as_version=4))
    if name.startswith("06"):
        tab.click(".jupyter-button", "Do you sell gin?")
        tab.find(".jupyter-widgets", "Tokens so far")


def test_a_slide_show_steps_from_its_first_slide_to_its_last(tab, site):
    tab.visit(f"{site.url}/notebooks/03_tools.slides.html")
    tab.find("footer output", "1 / ")
    count = int(tab.value("document.querySelector('footer output').value").split("/")[1])
    sections = tab.value("document.querySelectorAll('main > section').length")
    assert count > sections > 5  # a long section flows onto more slides
    slide = "document.querySelector('main > section.current')"
    for number in range(2, count + 1):
        tab.type(RIGHT)
        tab.find("footer output", f"{number} / {count}")
        assert tab.value(f"{slide}.scrollHeight - {slide}.clientHeight") <= 1, number
    tab.find("main > section.current", "Key points")
