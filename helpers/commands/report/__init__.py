"""`course report`: who passed which exercise, from a folder of handed-in notebooks."""

import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from rich.cells import cell_len

from helpers.commands.report.files import handed_in, owner
from helpers.commands.report.gradebook import Results, passes, write_gradebook
from helpers.commands.report.layouts import Layout
from helpers.commands.report.learners import choose_layout, learners
from helpers.commands.report.places import HandIn, places
from helpers.commands.report.platforms import Names
from helpers.commands.report.reading import Reader, State, Unusable, Work, lesson_of
from toolcalling import CourseError
from toolcalling.text import printable

MARKS = {State.PASSED: "+", State.FAILED: "x", State.NOT_TRIED: "."}
HARDEST = 5


def run(folder: Path, csv: Path | None = None, by: str | None = None) -> int:
    if not folder.is_dir():
        raise CourseError(f"{folder} is not a folder. Unpack the handed-in notebooks into one.")
    reader, course = Reader(), owner(folder.resolve())
    files = places(_read(folder, reader), reader.titles)
    by = "one" if course and by is None else by
    layout = choose_layout(files, (course or folder.resolve()).name, by)
    names = {path: _line(name) for path, name in learners(files, layout).items()}
    results = _results(files, names, reader.exercises)
    print(*_how_read(files, layout, names), "", *_table(results), "", *_hardest(results), sep="\n")
    if csv:
        write_gradebook(csv, results)
        print(f"\nWrote {csv}")
    return 0


def _read(folder: Path, reader: Reader) -> dict[Path, Work]:
    def skip(path: Path, cause: str) -> None:
        print(f"Skipped {_line(str(path.relative_to(folder)))}: {cause}.", file=sys.stderr)

    found = {}
    for path in handed_in(folder, skip):
        try:
            found[path.relative_to(folder)] = reader.work(path)
        except Unusable as cause:
            skip(path, str(cause))
    if not found:
        raise CourseError(f"{folder} holds no notebook from this course.")
    return found


def _results(files: list[HandIn], names: Names, known: set[str]) -> Results:
    seen = {exercise for file in files for exercise in file.work.states}
    lessons = set(map(lesson_of, seen))
    exercises = sorted(seen | {name for name in known if lesson_of(name) in lessons})
    results: Results = {}
    for file in files:
        best = results.setdefault(names[file.path], dict.fromkeys(exercises, State.NOT_TRIED))
        for exercise, state in file.work.states.items():
            best[exercise] = max(best[exercise], state)
    return dict(sorted(results.items(), key=lambda item: item[0].casefold()))


def _how_read(files: list[HandIn], layout: Layout, names: Names) -> list[str]:
    """What a teacher needs in order to see that a row is not one person."""
    lines = []
    if stored := sum(bool(file.work.learner) for file in files):
        lines.append(f"Notebooks that carry their learner's name: {stored} of {len(files)}.")
    if stored < len(files) or layout.names:
        lines.append(f"Layout: {layout.word} ({layout.meaning}). --by chooses another.")
    if alone := sum(not f.work.learner and f.path not in layout.names for f in files):
        lines.append(f"Files with no name, each in a row of its own: {alone}.")
    copies = Counter((names[file.path], lesson) for file in files for lesson in file.work.lessons)
    if twice := sorted({name for (name, _), count in copies.items() if count > 1}):
        lines.append(f"The best of several copies of a lesson counts for: {', '.join(twice)}.")
    return lines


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
