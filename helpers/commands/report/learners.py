"""Whose notebook is this? All that we have to go by is its path."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

# How learning platforms name a download's folders and files.
_PLATFORMS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_",  # Moodle
        r"(?P<name>[^_]+)_(?:LATE_|late_)?(?P<id>\d{3,})_\d{3,}_",  # Canvas
        r".+_(?P<name>[^_]+)(?P<id>)_attempt_\d{4}-",  # Blackboard
        r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- ",  # Brightspace
    )
]
_COPY = r" ?\(\d+\)|-Copy\d+|\.fresh\d*"
_EDGES = " _-."


def learners(files: dict[Path, set[str]], lessons: list[str], top: str) -> dict[Path, str]:
    """`files` gives the lesson numbers in each file, and `top` names the folder they are in."""
    by_platform = {path: who for path in files if (who := _named_by_platform(path))}
    namesakes = Counter(name for name, _ in set(by_platform.values()))
    names = {
        path: f"{name} ({number})" if namesakes[name] > 1 else name
        for path, (name, number) in by_platform.items()
    }
    others = {path: numbers for path, numbers in files.items() if path not in names}
    return names | _named_by_path(others, lessons, top)


def _named_by_platform(path: Path) -> tuple[str, str] | None:
    found = (platform.match(part) for part in _parts(path) for platform in _PLATFORMS)
    return next(((match["name"], match["id"]) for match in found if match), None)


def _named_by_path(files: dict[Path, set[str]], lessons: list[str], top: str) -> dict[Path, str]:
    """A subfolder is one learner's, unless it holds one lesson under several people's names."""
    titles = [name.replace("_", "[ _-]") for name in lessons]
    lesson = re.compile("|".join([*titles, r"lesson[ _-]?\d+", r"^notebooks(-\w\w)?$"]), re.I)
    folders = {
        path: tuple(part for part in _parts(path)[:-1] if lesson.sub("", part)) for path in files
    }
    in_name = _names_in_files(files, lesson)
    seen = defaultdict(set)
    for path, numbers in files.items():
        for number in numbers if in_name[path] else ():
            seen[folders[path], number].add(in_name[path])
    shared = {()} | {folder for (folder, _), names in seen.items() if len(names) > 1}

    trails = {}
    for path, folder in folders.items():
        # Downloads of the same name are numbered, and may well be different people's.
        nameless = top + "".join(re.findall(r" ?\(\d+\)", path.name))
        trails[path] = (*folder, in_name[path] or nameless) if folder in shared else folder
    wrapping = len(os.path.commonprefix([trail[:-1] for trail in trails.values()]))
    return {path: "/".join(trail[wrapping:]) for path, trail in trails.items()}


def _names_in_files(files: dict[Path, set[str]], lesson: re.Pattern[str]) -> dict[Path, str]:
    """What is left of each file's name, without the lesson's."""
    stems = {p: re.sub(rf"{_COPY}|\.ipynb.*|\.json$", "", _parts(p)[-1], flags=re.I) for p in files}
    names = {path: lesson.sub("", stem) for path, stem in stems.items()}
    # In ana_03 the number is the lesson's, unless it is in student_03 beside student_04.
    untitled = [path for path in files if names[path] == stems[path] and files[path]]
    numbered = {p: re.subn(rf"(?<!\d)0?{int(min(files[p]))}(?!\d)", "", names[p]) for p in untitled}
    if all(count or not re.search(r"\d", name) for name, count in numbered.values()):
        names |= {path: name for path, (name, _) in numbered.items()}
    return {path: name.strip(_EDGES) for path, name in names.items()}


def _parts(path: Path) -> list[str]:
    return [unicodedata.normalize("NFC", part) for part in path.parts]  # macOS takes é apart
