"""The results as a CSV file, which never takes the place of a teacher's own work."""

import csv
import io
from hashlib import sha256
from pathlib import Path

from helpers.commands.report.reading import State
from toolcalling import CourseError
from toolcalling.files import write_whole

GRADES = {State.PASSED: 1, State.FAILED: 0, State.NOT_TRIED: ""}

Results = dict[str, dict[str, State]]  # by learner, then by exercise


def write_gradebook(path: Path, results: Results) -> None:
    """A hidden file beside it keeps its checksum, so that the next run can tell it is unedited."""
    content, checksum = _as_csv(results), path.parent / f".{path.name}.sha256"
    if path.exists() and not _may_replace(path, content, checksum):
        raise CourseError(
            f"{path} was left as it is, because it may hold your own work: it is not as this "
            "command last wrote it. Give --csv another name."
        )
    write_whole(path, content)
    write_whole(checksum, _digest(content))


def passes(states: dict[str, State]) -> int:
    return list(states.values()).count(State.PASSED)


def _may_replace(path: Path, content: bytes, checksum: Path) -> bool:
    if not path.is_file():
        return False
    there = path.read_bytes()
    is_ours = checksum.is_file() and checksum.read_bytes() == _digest(there)
    return is_ours or there in (b"", content)


def _digest(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()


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
