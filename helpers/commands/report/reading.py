"""What a saved notebook says about its exercises. Nothing in it is run."""

import json
import os
import re
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

from helpers.commands.notebooks import all_lessons, read
from helpers.languages import LANGUAGE_FILE

_CHECK = re.compile(r"""\bcheck(?:_async)?\(\s*["'](\d\d\.\d+)["']""")
_VERDICT = re.compile(r"Exercise (\d\d\.\d+): (passed|not yet|not tried)$", re.MULTILINE)
_CONNECT = re.compile(r"""\bconnect\(["']\d\d_""")
_NOT_WORK = ("__MACOSX", "__pycache__", "figures", LANGUAGE_FILE)


class State(IntEnum):
    NOT_TRIED = 0
    FAILED = 1
    PASSED = 2


class Unusable(Exception):
    pass


class Reader:
    def __init__(self) -> None:
        self.lessons = [path.stem for path in all_lessons()]
        self.exercises: set[str] = set()
        self._starters: set[str] = set()
        for path in all_lessons():
            for cell in read(path).cells:
                if cell.cell_type == "code" and (names := _CHECK.findall(cell.source)):
                    self.exercises.update(names)
                    self._starters.add(_words(cell.source))

    def states(self, path: Path) -> dict[str, State]:
        cells = _code_cells(path)
        states = {name: State.NOT_TRIED for source, _ in cells for name in _CHECK.findall(source)}
        for source, shown in cells:
            for name, verdict in (found.groups() for found in map(_VERDICT.match, shown) if found):
                state = State.PASSED if verdict == "passed" else State.NOT_TRIED
                # A starter that is there to be fixed says "not yet" before anyone has touched it.
                if verdict == "not yet" and _words(source) not in self._starters:
                    state = State.FAILED
                states[name] = max(states.get(name, state), state)
        if not states and not any(_CONNECT.search(source) for source, _ in cells):
            raise Unusable("it is not one of this course's lessons")
        return states


def lesson_of(exercise: str) -> str:
    return exercise.partition(".")[0]


def files_in(folder: Path) -> Iterator[Path]:
    """Everything that was handed in. Of a whole course folder, that is only its notebooks."""
    for parent, folders, files in os.walk(folder):
        if "notebooks" in folders and "data" in folders:
            folders[:] = [name for name in folders if name.startswith("notebooks")]
            files = [name for name in files if name.endswith(".ipynb")]
        folders[:] = sorted(filter(_may_be_work, folders))
        yield from (Path(parent, name) for name in sorted(filter(_may_be_work, files)))


def _may_be_work(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_WORK


def _code_cells(path: Path) -> list[tuple[str, list[str]]]:
    """Each one's source, and the text of what it displayed. nbformat would take far longer."""
    # Browsers and platforms may add a suffix of their own.
    if not path.is_file() or not re.search(r"\.ipynb|\.json$", path.name, re.IGNORECASE):
        packed = path.suffix.lower() == ".zip"
        raise Unusable("unpack it first" if packed else "it is not a notebook")
    try:
        return [
            (_text(cell["source"]), [_displayed(output) for output in cell.get("outputs", [])])
            for cell in json.loads(path.read_bytes())["cells"]
            if cell["cell_type"] == "code"
        ]
    except OSError as error:
        raise Unusable(f"it cannot be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unusable("it is damaged, or not a notebook") from None


def _displayed(output: dict[str, Any]) -> str:
    return _text(output.get("data", {}).get("text/plain", ""))


def _text(lines: str | list[str]) -> str:
    return (lines if isinstance(lines, str) else "".join(lines)).replace("\r\n", "\n")


def _words(source: str) -> str:
    return " ".join(source.split())
