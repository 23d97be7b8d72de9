"""Find the notebooks that were handed in, and read their exercises and learner. Nothing is run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from helpers.commands.shared.notebooks import all_lessons, parse, read
from helpers.commands.shared.originals import original_notebook
from helpers.replay.folder import LANGUAGE_FILE, course_root
from helpers.teaching.marks import CHECK_CALL, EXERCISE, NOT_YET, PASSED, marks_in
from toolcalling import CourseError

_NOT_WORK = ("__MACOSX", "__pycache__", "figures", LANGUAGE_FILE)

_WHOLE_SCORE = re.compile(r"(?m)^progress\(\)")
_CONNECT = re.compile(r"""\bconnect\(["'](\d\d)_""")


def handed_in(top: Path, skip: Callable[[Path, str], None]) -> Iterator[Path]:
    """Every file under `top`, through links too. Of a whole course folder, only its notebooks."""
    seen = {top.resolve(), *top.resolve().parents}

    def walk(folder: Path) -> Iterator[Path]:
        try:
            paths = [path for path in folder.iterdir() if _may_be_work(path)]
        except OSError as error:
            skip(folder, f"it cannot be read ({error.strerror})")
            return
        if _is_course(folder):
            paths = [path for path in paths if _holds_lessons(path) or path.suffix == ".ipynb"]
        for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
            if not path.is_dir():
                yield path
            elif path.resolve() in seen:
                skip(path, "it leads to a folder that is read already, or that holds this one")
            else:
                seen.add(path.resolve())
                yield from walk(path)

    return walk(top)


def _is_course(folder: Path) -> bool:
    return (folder / "notebooks").is_dir() and (folder / "data").is_dir()


def _holds_lessons(path: Path) -> bool:
    return path.name.startswith("notebooks") and path.is_dir()


def _may_be_work(path: Path) -> bool:
    is_recipe = path.match("notebooks*/recipe_*.ipynb")  # it has no exercise
    return not (path.name.startswith(".") or path.name in _NOT_WORK or is_recipe)


class State(IntEnum):
    NOT_TRIED = 0
    FAILED = 1
    PASSED = 2


@dataclass(frozen=True)
class Work:
    states: dict[str, State]
    lessons: set[str]  # the numbers of those that it is a copy of
    learner: str  # the name that the browser version's Download stored in it, if any
    learner_id: str  # random, to tell namesakes apart; downloads from release 1.2 have none


class Unusable(Exception):
    pass


class Reader:
    def __init__(self) -> None:
        self.titles = [path.stem for path in all_lessons()]
        self.exercises: set[str] = set()
        self._starters: set[str] = set()
        for path in all_lessons():
            # The teacher may have solved their own copy, so the original counts as well.
            copies = filter(None, [read(path), original_notebook(course_root(), path.name)])
            for source in (source for copy in copies for source, _ in _code_cells(copy)):
                self.exercises.update(CHECK_CALL.findall(source))
                self._starters.add(_words(source))

    def work(self, path: Path) -> Work:
        # Browsers and platforms may add a suffix of their own.
        if not path.is_file() or not re.search(r"\.ipynb|\.json$", path.name, re.IGNORECASE):
            if not path.exists():
                raise Unusable("it is a link to something that is not there")
            packed = path.suffix.lower() == ".zip"
            raise Unusable("unpack it first" if packed else "it is not a notebook")
        try:
            work = self._work_in(parse(path.read_bytes(), path.name))
        except OSError as error:
            raise Unusable(f"it cannot be read ({error.strerror})") from None
        except (CourseError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unusable("it is damaged, or not a notebook") from None
        if not work.lessons and not work.states:
            raise Unusable("it is not one of this course's lessons")
        return work

    def _work_in(self, notebook: dict[str, Any]) -> Work:
        found: list[tuple[str, State]] = []
        lessons: set[str] = set()
        cells, stored = _code_cells(notebook), _stored_by_download(notebook)
        for source, outputs in cells:
            checked = CHECK_CALL.findall(source)
            lessons.update(map(lesson_of, checked), _CONNECT.findall(source))
            # A starter that is there to be fixed says "not yet" before anyone has touched it.
            miss = State.NOT_TRIED if _words(source) in self._starters else State.FAILED
            has_raised = any(output.get("output_type") == "error" for output in outputs)
            found += [(name, miss if has_raised else State.NOT_TRIED) for name in checked]
            states = {PASSED: State.PASSED, NOT_YET: miss}
            for name, verdict in (mark for output in outputs for mark in marks_in(output).items()):
                # A score shows the passes of everyone who has used that browser.
                if name in checked or PASSED not in stored:
                    found.append((name, states.get(verdict, State.NOT_TRIED)))
        # Download lists the learner's own passes, in every lesson.
        is_whole = any(_WHOLE_SCORE.search(source) for source, _ in cells)
        for name in stored.get(PASSED, []):
            if re.fullmatch(EXERCISE, name) and (is_whole or lesson_of(name) in lessons):
                found.append((name, State.PASSED))
        learner, learner_id = (_words(stored.get(key, "")) for key in ("learner", "learner_id"))
        return Work(dict(sorted(found)), lessons, learner, learner_id)  # the best sorts last


def lesson_of(exercise: str) -> str:
    return exercise.partition(".")[0]


def _code_cells(notebook: dict[str, Any]) -> list[tuple[str, list[dict[str, Any]]]]:
    cells = (cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    return [(cell["source"], cell.get("outputs", [])) for cell in cells]


def _stored_by_download(notebook: dict[str, Any]) -> dict[str, Any]:
    match notebook:
        case {"metadata": {"course": {"learner": str()} as stored}}:
            return dict(stored)
    return {}


def _words(text: str) -> str:
    return " ".join(text.split())
