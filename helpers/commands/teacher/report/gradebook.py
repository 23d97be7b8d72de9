"""The results as a CSV file, which never takes the place of a teacher's own work."""

import csv
import io
from pathlib import Path

from helpers.commands.teacher.report.reading import State
from helpers.replay.folder import content_of, digest
from toolcalling import CourseError
from toolcalling.files import write_whole

GRADES = {State.PASSED: 1, State.FAILED: 0, State.NOT_TRIED: ""}

Results = dict[str, dict[str, State]]  # by learner, then by exercise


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
