"""`course report`: who passed which exercise, as a table and as a gradebook in CSV."""

import csv
import io
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from rich.cells import cell_len

from helpers.commands.teacher.hand_ins import Reader, State, Unusable, Work, handed_in, lesson_of
from helpers.commands.teacher.layouts import (
    HandIn,
    Layout,
    choose_layout,
    one_line,
    places,
    repeats_a_lesson,
    spelling,
)
from helpers.replay.folder import content_of, digest
from toolcalling import CourseError
from toolcalling.files import write_whole

MARKS = {State.PASSED: "+", State.FAILED: "x", State.NOT_TRIED: "."}
HARDEST = 5

GRADES = {State.PASSED: 1, State.FAILED: 0, State.NOT_TRIED: ""}

Results = dict[str, dict[str, State]]  # by learner, then by exercise


def run(folder: Path, csv: Path | None = None, by: str | None = None) -> int:
    if not folder.is_dir():
        raise CourseError(f"{folder} is not a folder. Unpack the handed-in notebooks into one.")
    reader = Reader()
    files = places(_read(folder, reader), reader.titles)
    layout = choose_layout(files, folder.resolve().name, by)
    rows = layout.rows(files)
    results = _results(rows, reader.exercises)
    print(*_how_read(rows, layout), "", *_table(results), "", *_hardest(results), sep="\n")
    if csv:
        write_gradebook(csv, results)
        print(f"\nWrote {csv}")
    return 0


def _read(folder: Path, reader: Reader) -> dict[Path, Work]:
    def skip(path: Path, cause: str) -> None:
        print(f"Skipped {one_line(path.relative_to(folder).as_posix())}: {cause}.", file=sys.stderr)

    found = {}
    for path in handed_in(folder, skip):
        try:
            found[path.relative_to(folder)] = reader.work(path)
        except Unusable as cause:
            skip(path, str(cause))
    if not found:
        raise CourseError(f"{folder} holds no notebook from this course.")
    return found


def _results(rows: dict[str, list[HandIn]], known: set[str]) -> Results:
    seen = {exercise for files in rows.values() for file in files for exercise in file.work.states}
    lessons = set(map(lesson_of, seen))
    exercises = sorted(seen | {name for name in known if lesson_of(name) in lessons})
    results = {learner: dict.fromkeys(exercises, State.NOT_TRIED) for learner in rows}
    for learner, best in results.items():
        for file in rows[learner]:
            for exercise, state in file.work.states.items():
                best[exercise] = max(best[exercise], state)
    return results


def _how_read(rows: dict[str, list[HandIn]], layout: Layout) -> list[str]:
    """What a teacher needs in order to see that a row is not one person."""
    stored = {
        row: {(spelling(f.work.learner), f.work.learner_id) for f in files if f.work.learner}
        for row, files in rows.items()
    }
    rows_with = Counter(name for own in stored.values() for name in {name for name, _ in own})
    notes = {
        "The best of several copies of a lesson counts for": [
            row for row, files in rows.items() if repeats_a_lesson(files)
        ],
        "Downloads with different names or ids are joined in": [
            row for row, own in stored.items() if len(own) > 1
        ],
    }
    if layout.word == "learner":
        notes["With no id, downloads are joined by name alone in"] = [
            row for row, files in rows.items() if files[1:] and not files[0].work.learner_id
        ]
    if layout.word != "each":
        notes["These rows share a stored name, and --by name would join them"] = [
            row for row, own in stored.items() if any(rows_with[name] > 1 for name, _ in own)
        ]
        notes["It cannot name these files, so each has a row"] = [
            row for row, files in rows.items() if files[0].path not in layout.names
        ]
    lines = (f"{note}: {', '.join(names)}." for note, names in notes.items() if names)
    return [f"Layout: {layout.word} ({layout.meaning}). --by chooses another.", *lines]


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


def write_gradebook(path: Path, results: Results) -> None:
    """A hidden file beside it keeps its checksum, so that the next run can tell it is unedited."""
    content, checksum = _as_csv(results), path.parent / f".{path.name}.sha256"
    there = content_of(path)
    is_ours = there and content_of(checksum) == digest(there).encode()
    if path.exists() and not (is_ours or there in (b"", content)):
        raise CourseError(
            f"{path} was left as it is, because it may hold your own work: it is not as this "
            "command last wrote it. Give --csv another name."
        )
    write_whole(path, content)
    write_whole(checksum, digest(content))


def passes(states: dict[str, State]) -> int:
    return list(states.values()).count(State.PASSED)


def _as_csv(results: Results) -> bytes:
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    # A spreadsheet would take a bare 03.1 for a number, and a name such as =A1 for a formula.
    exercises = next(iter(results.values()))
    table.writerow(["Learner", "Passed", *(f"Exercise {name}" for name in exercises)])
    for learner, states in results.items():
        name = learner if learner[:1].isalpha() else f"'{learner}"
        table.writerow([name, passes(states), *(GRADES[state] for state in states.values())])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles José
