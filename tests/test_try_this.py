"""Every "Try this" that names an edit works with no model."""

import asyncio

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from support.course import LESSONS, ROOT, cells, course_command
from support.lesson_runner import notes_on, run_cells, untrue_facts

from helpers.commands.author.try_this import KEY, as_tried, edits_in
from helpers.replay.journal import take_misses, used_in
from helpers.replay.recordings import Recording
from helpers.replay.settings import Run
from toolcalling import CourseError

WITH_EDITS = [path for path in LESSONS if edits_in(cells(path))]


def try_this(edit, words="> **Try this**"):
    return new_markdown_cell(words, metadata={KEY: edit})


def replay(path, edits, journal, monkeypatch):
    for name, value in Run("replay", journal=str(journal)).environment().items():
        monkeypatch.setenv(name, value)
    asyncio.run(run_cells(as_tried(cells(path), edits), names := {"__name__": "lesson"}))
    assert take_misses(journal) == []
    return names


@pytest.mark.parametrize("path", WITH_EDITS, ids=lambda path: path.stem)
def test_a_reader_can_make_every_edit_and_read_on(path, course, tmp_path, monkeypatch):
    names = replay(path, edits_in(cells(path)), tmp_path, monkeypatch)
    assert list(untrue_facts(cells(path), notes_on(path).FACTS_AFTER_EDITS, names)) == []
    recording = Recording.load(ROOT / f"data/recordings/{path.stem}.json")
    used = used_in(tmp_path)[path.stem]
    assert [e.request.question for e in recording if e.optional and e not in used] == []


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("path", "index"),
    [
        pytest.param(path, index, id=f"{path.stem}-{index}")
        for path in WITH_EDITS
        if len(edits := edits_in(cells(path))) > 1
        for index in edits
    ],
)
def test_a_reader_can_make_one_edit_alone(path, index, course, tmp_path, monkeypatch):
    replay(path, [index], tmp_path, monkeypatch)


@pytest.mark.parametrize("path", WITH_EDITS, ids=lambda path: path.stem)
def test_the_prose_names_the_edit_that_was_recorded(path):
    for cell in map(cells(path).__getitem__, edits_in(cells(path))):
        assert "Try this" in cell.source
        assert "explore mode" not in cell.source
        if (edit := cell.metadata[KEY]) != "run":
            # An edit that adds words quotes only those, and one that deletes quotes what goes.
            old, new = edit["change"], edit["to"]
            named = old.replace(new, "") if new in old else new.replace(old, "")
            assert named.strip(' \n,"') in cell.source, cell.source


def test_at_most_five_invitations_need_a_model():
    prose = [cell for path in LESSONS if path.name < "20" for cell in cells(path)]
    unrecorded = [c.source for c in prose if "**Try this" in c.source and KEY not in c.metadata]
    assert len(unrecorded) <= 5, unrecorded
    assert [words for words in unrecorded if "[explore mode](00_" not in words] == []


def test_an_edit_reruns_from_the_cell_that_it_changes_and_the_lesson_goes_on():
    page = [
        *map(new_code_cell, ["x = 1", "y = 1", "z = y"]),
        try_this({"change": "= 1", "to": "= 2"}),
        try_this("run", "> **Try this:**\n>\n> ```python\n> if z:\n>     w = z\n> ```"),
        new_code_cell("end"),
    ]
    ran = [cell.source for cell in as_tried(page, edits_in(page))]
    assert ran == ["x = 1", "y = 1", "z = y", "y = 2", "z = y", "if z:\n    w = z\n", "end"]
    assert [cell.source for cell in as_tried(page, [])] == ["x = 1", "y = 1", "z = y", "end"]


@pytest.mark.parametrize(
    "edit", [{"change": "b", "to": "c"}, {"change": "a", "to": "c"}, {"change": "x"}, "run", 3]
)
def test_an_edit_that_cannot_be_made_is_refused(edit):
    with pytest.raises(CourseError, match="Try this|try_this"):
        as_tried([new_code_cell("x = a + a"), try_this(edit)], [1])


@pytest.mark.heavy
def test_record_keeps_an_edits_reply_and_check_does_not_call_it_unused(course, server):
    ask = 'lesson.client.chat.completions.create(model=lesson.model, messages=[{"role": "user", '
    page = [
        new_code_cell("from helpers import connect\nlesson = connect('mine')"),
        new_code_cell(f'reply = {ask}"content": "gin"}}])'),
        try_this({"change": "gin", "to": "rum"}),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=page), course / "notebooks/mine.ipynb")
    assert course_command("record", "mine")[0] == 0
    recording = Recording.load(course / "data/recordings/mine.json")
    assert {e.request.question: e.optional for e in recording} == {"gin": False, "rum": True}
    assert cells(course / "notebooks/mine.ipynb")[1].source == page[1].source
    code, output = course_command("check", "mine")
    assert code == 0, output
