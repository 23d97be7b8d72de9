"""JupyterLab, in Chromium."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import json
import os
import subprocess
import time
from contextlib import suppress

import pytest
from chromium import browser, expect, page  # noqa: F401
from support import COURSE, Loopback, call, reply, write_notebook

pytestmark = pytest.mark.heavy


@pytest.fixture
def lab(course, tmp_path):
    """Start `course lab`, with settings of its own, and give its address."""
    home = tmp_path / "jupyter"
    settings = home / "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that every cell is drawn
    folders = dict.fromkeys(
        ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"], str(home)
    )
    with subprocess.Popen([*COURSE, "lab", "--no-browser"], env=os.environ | folders) as process:
        try:
            server = None
            while not server:
                assert process.poll() is None
                time.sleep(0.1)
                with suppress(StopIteration, ValueError):
                    server = json.loads(next(home.glob("jpserver-*.json")).read_text())
            yield lambda path="": f"{server['url']}{path}?token={server['token']}"
        finally:
            process.terminate()


def run_all(page):
    # The toolbar's indicator says idle before there is a kernel, when Run All does nothing.
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()


def open_lesson(page, lab, name):
    page.goto(lab(f"lab/tree/notebooks/{name}.ipynb"))
    run_all(page)


def test_lab_opens_on_lesson_00_with_its_diagram_and_a_readable_manual(page, lab):
    page.goto(lab())
    expect(page.get_by_role("heading", name="00 · Start here")).to_be_visible()
    expect(page.locator(".jp-Notebook img")).to_have_js_property("naturalWidth", 880)
    page.get_by_role("link", name="cheat sheet").click()
    expect(page.get_by_role("heading", name="Which technique")).to_be_visible()


def test_the_chat_has_one_handler_however_often_its_cell_is_run(page, lab):
    open_lesson(page, lab, "06_build_an_assistant")
    cell = page.locator(".jp-CodeCell", has_text="ChatWindow(new_assistant")
    for _ in range(2):
        for turns, question in enumerate(["Do you sell gin?", "Which one is cheaper?"], 1):
            cell.get_by_role("button", name=question).click()
            expect(cell.locator("b", has_text="User")).to_have_count(turns)
            expect(cell).to_contain_text("Tokens so far")
        expect(cell).to_contain_text("No more questions")
        expect(cell.locator("b", has_text="Result of call 1")).to_have_count(1)
        cell.locator(".cm-content").click()
        page.keyboard.press("Control+Enter")
        expect(cell).to_contain_text("Pick a question")
    expect(page.locator("[data-mime-type='application/vnd.jupyter.error']")).to_have_count(0)


def test_the_gallery_shows_each_failure(page, lab):
    open_lesson(page, lab, "07_when_calls_go_wrong")
    gallery = page.locator(".jp-CodeCell", has_text="def exhibit").locator(".widget-vbox")
    for fault, shown in [
        ("Unknown tool", "Crashed with KeyError"),
        ("A call that ends in stop", "Left a call unanswered"),
        ("No call id", "Answered an empty id"),
    ]:
        gallery.locator("select").select_option(label=fault)
        expect(gallery).to_contain_text(shown)


def test_markup_in_a_reply_shows_as_text(page, lab, course):
    hostile = "<img src=x onerror=\"document.title='owned'\"> costs $5 or $6"
    script = iter([reply(hostile, call(hostile, hostile)), reply(hostile)] * 2)
    write_notebook(
        course / "notebooks/hostile.ipynb",
        "from helpers import Assistant, connect\nfrom helpers.teaching import show\n"
        "from helpers.teaching.chat import ChatWindow\nlesson = connect('hostile')",
        "a = Assistant(lesson.client, 'm')\na.ask('Hi')\nshow(a.messages)",
        "ChatWindow(lambda: Assistant(lesson.client, 'm'), lesson)",
    )
    with Loopback(lambda request: next(script)) as server:
        (course / ".env").write_text(f"COURSE_MODE=live\nOPENAI_BASE_URL={server.url}/v1")
        open_lesson(page, lab, "hostile")
        page.get_by_placeholder("Ask anything").fill("Hi")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Tokens so far")).to_be_visible()
    for output in page.locator(".jp-OutputArea").all()[1:3]:
        expect(output.get_by_text(hostile, exact=True)).to_have_count(2)
    assert page.locator(".jp-OutputArea img, .jp-OutputArea mjx-container").count() == 0
