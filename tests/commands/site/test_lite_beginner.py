"""What a beginner meets in the browser version: endless cells, bad networks and small screens."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import pytest
from support.chromium import expect, page  # noqa: F401
from support.lite import (  # noqa: F401
    CLASSROOM,
    EXERCISE,
    asked,
    browser,
    download,
    no_python,
    open_lesson,
    run_cell,
    site,
    wait_for_notebook,
)

pytestmark = pytest.mark.heavy

LESSON = "01_prompt_forced_json"
# On a first visit, the theme and the link's lesson race. This makes it a dead heat every time.
OPEN_WITH_THEME = """(link) => new MutationObserver(() => {
    history.pushState(null, "", link);
    dispatchEvent(new PopStateEvent("popstate"));
}).observe(document.body, { attributeFilter: ["data-jp-theme-name"] })"""
# JupyterLab saves which files are open after a pause. This is a reload that beats it every time.
FORGET_WHAT_IS_OPEN = """
const put = IDBObjectStore.prototype.put;
IDBObjectStore.prototype.put = function (value, key) {
    return put.call(this, this.name === "statedb" ? { ...value, data: {} } : value, key);
};
"""


def first_cell(page):
    wait_for_notebook(page)
    return page.locator(".jp-NotebookPanel:visible .jp-CodeCell").first


def output_of(page, source):
    run_cell(page, first_cell(page), source)
    return first_cell(page).locator(".jp-OutputArea")


def course_menu(page, words):
    page.get_by_role("menuitem", name="Course", exact=True).click()
    page.locator(".lm-Menu").get_by_text(words).click()


def test_cells_that_wait_behind_a_failure_are_aborted_and_a_widget_is_not(page, site, asked):
    open_lesson(page, site.url, LESSON)
    box = output_of(page, "import ipywidgets\n(box := ipywidgets.Text())").get_by_role("textbox")
    expect(box).to_be_visible()
    cells, held = page.locator(".jp-CodeCell"), []
    prompts = cells.locator(".jp-InputPrompt")

    # This cell cannot fail until the test lets it, by answering its request.
    with page.context.route("**/held.txt", lambda route: held.append(route)):
        failing = f"from pyodide.http import pyfetch\nawait pyfetch('{site.url}/held.txt')\n1 / 0"
        with page.context.expect_event("request", lambda to: to.url.endswith("held.txt")):
            run_cell(page, cells.nth(1), failing)
        page.keyboard.press("ArrowDown")
        while prompts.all_text_contents().count("[*]:") < 4:
            page.keyboard.press("Shift+Enter")
        waiting = [n for n, text in enumerate(prompts.all_text_contents()) if text == "[*]:"]
        box.fill("typed meanwhile")
        held[0].fulfill(body="")

    expect(cells.nth(1)).to_contain_text("ZeroDivisionError")
    for number in waiting[1:]:
        expect(prompts.nth(number)).to_have_text("[ ]:")
        expect(cells.nth(number).locator(".jp-OutputArea")).to_be_empty()
    expect(output_of(page, "box.value.upper()")).to_contain_text("TYPED MEANWHILE")

    asking = output_of(page, "name = input('Name?')\nname.upper()")
    asking.get_by_role("textbox").fill("ada")
    page.keyboard.press("Enter")
    expect(asking).to_contain_text("ADA")


def test_an_endless_cell_is_capped_and_stopped_and_a_lesson_starts_again(page, site, asked):
    open_lesson(page, site.url, LESSON)
    # Python was started before the service worker, and still has the file browser's files.
    writing = "import os; open('notes.txt', 'w').close(); print(os.getcwd(), 6 * 7)"
    expect(output_of(page, writing)).to_contain_text("/drive/notebooks 42")
    expect(page.locator(".jp-DirListing-item", has_text="notes.txt")).to_be_attached()

    answer = "def endless(*_):\n    while True: print('again')\n"
    checking = f"from helpers.teaching import check\n{answer}check('{EXERCISE}', endless)"
    expect(output_of(page, checking)).to_contain_text(f"Exercise {EXERCISE}: not yet")
    flood = "while True: print('my_last_edit')"
    expect(output_of(page, flood)).to_contain_text("too long to show")
    page.locator("[data-jp-item-name=interrupt]").click()
    page.get_by_role("button", name="Restart Python").click()
    expect(page.get_by_text("Python (Pyodide) | Idle")).to_be_visible()
    expect(first_cell(page).locator(".cm-content")).to_have_text(flood)

    weather = "from helpers.weather import get_current_weather\nget_current_weather('Lima')"
    expect(output_of(page, weather)).to_contain_text("or press Connect a model for today's")
    miss = f"""from helpers import connect
lesson = connect("{LESSON}")
lesson.client.chat.completions.create(model="m", messages=[dict(role="user", content="New?")])"""
    expect(output_of(page, miss)).to_contain_text("Start again")
    expect(first_cell(page)).not_to_contain_text("start.py")
    expect(output_of(page, "connect('mine')")).to_contain_text("your own, press Connect a model")
    expect(output_of(page, "!course doctor")).to_contain_text("no terminal")

    page.locator("[data-jp-item-name=again]").click()
    page.locator(".jp-Dialog").get_by_role("button", name="Start again").click()
    expect(first_cell(page)).to_contain_text("customer_messages")
    expect(page.locator(".jp-DirListing-item", has_text="(earlier)")).to_be_attached()
    output_of(page, "!course fresh 16")
    expect(page.locator("#jp-main-dock-panel .lm-TabBar-tab.jp-mod-current")).to_have_text(
        "16_capstone (fresh).ipynb"
    )


def test_a_failed_download_is_tried_again_and_then_reported(page, site, asked):
    failures = {"packages.bin": 2, "pyodide.asm.wasm": 3}

    def flaky(route):
        name = route.request.url.rpartition("/")[2]
        failures[name] = failures.get(name, 0) - 1
        route.abort() if failures[name] >= 0 else route.continue_()

    page.context.route("**/lite/kernel/*", flaky)
    open_lesson(page, site.url.replace("127.0.0.1", CLASSROOM), LESSON)
    expect(page.locator(".jp-Dialog")).to_contain_text("pyodide.asm.wasm could not be fetched")
    assert failures["packages.bin"] == -1
    with page.expect_event("load"):
        page.get_by_role("button", name="Try again").click()

    # Now Python runs, so this is the place to try Reset Progress.
    passing = f"""from helpers.teaching import progress
from helpers.teaching.passes import keep_pass
keep_pass("{EXERCISE}"); progress("01")"""
    expect(output_of(page, passing)).to_contain_text(f"{EXERCISE} passed")
    course_menu(page, "Reset Progress")
    page.locator(".jp-Dialog").get_by_role("button", name="Reset").click()
    expect(first_cell(page).locator(".jp-OutputArea")).to_contain_text(f"{EXERCISE} to do")


def test_a_lesson_that_opens_as_the_theme_arrives_can_be_downloaded(
    page, site, asked, no_python, tmp_path
):
    themes = []
    page.context.route("**/themes/**/index.css", lambda route: themes.append(route))
    page.goto(f"{site.url.replace('127.0.0.1', CLASSROOM)}/lite/lab/index.html")
    page.locator(".jp-Launcher").wait_for(state="attached")
    page.evaluate(OPEN_WITH_THEME, f"?path=notebooks/{LESSON}.ipynb")
    while not themes:
        page.wait_for_timeout(50)
    themes[0].continue_()
    expect(page.locator(".jp-Notebook .jp-Cell").first).to_be_focused()
    assert LESSON in str(download(page, tmp_path, "Ana").cells)


def open_behind_the_failure(page, site):
    """The worker fails at once, so its dialog is up before the link's lesson opens."""
    page.context.route("**/lite/kernel/comlink.mjs", lambda route: route.abort())
    open_lesson(page, site.url, LESSON)
    expect(page.locator(".jp-Dialog")).to_contain_text("Python could not start")
    expect(page.locator(".jp-Notebook h1")).to_contain_text("01")


def test_a_lesson_that_opens_behind_a_dialog_can_be_downloaded(page, site, asked, tmp_path):
    open_behind_the_failure(page, site)
    page.get_by_role("button", name="Just read").click()
    expect(page.locator(".jp-Notebook .jp-Cell").first).to_be_focused()
    assert LESSON in str(download(page, tmp_path, "Ana").cells)


def test_try_again_returns_to_a_lesson_that_was_only_just_opened(page, site, asked):
    page.add_init_script(FORGET_WHAT_IS_OPEN)
    open_behind_the_failure(page, site)
    with page.expect_event("load"):
        page.get_by_role("button", name="Try again").click()
    expect(page.locator(".jp-Notebook h1")).to_contain_text("01")


def test_on_a_phone_lesson_00_has_the_screen_and_names_no_command(page, site, asked, no_python):
    page.set_viewport_size({"width": 390, "height": 700})
    open_lesson(page, site.url, "00_start_here")
    page.locator(".jp-Notebook h1").wait_for()
    page.wait_for_function("document.querySelector('.jp-Notebook').clientWidth > 300")
    expect(page.locator("#filebrowser")).to_be_hidden()
    page.set_viewport_size({"width": 900, "height": 390})
    page.locator(".lm-TabBar-tab[data-id=filebrowser]").click()
    expect(page.locator("#filebrowser")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.locator("#filebrowser")).to_be_hidden()
    lesson = (site.folder / "lite/files/notebooks/00_start_here.ipynb").read_text("utf-8")
    assert [words for words in ("`course ", "start.py", ".env", "folder") if words in lesson] == []
