"""The lessons in JupyterLite: built for real, served under a sub-path, and run in Chromium."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import csv
import zipfile

import pytest
from support.chat_wire import KEY
from support.chromium import expect, page  # noqa: F401
from support.course import NOTEBOOKS, copy_course, course_command
from support.hand_ins import worked_lesson
from support.lite import (  # noqa: F401
    ANSWER,
    CLASSROOM,
    EXERCISE,
    asked,
    assert_ran_as_saved,
    browser,
    download,
    open_lesson,
    run_all,
    run_cell,
    site,
    wait_for_cells,
    wait_for_notebook,
)

from helpers.commands.shared.notebooks import needs_sandbox, read
from helpers.commands.translation.languages import available
from helpers.commands.translation.translator import Translator

pytestmark = pytest.mark.heavy


def test_the_site_is_at_most_75_mb_and_holds_nothing_private(site):
    files = [path for path in site.folder.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 75_000_000
    names = [path.relative_to(site.folder).as_posix() for path in files]
    with zipfile.ZipFile(site.folder / "lite/kernel/course.zip") as course:
        names += course.namelist()
        contents = [*map(course.read, course.namelist()), *(path.read_bytes() for path in files)]
    assert [name for name in names if name.endswith(".env") or "progress/" in name] == []
    for private in (KEY, str(site.folder.parents[2])):
        assert not any(private.encode() in data for data in contents)


def test_the_sandboxs_recipe_can_be_read_and_says_why_it_cannot_run(page, site):
    for name, is_offered in [("recipe_memory", True), ("recipe_write_code", False)]:
        for written in ("index.html", f"notebooks/{name}.html"):
            assert (f"{name}.ipynb" in (site.folder / written).read_text("utf-8")) == is_offered
    page.goto(f"{site.url}/lite/lab/index.html?path=notebooks/recipe_write_code.ipynb")
    wait_for_notebook(page)
    cell = page.locator(".jp-CodeCell").first
    run_cell(page, cell, "import pydantic_monty")
    expect(cell).to_contain_text("The sandbox cannot run in a browser.")


@pytest.mark.parametrize(
    "lesson", [one for one in NOTEBOOKS if not needs_sandbox(read(one))], ids=lambda path: path.stem
)
def test_every_lesson_runs_and_shows_what_it_shows_when_installed(
    page, site, asked, lesson, tmp_path
):
    open_lesson(page, site.url, lesson.stem)
    run_all(page)
    pictures = page.locator(".jp-MarkdownCell img")
    expect(pictures).to_have_count(lesson.read_text("utf-8").count("](figures/"))
    for picture in pictures.all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
    assert_ran_as_saved(lesson, download(page, tmp_path, "Ada"))


@pytest.fixture(scope="module")
def installed_work(tmp_path_factory):
    return worked_lesson(copy_course(tmp_path_factory.mktemp("installed")), "03_tools")[0]


@pytest.mark.parametrize("host", ["127.0.0.1", CLASSROOM])
def test_a_learner_passes_an_exercise_comes_back_and_hands_it_in(
    installed_work, page, site, asked, host, tmp_path
):
    open_lesson(page, site.url.replace("127.0.0.1", host), "01_prompt_forced_json")
    assert page.evaluate("isSecureContext") == (host != CLASSROOM)
    run_all(page)
    expect(page.locator(".jp-Notebook img").first).to_have_js_property("naturalWidth", 880)
    cell = page.locator(".jp-CodeCell", has_text=f"Exercise {EXERCISE}:")
    run_cell(page, cell, ANSWER)
    expect(cell).to_contain_text(f"Exercise {EXERCISE}: passed")
    assert not any(
        name in url for url in asked for name in ("fastapi", "pycountry", "mcp", "pytest")
    )

    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)  # it has saved itself
    page.reload()
    wait_for_notebook(page)
    expect(cell).to_contain_text(f"Exercise {EXERCISE}: passed")
    score, saved_copy = page.locator(".course-score-01 b").last, page.locator(".course-saved-copy")
    expect(score).to_contain_text("1 of ")

    (inbox := tmp_path / "class").mkdir()
    download(page, inbox, "Ada Paz")
    for name in ("ada_paz", "Bo"):
        (inbox / f"{name}_03_tools.ipynb").write_text(installed_work, "utf-8")
    code, output = course_command("report", inbox, "--by", "file", "--csv", tmp_path / "marks.csv")
    assert code == 0, output
    marks = csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines())
    rows = [(row["Learner"], row[f"Exercise {EXERCISE}"], row["Passed"]) for row in marks]
    assert rows == [("Ada Paz", "1", "2"), ("Bo", "", "1")]

    first = page.locator(".jp-CodeCell").first
    run_cell(page, first, "from helpers.teaching import progress\nprogress('01')")
    wait_for_cells(page)
    expect(first).to_contain_text(f"{EXERCISE} passed")
    expect(first).to_contain_text("1 of ")
    expect(saved_copy.first).to_be_hidden()
    run_cell(page, first, "import shutil\nshutil.rmtree('/course/progress')")
    expect(score).to_contain_text("0 of ")  # which this kernel never drew
    expect(saved_copy.last).to_be_hidden()

    page.locator(".lm-TabBar-tab.jp-mod-current").click(button="right")
    page.get_by_text("Rename Notebook").click()
    page.locator(".jp-Dialog input").fill("mine.ipynb")
    page.keyboard.press("Enter")
    expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text("mine.ipynb")
    page.locator(".jp-DirListing-item", has_text="01_prompt_forced_json").dblclick()
    expect(page.locator(".jp-NotebookPanel:visible")).to_contain_text(f"{EXERCISE}: not tried")


def test_widgets_and_completion_work(page, site, asked):
    open_lesson(page, site.url, "06_build_an_assistant")
    run_all(page)
    chat = page.locator(".jp-CodeCell", has_text="ChatWindow(").first
    chat.get_by_role("button", name="Do you sell gin?").click()
    expect(chat).to_contain_text("Tokens so far")
    editor = page.locator(".jp-CodeCell .cm-content").first
    editor.click()
    editor.fill("lesson.async_cl")
    page.keyboard.press("Tab")
    expect(page.locator(".jp-Completer:visible")).to_contain_text("async_client")


def test_a_saved_widget_goes_on_working_and_reopens_as_its_saved_view(page, site, asked):
    open_lesson(page, site.url, "06_build_an_assistant")
    run_all(page)
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
    chat = page.locator(".jp-CodeCell", has_text="ChatWindow(").first
    chat.get_by_role("button", name="Do you sell gin?").click()
    expect(chat).to_contain_text("Tokens so far")
    page.reload()
    wait_for_notebook(page)
    expect(chat).to_contain_text("Run this cell")
    expect(page.locator(".jp-Notebook")).not_to_contain_text("model not found")


@pytest.mark.parametrize("language", [code for code in available() if code != "en"][-1:])
def test_a_translated_lesson_gives_its_hints_in_that_language(page, site, asked, language):
    url = f"{site.url.replace('127.0.0.1', CLASSROOM)}/{language}"
    open_lesson(page, url, "01_prompt_forced_json")
    run_all(page)
    expect(page.locator(".jp-Notebook img").first).to_have_js_property("naturalWidth", 880)
    shown = page.locator(".jp-OutputArea", has_text="Exercise 01.1: not yet").text_content()
    assert any(hint in shown for hint in Translator(language).hints().values())
