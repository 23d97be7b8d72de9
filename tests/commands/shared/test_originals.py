"""Which version of a lesson `fresh`, the site and the translations are made from."""

import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from support.course import cells, write_notebook
from support.site_lesson import write_lesson
from support.system import run

from helpers.commands.learner import init
from helpers.commands.main import main
from helpers.commands.shared import originals
from helpers.commands.shared.editions import lessons_folder

NAME = "03_tools.ipynb"
LESSON = f"notebooks/{NAME}"


def git(folder, *words, by="author"):
    who = ["-c", f"user.name={by}", "-c", f"user.email={by}@example.invalid"]
    run("git", *who, "-c", "commit.gpgsign=false", *words, cwd=folder, check=True)


def commit(folder, text, by):
    (folder / LESSON).write_text(text)
    git(folder, "add", "notebooks", "data")
    git(folder, "commit", "-m", text, by=by)


@pytest.fixture
def source(tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    source = tmp_path / "source"
    for name in ("data/recordings/03_tools.json", LESSON):
        (source / name).parent.mkdir(parents=True)
        (source / name).touch()
    git(source, "init")
    git(source, "config", "receive.denyCurrentBranch", "ignore")
    commit(source, "as released", by="author")
    commit(source, "the teacher's", by="teacher")
    return source


@pytest.fixture
def clone(source, tmp_path, monkeypatch):
    git(tmp_path, "clone", source, clone := tmp_path / "clone")
    monkeypatch.setattr(originals, "SHIPPED", clone)
    originals.keep_originals(clone)
    return clone


@pytest.mark.parametrize(
    "then",
    [
        ["status"],
        ["push"],
        ["remote remove origin"],
        ["checkout -b a-branch", "push -u origin a-branch", "pull"],
    ],
)
def test_it_is_the_one_that_was_cloned_whatever_the_learner_commits(clone, then):
    commit(clone, "my work", by="learner")
    for command in then:
        git(clone, *command.split())
    assert originals.original(clone, NAME) == b"the teacher's"


def test_a_class_may_have_a_branch_of_its_own(source, tmp_path):
    git(source, "branch", "spring")
    commit(source, "for the autumn", by="teacher")
    git(tmp_path, "clone", "-b", "spring", source, "spring")
    assert originals.original(tmp_path / "spring", NAME) == b"the teacher's"


def test_a_recorded_lesson_comes_first_until_a_newer_one_is_pulled(source, clone):
    for path, content in originals.as_original(clone, NAME, b"recorded").items():
        path.write_bytes(content)
    commit(source, "newer", by="teacher")
    git(clone, "fetch")
    assert originals.original(clone, NAME) == b"recorded"
    git(clone, "pull")
    assert originals.original(clone, NAME) == b"newer"


@pytest.fixture
def mine(course):
    """A course of one lesson, which is the teacher's own."""
    for path in course.glob("notebooks/*.ipynb"):
        path.unlink()
    (course / "data/recordings/20_mine.json").touch()
    write_notebook(course / "notebooks/20_mine.ipynb", "first = 1")
    originals.keep_originals(course)
    return course


def test_a_lessons_own_files_go_with_it_into_another_language(mine):
    names = ["menu.csv", "images/chart.png", "handout.pdf"]
    (mine / "notebooks/images").mkdir()
    for version in ("old", "new"):
        for name in names:
            (mine / "notebooks" / name).write_text(version)
        folder = lessons_folder(mine, "ja")
        assert [(folder / name).read_text() for name in names] == [version] * 3


@pytest.mark.parametrize(("typed", "after"), [("first = 1", "second = 2"), ("mine", "mine")])
def test_only_a_change_to_a_cell_is_work(mine, capsys, typed, after):
    path = lessons_folder(mine, "ja") / "20_mine.ipynb"
    opened = nbformat.read(path, 4)
    opened.metadata.language_info = {"name": "python", "version": "3"}
    opened.cells[1].update(source=typed, execution_count=1)
    opened.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(opened, path)
    lessons_folder(mine, "ja")
    assert cells(path)[1].execution_count == 1
    assert capsys.readouterr().out == ""

    write_notebook(mine / ".originals/20_mine.ipynb", "second = 2")
    lessons_folder(mine, "ja")
    assert cells(path)[1].source == after
    assert ("holds your work" in capsys.readouterr().out) == (after == "mine")


def test_fresh_puts_a_deleted_lesson_back(mine, capsys):
    folders = [mine / "notebooks", lessons_folder(mine, "ja")]
    for folder in folders:
        (folder / "20_mine.ipynb").unlink()
    assert main(["fresh", "20"]) == 0
    assert "as you left it" not in capsys.readouterr().out
    for folder in folders:
        assert [path.name for path in folder.glob("*.ipynb")] == ["20_mine.ipynb"]


MINE = "notebooks/20_mine.ipynb"


@pytest.fixture
def published(course, tmp_path, monkeypatch, capsys):
    """Builds a course whose one lesson is the teacher's own. Gives that page, or the refusal."""

    def build(folder=course):
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            patch.setattr(originals, "SHIPPED", folder)
            shutil.rmtree(tmp_path / "site", ignore_errors=True)
            if main(["site", str(tmp_path / "site")]) == 0:
                return (tmp_path / "site/notebooks/20_mine.html").read_text("utf-8")
        assert not (tmp_path / "site").exists()
        return capsys.readouterr().err

    monkeypatch.setattr(
        "helpers.commands.translation.languages.CATALOGUES", tmp_path / "no catalogues"
    )
    for path in [*course.glob("notebooks/*.ipynb"), *course.glob("docs/**/*.md")]:
        path.unlink()
    write_lesson(course, [new_markdown_cell("# As recorded")], "20_mine")
    return build


def rehearse(folder):
    notebook = nbformat.read(folder / MINE, 4)
    notebook.cells.append(new_markdown_cell("Private"))
    notebook.metadata.language_info = {"name": "python", "version": "3.12.1"}
    nbformat.write(notebook, folder / MINE)


def is_as_recorded(page):
    return "As recorded" in page and "Private" not in page


def is_refused(said):
    return "20_mine" in said and "run `course record LESSON --offline`" in said


@pytest.mark.parametrize("opened", ["before", "after", "never"])
def test_a_download_is_published_only_from_a_copy_that_is_as_recorded(course, published, opened):
    assert is_as_recorded(published())
    if opened == "before":
        originals.keep_originals(course)  # as the first `course lab` does
    rehearse(course)
    if opened == "after":
        originals.keep_originals(course)
    assert (is_as_recorded if opened == "before" else is_refused)(published())


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_rehearsal_that_was_committed_is_published_from_no_checkout(course, published, tmp_path):
    def checkout(name, *options):
        git(tmp_path, "clone", *options, course.as_uri(), name)
        return published(tmp_path / name)

    git(course, "init")
    git(course, "add", ".")
    git(course, "commit", "-m", "Record")
    assert is_as_recorded(checkout("pages", "--depth=1"))
    rehearse(course)
    git(course, "commit", "-am", "Rehearse")
    assert is_as_recorded(published())
    assert is_as_recorded(checkout("clone"))
    assert is_refused(checkout("pages again", "--depth=1"))


@pytest.mark.parametrize("is_clean", [True, False])
def test_a_lesson_that_1_2_recorded_is_published_from_its_original(course, published, is_clean):
    notebook = nbformat.read(course / MINE, 4)
    del notebook.metadata[originals.CHECKSUM]
    nbformat.write(notebook, course / MINE)
    assert is_refused(published())
    if not is_clean:
        rehearse(course)
    originals.keep_originals(course)
    rehearse(course)
    assert (is_as_recorded if is_clean else is_refused)(published())


@pytest.mark.parametrize("part", ["outputs", "attachments"])
def test_a_cell_that_was_emptied_may_still_hold_something_private(course, published, part):
    notebook = nbformat.read(course / MINE, 4)
    notebook.cells.append(new_code_cell())
    nbformat.write(notebook, course / MINE)
    assert is_as_recorded(published())
    emptied = {
        "outputs": new_code_cell(outputs=[new_output("stream", text="Private")]),
        "attachments": new_markdown_cell(attachments={"a.png": {"image/png": "UHJpdmF0ZQ=="}}),
    }
    notebook.cells.append(emptied[part])
    nbformat.write(notebook, course / MINE)
    assert is_refused(published())


@pytest.mark.parametrize("has_a_clean_copy", [True, False])
def test_init_hands_out_no_rehearsal(course, published, tmp_path, monkeypatch, has_a_clean_copy):
    for module in (init, originals):
        monkeypatch.setattr(module, "SHIPPED", course)
    (course / ".env.example").touch()
    if has_a_clean_copy:
        originals.keep_originals(course)
    rehearse(course)
    shutil.copy(course / MINE, course / "notebooks/my notes.ipynb")
    assert (main(["init", str(tmp_path / "class")]) == 0) == has_a_clean_copy
    copies = [path.read_text("utf-8") for path in (tmp_path / "class").rglob("*.ipynb")]
    assert len(copies) == 2 * has_a_clean_copy
    assert all(map(is_as_recorded, copies))


def test_recording_again_publishes_an_edit(course, published):
    write_notebook(course / MINE, "edited = 1")
    assert main(["record", "20", "--offline"]) == 0
    rehearse(course)
    page = published()
    assert "edited" in page
    assert "Private" not in page
