"""The notebooks as teaching material. nbval checks their outputs; this checks the rest."""

import asyncio
import builtins
import json
import re
from importlib.util import find_spec

import nbformat
import pytest
from support.chat_wire import KEY
from support.course import LESSONS, NOTEBOOKS, RECIPES, ROOT, cells
from support.lesson_runner import execute, exercises, has_tag, notes_on, problems_in, saved_texts

from helpers.commands.shared.notebooks import needs_sandbox, read
from helpers.replay.recordings import Recording
from helpers.teaching.checks import checks_of

LAST_OF_THE_COURSE = "19"  # a lesson of your own is held to less
LEAK = re.compile(r"/(root|home|Users|tmp|work|var/folders)/\w|[A-Z]:\\+Users|sk-[\w-]{20}")
# Python rewords its errors from release to release, and pytest's rules vary in width.
PYTHONS_ERRORS = "|".join(name for name in [*dir(builtins), *dir(json)] if name.endswith("Error"))
NOT_OUR_WORDS = re.compile(rf"\b({PYTHONS_ERRORS}): \w|\(char \d+\)|={{9}}|_{{9}}")


def is_ours(path):
    return path in RECIPES or path.name[:2] <= LAST_OF_THE_COURSE


def each_lesson(test):
    return pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)(test)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.heavy] * notes_on(path).HEAVY)
        for path in NOTEBOOKS
    ],
)
def test_a_lessons_checks_judge_rightly_and_its_prose_is_true(path, course):
    if needs_sandbox(read(path)) and not find_spec("pydantic_monty"):
        pytest.skip("pydantic-monty has no build for this platform")
    assert (problems := asyncio.run(problems_in(path))) == [], "\n\n".join(problems)


@each_lesson
def test_each_exercise_is_followed_by_a_hint_and_then_a_solution(path):
    page = cells(path)
    for index, cell in enumerate(page):
        if has_tag(cell, "exercise"):
            hint, solution = page[index + 1 : index + 3]
            assert has_tag(hint, "hint"), cell.source
            assert has_tag(solution, "solution"), cell.source
            assert hint.source.startswith("<details><summary>Hint</summary>")
            assert solution.source.startswith("<details><summary>Solution</summary>")
            assert hint.source.count("<details>") == solution.source.count("<details>") == 1
    if path.name[:2] <= LAST_OF_THE_COURSE:
        assert all(exercise.to_paste.endswith(exercise.check) for exercise in exercises(page))
    if numbers := [exercise.number for exercise in exercises(page)]:
        assert sorted(numbers) == sorted(checks_of(path.name[:2]))
        assert sum(cell.source.endswith(f'progress("{path.name[:2]}")') for cell in page) == 1


@each_lesson
def test_the_score_can_be_run_by_itself_after_a_restart(path, course):
    """Its saved copy says to run the cell."""
    if path.name[:2] <= LAST_OF_THE_COURSE:
        [board] = [cell for cell in cells(path) if re.search(r"(?m)^progress\(", cell.source)]
        assert "passed" in asyncio.run(execute(board.source, {}))


@pytest.mark.parametrize("number", ["06.4", "07.4", "08.4", "10.4", "16.2"])
def test_a_check_quotes_each_rule_as_the_lesson_words_it(number, monkeypatch):
    run, quotes = checks_of(number[:2])[number], set()
    monkeypatch.setitem(
        run.__globals__, "watch", lambda _, rules, *more, **options: quotes.update(rules.values())
    )
    run(None)
    [path] = [path for path in LESSONS if path.name.startswith(number[:2])]
    prose = re.sub(r"`|\*\*", "", " ".join(cell.source for cell in cells(path)))
    assert len(quotes) > 1
    assert [words for words in quotes if words not in prose] == []


@each_lesson
def test_a_lesson_is_saved_from_one_clean_run(path):
    code = [cell for cell in cells(path) if cell.cell_type == "code" and cell.source.strip()]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert not re.search("nbval", cell.source + str(cell.metadata), re.IGNORECASE)
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
    for text in saved_texts(code):
        assert not is_ours(path) or not NOT_OUR_WORDS.search(text), text
        assert not LEAK.search(text), text
        assert " object at 0x" not in text, text
        assert not re.match(r"Exercise [\d.]+: passed", text), "this would count in a report"


def words_in(page):
    prose = "\n".join(cell.source for cell in page if cell.cell_type == "markdown")
    return len(re.sub(r"(?ms)^```.*?^```", "", prose).split())


@pytest.mark.parametrize("path", LESSONS[:20], ids=lambda path: path.stem)
def test_a_lesson_is_short_and_has_the_reader_do_something_early(path):
    page = cells(path)
    assert words_in(page) <= (800 if path.name.startswith("00") else 1500)
    first = next(n for n, cell in enumerate(page) if "### Exercise" in cell.source)
    assert words_in(page[:first]) + len(page[first].source.split("### Exercise")[0].split()) <= 600


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_a_recipe_is_short_has_no_exercise_and_is_linked_from_a_lesson(path):
    assert words_in(cells(path)) <= 900
    assert list(exercises(cells(path))) == []
    assert any(f"]({path.name})" in lesson.read_text("utf-8") for lesson in LESSONS)


@each_lesson
def test_a_lesson_has_a_diagram_with_alt_text(path):
    if is_ours(path):
        assert any(re.search(r"!\[[^\]]{40,}\]\(figures/", cell.source) for cell in cells(path))


@pytest.mark.parametrize(
    "path", [*NOTEBOOKS, ROOT / "README.md", *ROOT.glob("docs/**/*.md")], ids=lambda p: p.stem
)
def test_every_local_link_leads_somewhere(path):
    text = re.sub(r"`[^`\n]+`", "", path.read_text("utf-8"))  # an example of a link is no link
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)(?:#[\w-]+)?\)", text)
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_readme_counts_the_replies_in_each_recording():
    readme = (ROOT / "README.md").read_text("utf-8").splitlines()
    for path in NOTEBOOKS:
        if is_ours(path):
            counts = Recording.load(ROOT / f"data/recordings/{path.stem}.json").counts()
            ending = f"| {counts['recorded']} | {counts['scripted']} |"
            rows = [line for line in readme if f"(notebooks/{path.name})" in line]
            assert any(row.endswith(ending) for row in rows), f"{path.stem} should end {ending}"


def test_an_empty_last_cell_is_allowed_and_a_leak_in_any_form_of_output_is_not(tmp_path):
    path, notebook = tmp_path / "lesson.ipynb", nbformat.read(LESSONS[0], 4)
    notebook.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(notebook, path)
    test_a_lesson_is_saved_from_one_clean_run(path)
    output = next(cell for cell in notebook.cells if cell.get("outputs")).outputs[0]
    for leak in ("/home/ada/course", r"C:\Users\ada", KEY):
        output.data["text/html"] = f"<b>{leak}</b>"
        nbformat.write(notebook, path)
        with pytest.raises(AssertionError, match="ada|sk-"):
            test_a_lesson_is_saved_from_one_clean_run(path)
