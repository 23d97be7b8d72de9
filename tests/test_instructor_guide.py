"""The guide's counts and run sheets keep up with the lessons."""

import re

from support import LESSONS, ROOT

from helpers.replay.recordings import Recording

GUIDE = ROOT / "docs/instructor-guide.md"
NUMBERS = [path.name[:2] for path in LESSONS if int(path.name[:2]) <= 16]  # not a teacher's own


def requests_table():
    def sent_when_live(number):
        recording = Recording.load(next(ROOT.glob(f"data/recordings/{number}_*.json")))
        return sum(e.request.is_for_model and not e.pinned for e in recording)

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


def test_the_run_sheets_set_exercises_that_exist():
    found = re.findall(
        r"(\d\d)\.(\d)", GUIDE.read_text("utf-8").split("## Run sheets")[1].split("\n## ")[0]
    )
    assert ("06", "1") in found
    for lesson, number in found:
        notebook = next(path for path in LESSONS if path.name.startswith(lesson))
        assert f'(\\"{lesson}.{number}\\"' in notebook.read_text("utf-8")
