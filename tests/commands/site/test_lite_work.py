"""In the browser version, a learner's work outlives clashing names and a second tab."""

# ruff: noqa: F811  (a fixture is imported, and then named as an argument)
import csv
import json
from urllib.parse import urlsplit

import pytest
from support.chromium import expect, page  # noqa: F401
from support.course import course_command
from support.lite import (  # noqa: F401
    ANSWER,
    CLASSROOM,
    EXERCISE,
    answer_dialog,
    asked,
    browser,
    download,
    no_python,
    open_lesson,
    run_all,
    run_cell,
    site,
    wait_for_notebook,
)

pytestmark = pytest.mark.heavy

LESSON = "01_prompt_forced_json"
FIRST_CELL = ".jp-NotebookPanel:visible .jp-CodeCell .cm-content"
STORED = """async () => {
    const { name } = (await indexedDB.databases()).find((d) => d.name.startsWith("JupyterLite"));
    const done = (request) => new Promise((go) => (request.onsuccess = () => go(request.result)));
    const database = await done(indexedDB.open(name));
    const files = await done(database.transaction("files").objectStore("files").getAll());
    database.close();
    return Object.fromEntries(files.map((file) => [file.path, JSON.stringify(file.content)]));
}"""
STORE = """([name, options, entry]) => new Promise((done) => {
    const opening = indexedDB.open(name, 1);
    opening.onupgradeneeded = () =>
        opening.result.createObjectStore("files", options).put(...entry);
    opening.onsuccess = () => done(opening.result.close());
})"""
# The drive looks for the learner's copy, and then files.mjs does. Only the second look finds it.
SAVED_BETWEEN_TWO_READS = """
const get = IDBObjectStore.prototype.get;
let looks = 0;
IDBObjectStore.prototype.get = function (key) {
    const misses = this.name === "files" && key.endsWith(".ipynb") && looks++ % 2 === 0;
    return get.call(this, misses ? "nothing yet" : key);
};
"""


def holding(page, text):
    """The files in the browser's storage that have this text in them."""
    return sorted(path for path, content in page.evaluate(STORED).items() if text in content)


def write(page, text):
    page.locator(".jp-NotebookPanel:visible h2").first.wait_for()  # until then, it is blank
    page.locator(FIRST_CELL).first.fill(text)


def saved(page):
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)


def item(page, name):
    return page.locator(".jp-DirListing-item").filter(has=page.get_by_text(name, exact=True))


def choose(page, where, words):
    where.click(button="right")
    page.locator(".lm-Menu").get_by_text(words).first.click()


def refused(page, words="already exists"):
    expect(page.locator(".jp-Dialog")).to_contain_text(words)
    page.keyboard.press("Enter")  # whatever the default answer is, it loses nothing
    expect(page.locator(".jp-Dialog")).to_have_count(0)


def test_no_file_replaces_another_of_the_same_name(page, site, asked, no_python):
    open_lesson(page, site.url, LESSON)
    wait_for_notebook(page)
    tab = page.locator("#jp-main-dock-panel .lm-TabBar-tab.jp-mod-current")
    write(page, "first_try")
    page.keyboard.press("Control+s")
    saved(page)
    choose(page, tab, "Rename Notebook")
    answer_dialog(page, "mine.ipynb")
    expect(tab).to_have_text("mine.ipynb")
    item(page, f"{LESSON}.ipynb").dblclick()
    expect(tab).to_have_text(f"{LESSON}.ipynb")
    write(page, "second_try")
    page.keyboard.press("Control+s")
    saved(page)

    for name, words in [("mine", "exists"), ("03_tools", "exists"), ("100%", "cannot have %")]:
        choose(page, tab, "Rename Notebook")
        answer_dialog(page, f"{name}.ipynb")
        refused(page, words)
    choose(page, item(page, f"{LESSON}.ipynb"), "Rename")
    page.locator(".jp-DirListing-editor").fill("mine.ipynb")
    page.keyboard.press("Enter")
    refused(page)
    page.get_by_role("menuitem", name="File", exact=True).click()
    page.get_by_text("Save Notebook As…").click()
    answer_dialog(page, "notebooks/mine.ipynb")
    refused(page)
    assert holding(page, "first_try") == ["notebooks/mine.ipynb"]
    assert holding(page, "second_try") == [f"notebooks/{LESSON}.ipynb"]

    def upload(name):
        cell = {"cell_type": "code", "source": "uploaded", "metadata": {}, "outputs": []}
        kernel = {"name": "python", "display_name": "Python"}
        notebook = {
            "cells": [cell],
            "metadata": {"kernelspec": kernel},
            "nbformat": 4,
            "nbformat_minor": 4,
        }
        file = {"name": name, "mimeType": "text/plain", "buffer": json.dumps(notebook).encode()}
        with page.expect_file_chooser() as chooser:
            page.locator("[data-jp-item-name=uploader]").click()
        chooser.value.set_files(file)

    upload("mine.ipynb")
    page.get_by_role("button", name="Overwrite").click()
    expect(item(page, "mine (earlier).ipynb")).to_be_visible()
    expect(tab).to_have_text("mine.ipynb")  # the upload opens, and takes the selection as it does
    expect(page.locator(".jp-DirListing-item.jp-mod-selected")).to_contain_text("mine.ipynb")
    choose(page, item(page, "mine (earlier).ipynb"), "Duplicate")
    expect(item(page, "mine (earlier) (copy).ipynb")).to_be_visible()
    assert len(holding(page, "first_try")) == 2

    upload("Untitled.ipynb")
    expect(tab).to_have_text("Untitled.ipynb")
    choose(page, item(page, "Untitled.ipynb"), "New Notebook")
    expect(item(page, "Untitled1.ipynb")).to_be_attached()
    page.locator(".jp-Dialog").get_by_role("button", name="No Kernel").click()

    # Move a file into a folder that has one of that name.
    for action in ("Copy", "Cut"):
        choose(page, item(page, "mine (earlier).ipynb"), action)
        item(page, "figures").dblclick()
        choose(page, item(page, "00_round_trip.svg"), "Paste")
        if action == "Copy":
            expect(item(page, "mine (earlier).ipynb")).to_be_attached()
            page.locator(".jp-BreadCrumbs-item", has_text="notebooks").click()
            expect(item(page, "figures")).to_be_attached()
    refused(page)
    assert len(holding(page, "first_try")) == 3


@pytest.mark.parametrize("host", ["127.0.0.1", CLASSROOM])
def test_a_second_tab_downloads_the_newest_work_and_loses_none(
    page, site, asked, no_python, host, tmp_path
):
    second = page.context.new_page()
    for tab in (page, second):
        open_lesson(tab, site.url.replace("127.0.0.1", host), LESSON)
        wait_for_notebook(tab)
    write(page, "newer_work")
    page.evaluate("dispatchEvent(new Event('blur'))")  # a headless tab never loses the focus
    expect(second.locator(FIRST_CELL).first).to_have_text("newer_work")
    assert "newer_work" in [cell.source for cell in download(second, tmp_path, "Ana").cells]
    assert holding(page, "newer_work") == [f"notebooks/{LESSON}.ipynb"]

    # Each tab changes the lesson without hearing of the other, as a sleeping tab would.
    for tab, text in [(page, "left_work"), (second, "right_work")]:
        tab.evaluate("() => { BroadcastChannel.prototype.postMessage = () => {} }")
        write(tab, text)
        tab.keyboard.press("Control+s")
        saved(tab)
    expect(second.locator(".jp-toast-message")).to_contain_text("(other version).ipynb")
    assert holding(page, "left_work") == [f"notebooks/{LESSON} (other version).ipynb"]
    assert holding(page, "right_work") == [f"notebooks/{LESSON}.ipynb"]

    # The first tab has heard nothing, and is now the stale one.
    assert "right_work" in [cell.source for cell in download(page, tmp_path).cells]
    write(page, "autosave_goes_on")
    saved(page)
    assert holding(page, "autosave_goes_on") == [f"notebooks/{LESSON}.ipynb"]
    for tab in (page, second):
        expect(tab.locator(".jp-Dialog")).to_have_count(0)


def test_a_lesson_opens_while_another_tab_is_saving_it(page, site, asked, no_python):
    open_lesson(page, site.url, LESSON)
    write(page, "saved_just_then")
    page.keyboard.press("Control+s")
    saved(page)
    second = page.context.new_page()
    second.add_init_script(SAVED_BETWEEN_TWO_READS)
    open_lesson(second, site.url, LESSON)
    expect(second.locator(FIRST_CELL).first).to_have_text("saved_just_then")
    expect(second.locator(".jp-Dialog")).to_have_count(0)


def test_download_asks_for_a_name_once_and_it_can_be_corrected(page, site, asked, tmp_path):
    open_lesson(page, site.url, LESSON)
    run_all(page)
    cell = page.locator(".jp-CodeCell", has_text=f"Exercise {EXERCISE}:")
    run_cell(page, cell, ANSWER)
    expect(cell).to_contain_text(f"Exercise {EXERCISE}: passed")
    assert download(page, tmp_path, "  Ana  Pas ").metadata.course.learner == "Ana Pas"
    page.reload()
    expect(page.get_by_text("Name: Ana Pas")).to_be_visible()
    rename(page, "<b>Ana</b> Paz/李", is_correction=True)
    page.context.set_offline(True)
    assert download(page, tmp_path).metadata.course.learner == "<b>Ana</b> Paz/李"
    page.context.set_offline(False)
    with page.expect_download() as started:
        choose(page, item(page, "03_tools.ipynb"), "Download")
    assert started.value.suggested_filename.endswith("李_03_tools.ipynb")
    assert "李" in json.loads(started.value.path().read_bytes())["metadata"]["course"]["learner"]


def passes_reported(inbox):
    code, output = course_command("report", inbox, "--csv", book := inbox.with_suffix(".csv"))
    assert code == 0, output
    rows = csv.DictReader(book.read_text("utf-8-sig").splitlines())
    return sorted((row["Learner"].partition(" (")[0], int(row["Passed"])) for row in rows)


def rename(page, name, is_correction):
    page.get_by_text("Name: ").click()
    page.locator(".jp-Dialog input[type=text]").fill(name)
    page.get_by_label("am correcting my name").set_checked(is_correction)
    page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(page.get_by_text(f"Name: {name}")).to_be_visible()


def test_after_start_again_each_learner_hands_in_their_own_passes(page, site, asked, tmp_path):
    open_lesson(page, site.url.replace("127.0.0.1", CLASSROOM), LESSON)
    run_all(page)
    cell = page.locator(".jp-CodeCell", has_text=f"Exercise {EXERCISE}:")
    run_cell(page, cell, ANSWER)
    expect(cell).to_contain_text(f"Exercise {EXERCISE}: passed")
    page.get_by_text("Start again", exact=True).click()
    page.locator(".jp-Dialog").get_by_role("button", name="Start again").click()
    expect(page.get_by_text(f"Exercise {EXERCISE}: passed")).to_have_count(0)
    (inbox := tmp_path / "class").mkdir()
    download(page, inbox, "Ana Pas")
    assert passes_reported(inbox) == [("Ana Pas", 1)]

    rename(page, "Ana Paz", is_correction=True)
    download(page, inbox)
    rename(page, "Bo", is_correction=False)
    run_all(page)  # so that the saved score shows Ana's pass
    download(page, inbox)
    assert passes_reported(inbox) == [("Ana Pas / Ana Paz", 1), ("Bo", 0)]
    rename(page, "ana paz", is_correction=False)
    assert download(page, tmp_path).metadata.course.passed == [EXERCISE]


def test_two_marias_get_a_row_each(browser, site, tmp_path):
    (inbox := tmp_path / "class").mkdir()
    for number in range(2):
        with browser.new_context() as context:
            page = context.new_page()
            if number:  # as release 1.2 stored it, with no id
                key = f"Course learner - {site.url}/lite/"
                page.add_init_script(f"localStorage.setItem({key!r}, 'Maria')")
            open_lesson(page, site.url, LESSON)
            wait_for_notebook(page)
            download(page, tmp_path, None if number else "Maria")
            next(tmp_path.glob("Maria_*")).rename(inbox / f"{number}.ipynb")
    assert passes_reported(inbox) == [("Maria", 0), ("Maria", 0)]


def test_what_release_1_1_stored_in_a_browser_still_opens(page, site, asked):
    lesson = json.loads((site.folder / f"lite/files/notebooks/{LESSON}.ipynb").read_bytes())
    first = next(cell for cell in lesson["cells"] if cell["cell_type"] == "code")
    first["source"] = "from helpers.teaching import progress\nprogress('01')  # from_1_1"
    path, when = f"notebooks/{LESSON}.ipynb", "2026-12-28T12:00:00.000Z"
    file = {"name": f"{LESSON}.ipynb", "path": path, "last_modified": when, "created": when}
    file |= {"type": "notebook", "format": "json", "writable": True, "content": lesson}
    passed = {"name": f"v1-{EXERCISE}.txt", "text": f"Exercise {EXERCISE}: passed\n"}
    page.goto(f"{site.url}/index.html")
    top = urlsplit(site.url).path
    page.evaluate(STORE, [f"JupyterLite Storage - {top}/lite/", {}, [file, path]])
    page.evaluate(STORE, [f"Course progress - {top}/lite/kernel/", {"keyPath": "name"}, [passed]])

    open_lesson(page, site.url, LESSON)
    wait_for_notebook(page)
    cell = page.locator(".jp-CodeCell", has_text="from_1_1")
    run_cell(page, cell)
    expect(cell).to_contain_text(f"{EXERCISE} passed")
