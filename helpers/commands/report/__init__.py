"""`course report`: who passed which exercise, from a folder of handed-in notebooks."""

import csv as csv_files
import io
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from rich.cells import cell_len

from helpers.commands.report.learners import learners
from helpers.commands.report.reading import Reader, State, Unusable, files_in, lesson_of
from helpers.errors import CourseError
from helpers.files import write_whole
from helpers.text import printable

MARKS = {State.PASSED: "+", State.FAILED: "x", State.NOT_TRIED: "."}
GRADES = {State.PASSED: 1, State.FAILED: 0, State.NOT_TRIED: ""}
HARDEST = 5

Results = dict[str, dict[str, State]]  # by learner, then by exercise


def run(folder: Path, csv: Path | None = None) -> int:
    if not folder.is_dir():
        raise CourseError(f"{folder} is not a folder. Unpack the handed-in notebooks into one.")
    if csv and csv.exists() and csv.suffix.lower() != ".csv":
        raise CourseError(f"{csv} is there already, and is not a .csv file. Give another name.")
    results = _gather(folder)
    print(*_table(results), "", *_hardest(results), sep="\n")
    if csv:
        write_whole(csv, _gradebook(results))
        print(f"\nWrote {csv}")
    return 0


def _gather(folder: Path) -> Results:
    reader, found = Reader(), {}
    for path in files_in(folder):
        try:
            found[path.relative_to(folder)] = reader.states(path)
        except Unusable as cause:
            print(f"Skipped {_line(str(path.relative_to(folder)))}: {cause}.", file=sys.stderr)
    if not found:
        raise CourseError(f"{folder} holds no notebook from this course.")

    lessons = {path: set(map(lesson_of, states)) for path, states in found.items()}
    handed_in = set().union(*lessons.values())
    exercises = {name for name in reader.exercises if lesson_of(name) in handed_in}
    blank = dict.fromkeys(sorted(exercises.union(*found.values())), State.NOT_TRIED)
    results: Results = {}
    for path, learner in learners(lessons, reader.lessons, folder.resolve().name).items():
        best = results.setdefault(_line(learner), dict(blank))
        for exercise, state in found[path].items():
            best[exercise] = max(best[exercise], state)
    return dict(sorted(results.items(), key=lambda item: item[0].casefold()))


def _table(results: Results) -> list[str]:
    """A column for each lesson, with a mark for each exercise, so that the whole course fits."""
    exercises = next(iter(results.values()))
    lessons = {lesson: list(names) for lesson, names in groupby(exercises, lesson_of)}
    rows = [
        ["Lesson", *lessons, ""],
        [
            "Exercise",
            *("".join(name[-1] for name in names) for names in lessons.values()),
            "Passed",
        ],
    ]
    for learner, states in results.items():
        marks = ("".join(MARKS[states[name]] for name in names) for names in lessons.values())
        rows.append([learner, *marks, f"{_passes(states)} of {len(states)}"])
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [
        " ".join(
            text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    return [*lines, "", "+ passed   x tried, and not yet passed   . not tried"]


def _hardest(results: Results) -> list[str]:
    counts = Counter(item for states in results.values() for item in states.items())
    failures = Counter({name: n for (name, state), n in counts.items() if state is State.FAILED})
    lines = [
        f"  {name}  {failed} of the {failed + counts[name, State.PASSED]} who tried it"
        for name, failed in failures.most_common(HARDEST)
    ]
    return ["Most failed:", *lines] if lines else ["Nobody tried an exercise and left it failing."]


def _gradebook(results: Results) -> bytes:
    text = io.StringIO()
    table = csv_files.writer(text, quoting=csv_files.QUOTE_NONNUMERIC)
    # A spreadsheet would take a bare 03.1 for a number, and a name such as =A1 for a formula.
    exercises = next(iter(results.values()))
    table.writerow(["Learner", "Passed", *(f"Exercise {name}" for name in exercises)])
    for learner, states in results.items():
        name = learner if learner[:1].isalpha() else f"'{learner}"
        table.writerow([name, _passes(states), *(GRADES[state] for state in states.values())])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles José


def _passes(states: dict[str, State]) -> int:
    return list(states.values()).count(State.PASSED)


def _line(name: str) -> str:
    return " ".join(printable(name).split())
