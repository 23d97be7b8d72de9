"""`course report`: who passed which exercise, from a folder of handed-in notebooks."""

import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from rich.cells import cell_len

from helpers.commands.report.gradebook import Results, passes, write_gradebook
from helpers.commands.report.learners import learners
from helpers.commands.report.reading import Reader, State, Unusable, files_in, lesson_of
from helpers.errors import CourseError
from helpers.text import printable

MARKS = {State.PASSED: "+", State.FAILED: "x", State.NOT_TRIED: "."}
HARDEST = 5


def run(folder: Path, csv: Path | None = None) -> int:
    if not folder.is_dir():
        raise CourseError(f"{folder} is not a folder. Unpack the handed-in notebooks into one.")
    results = _gather(folder)
    print(*_table(results), "", *_hardest(results), sep="\n")
    if csv:
        write_gradebook(csv, results)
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
        rows.append([learner, *marks, f"{passes(states)} of {len(states)}"])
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


def _line(name: str) -> str:
    return " ".join(printable(name).split())
