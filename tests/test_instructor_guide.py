"""The guide's counts and run sheets keep up with the lessons."""

import asyncio
import re
from collections import defaultdict

import pytest
from support.course import LESSONS, ROOT, cells
from support.lesson_runner import execute, exercises

from helpers.replay.recordings import Recording

GUIDE = ROOT / "docs/instructor-guide.md"
NUMBERS = [
    path.name[:2] for path in LESSONS if int(path.name[:2]) < 20
]  # a teacher's own start at 20


def requests_table():
    def sent_when_live(number):
        recording = Recording.load(next(ROOT.glob(f"data/recordings/{number}_*.json")))
        return sum(e.request.is_for_model and not (e.pinned or e.optional) for e in recording)

    counts = " | ".join(str(sent_when_live(number)) for number in NUMBERS)
    head = f"| Lesson | {' | '.join(NUMBERS)} |\n|---|{'--:|' * len(NUMBERS)}"
    return f"{head}\n| Requests | {counts} |\n"


def section(title):
    return re.split(r"\n##+ ", GUIDE.read_text("utf-8").split(f"# {title}\n")[1])[0]


def test_the_requests_are_those_in_the_recordings():
    assert requests_table() in section("A live class"), f"It should be:\n{requests_table()}"


def test_every_lesson_has_notes_and_a_place_in_the_two_days():
    assert set(re.findall(r"(?m)^\| (\d\d) \|", section("Lesson by lesson"))) >= set(NUMBERS)
    assert set(re.findall(r" (\d\d)\b(?!:)", section("Two days"))) >= set(NUMBERS)


def run_sheets():
    """Each lesson that a sheet sets a part of, with its steps: (from, as far as, exercises)."""
    for sheet in (
        GUIDE.read_text("utf-8").split("## Run sheets")[1].split("\n## ")[0].split("\n### ")
    ):
        steps = defaultdict(list)
        for number, words in re.findall(r"[Ll]esson (\d\d)((?:(?![Ll]esson )[^|\n])*)", sheet):
            first, last = (re.search(f'{word} "(.+?)"', words) for word in ("from", "as far as"))
            named = [found and found[1] for found in (first, last)]
            assert words.count('"') == 2 * len(list(filter(None, named))), words
            if last or re.search(r"\d\d\.\d", words):
                steps[number].append((*named, re.findall(r"\d\d\.\d", words)))
        yield from (pytest.param(*item, id=item[0]) for item in steps.items())


def code_between(page, first, last):
    """The code from the start of one section to the end of another."""
    heading, headings, code = None, [None], []
    for cell in page:
        if cell.cell_type == "markdown":
            headings += re.findall(r"(?m)^## (.+)", cell.source)
            heading = headings[-1]
        elif cell.cell_type == "code":
            code.append((heading, cell.source))
    assert {first, last} <= set(headings), "The guide names a section that has gone."
    wanted = headings[headings.index(first) : headings.index(last) + 1]
    return [source for heading, source in code if heading in wanted]


@pytest.mark.parametrize(("number", "steps"), list(run_sheets()))
def test_a_run_sheet_runs_as_written(course, monkeypatch, number, steps):
    monkeypatch.chdir(course / "notebooks")
    page = cells(next(path for path in LESSONS if path.name.startswith(number)))
    known, names = {one.number: one for one in exercises(page)}, {"__name__": "lesson"}

    async def follow():
        for first, last, set_work in steps:
            assert set(set_work) <= set(known)
            if not last:  # the whole lesson, which test_lessons.py runs
                continue
            for source in code_between(page, first, last):
                await execute(source, names)
            for one in map(known.get, set_work):
                await execute(f"{one.starter}\n{one.check}", names)
                said = await execute(f"{one.solution}\n{one.check}", names)
                assert f"Exercise {one.number}: passed" in said

    asyncio.run(follow())
