"""JupyterLab and the exported site, in Chromium."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress

import pytest
from support import (
    COURSE,
    LESSONS,
    Loopback,
    call,
    copy_course,
    course_command,
    reply,
    write_notebook,
)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if not os.environ.get("REQUIRE_BROWSER"):
    pytest.importorskip("playwright", reason="install requirements-dev.txt for the browser tests")
    if not CHROMIUM:
        pytest.skip("the browser tests need chromium on PATH", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright  # noqa: E402

pytestmark = pytest.mark.heavy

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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = copy_course(tmp_path_factory.mktemp("site"))
    course_command("site", "my site", cwd=folder, check=True)
    return folder / "my site"


def test_every_page_is_whole_and_loads_nothing_from_the_network(page, site):
    page.route("http*://**", lambda route: route.abort())
    asked, failed = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("requestfailed", lambda request: failed.append(request.url))
    page.goto((site / "index.html").as_uri())
    links = page.locator("a").evaluate_all("links => links.map(a => a.href)")
    assert {path.stem for path in LESSONS} <= {link.split("/")[-1][:-5] for link in links}
    for link in links:
        page.goto(link)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), link
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), link
        local = page.locator("a").evaluate_all("all => all.map(a => a.href.split('#')[0])")
        assert {url for url in local if url.startswith("file:")} <= {
            *links,
            (site / "index.html").as_uri(),
        }
    assert failed == [] and all(url.startswith(("file:", "data:")) for url in asked)


def test_a_page_shows_conversations_and_stand_ins(page, site):
    page.goto((site / "notebooks/06_build_an_assistant.html").as_uri())
    expect(page.get_by_text("Run this cell for a chat window")).to_be_visible()
    expect(page.get_by_text("Model asks for call 1").first).to_be_visible()


@pytest.mark.parametrize("lesson", LESSONS[1:5], ids=lambda path: path.stem)
def test_slides_step_from_the_title_to_the_key_points(page, site, lesson):
    page.goto((site / f"notebooks/{lesson.stem}.slides.html").as_uri())
    expect(page.locator("section:visible")).to_contain_text(f"{lesson.name[:2]} · ")
    page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_contain_text("2 / ")
    page.keyboard.press("End")
    expect(page.locator("section:visible")).to_contain_text("Key points")
