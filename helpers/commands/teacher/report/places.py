"""What is left of each file's path once the course's own words are taken out of it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from helpers.commands.teacher.report.reading import Work

# What Jupyter, a browser or a learner adds to a file's name, and the browser version's prefix.
_ADDED = re.compile(
    r" ?\(\d+\)|-Copy\d+|^Copy of |\.fresh\d*|[ _-]v\d+(?=\.)|\.ipynb.*|\.json$"
    r"|(?<![a-z])notebooks(-\w\w)?_",
    re.IGNORECASE,
)
_EDGES = " _-."

Names = dict[Path, str]  # whose each file is; those that a layout cannot name are left out


@dataclass(frozen=True)
class HandIn:
    """One handed-in file, in the terms that layouts use."""

    path: Path
    work: Work
    folders: tuple[str, ...]  # without lessons' folders, and those that wrap the whole hand-in
    name: str  # the file's name, without the lesson's
    start: str  # as much of `name` as stood before the lesson's


def places(files: dict[Path, Work], titles: list[str]) -> list[HandIn]:
    spellings = [re.escape(title).replace("_", "[ _-]") for title in titles]
    title = re.compile("|".join([*spellings, r"lesson[ _-]?\d+"]), re.IGNORECASE)
    folders, names = _folders(files, title), _file_names(files, title)
    return [
        HandIn(path, files[path], folders[path], _joined(cut), _joined(cut[:1]))
        for path, cut in names.items()
    ]


def parts(path: Path) -> list[str]:
    return [unicodedata.normalize("NFC", part) for part in path.parts]  # macOS takes é apart


def spelling(name: str) -> str:
    """The same for "Ana Paz", "ana paz" and "Ana_Paz"."""
    return re.sub(r"[\s_.-]+", " ", unicodedata.normalize("NFC", name).casefold()).strip() or name


def shared_start(rows: Iterable[Sequence[str]]) -> int:
    """How many items all of them begin with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))))


def _folders(files: dict[Path, Work], title: re.Pattern[str]) -> dict[Path, tuple[str, ...]]:
    trails = {}
    for path in files:
        kept = (part for part in parts(path)[:-1] if not re.fullmatch(r"notebooks(-\w\w)?", part))
        names = (_joined(title.split(part)) if title.search(part) else part for part in kept)
        trails[path] = tuple(filter(None, names))
    # A file's own folder never counts as wrapping: a hand-in may hold only one learner.
    wrapping = shared_start(trail[:-1] for trail in trails.values())
    return {path: trail[wrapping:] for path, trail in trails.items()}


def _file_names(files: dict[Path, Work], title: re.Pattern[str]) -> dict[Path, list[str]]:
    """Each file's name, cut where it gives its lesson's title or number."""
    stems = {path: _ADDED.sub("", parts(path)[-1]) for path in files}
    cut = {path: title.split(stem) for path, stem in stems.items()}
    at_number = {
        path: _cut_at_number(stems[path], work.lessons)
        for path, work in files.items()
        if len(cut[path]) == 1
    }
    # In ana_03 the number is the lesson's. In student_03 beside student_04 it is the learner's.
    serial = {_shape(stems[path]) for path, pieces in at_number.items() if len(pieces) == 1}
    return cut | {p: pieces for p, pieces in at_number.items() if _shape(stems[p]) not in serial}


def _cut_at_number(stem: str, lessons: set[str]) -> list[str]:
    for lesson in sorted(lessons):
        for number in (rf"(?<!\d){lesson}", rf"(?<![^\W_]){int(lesson)}"):
            if found := re.fullmatch(rf"(.*){number}(?!\d)(.*)", stem, re.DOTALL):
                return list(found.groups())
    return [stem]


def _shape(stem: str) -> str:
    return re.sub(r"\d+", "0", spelling(stem))


def _joined(pieces: list[str]) -> str:
    return " ".join(piece.strip(_EDGES) for piece in pieces).strip()
