"""Whose each file is: the layouts that `--by` names, learning platforms' among them.

The teacher chooses one, or the notebooks say whose they are. Paths alone never decide.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from helpers.commands.teacher.hand_ins import Work
from toolcalling import CourseError
from toolcalling.text import printable

# What Jupyter, a browser or a learner adds to a file's name, and the browser version's prefix.
_ADDED = re.compile(
    r" ?\(\d+\)|-Copy\d+|^Copy of |\.fresh\d*|[ _-]v\d+(?=\.)|\.ipynb.*|\.json$"
    r"|(?<![a-z])notebooks(-\w\w)?_",
    re.IGNORECASE,
)
_EDGES = " _-."

Names = dict[Path, str]  # whose each file is; those that a layout cannot name are left out

EXAMPLES = 8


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


def apart(people: dict[Path, tuple[str, str]]) -> Names:
    """From each file's name and id. Namesakes get the id after their name."""
    bearers = Counter(name for name, _ in {(spelling(name), id) for name, id in people.values()})
    return {
        path: f"{name} ({id})" if id and bearers[spelling(name)] > 1 else name
        for path, (name, id) in people.items()
    }


def _moodle(paths: list[Path]) -> Names:
    return _accounts(_matches(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_", paths))


def _brightspace(paths: list[Path]) -> Names:
    return _accounts(_matches(r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- ", paths))


def _canvas(paths: list[Path]) -> Names:
    pattern = re.compile(r"(?P<name>[^_]+)_(?:LATE_|late_)?(?P<id>\d{3,})_\d{3,}_")
    found = {path: match for path in paths if (match := pattern.match(parts(path)[-1]))}
    # Canvas gives each file its own second number, so a repeated CS_101_2026_ is not its work.
    uses = Counter(match[0] for match in found.values())
    return _accounts({path: match for path, match in found.items() if uses[match[0]] == 1})


def _blackboard(paths: list[Path]) -> Names:
    """Its names are TITLE_USER_attempt_DATE, and both TITLE and USER may hold underscores."""
    found = _matches(r"(.+_.+?)_attempt_\d{4}-", paths)
    words = {path: match[1].split("_") for path, match in found.items()}
    titles = [["0" if re.fullmatch(r"\d\d?", w) else w for w in ws[1:-1]] for ws in words.values()]
    # The title is the first word and those that all share, up to its number if it has one.
    first = next(iter(words.values()), [])[: 1 + shared_start(titles)]
    numbered = [count for count, word in enumerate(first, 1) if re.search(r"\d", word)]
    length = max(numbered, default=len(first))
    return {path: "_".join(ws[length:]) for path, ws in words.items()}


def _matches(pattern: str, paths: list[Path]) -> dict[Path, re.Match[str]]:
    # A folder around the whole download may look like a learner's, so it is tried last.
    shared = shared_start(path.parent.parts for path in paths)
    found = {}
    for path in paths:
        names = parts(path)[shared:] + parts(path)[:shared][::-1]
        if match := next(filter(None, map(re.compile(pattern).match, names)), None):
            found[path] = match
    return found


def _accounts(found: dict[Path, re.Match[str]]) -> Names:
    return apart({path: (match["name"], match["id"]) for path, match in found.items()})


PLATFORMS: dict[str, Callable[[list[Path]], Names]] = {
    "moodle": _moodle,
    "canvas": _canvas,
    "blackboard": _blackboard,
    "brightspace": _brightspace,
}


@dataclass(frozen=True)
class Layout:
    word: str  # what --by calls it
    meaning: str
    names: Names

    def rows(self, files: list[HandIn]) -> dict[str, list[HandIn]]:
        """Each learner's files. One that this layout cannot name goes by its path."""
        names = {path: one_line(name) for path, name in self.names.items()}
        usual = {spelling(name): name for name in sorted(names.values(), reverse=True)}
        rows: dict[str, list[HandIn]] = {}
        for file in files:
            name = usual[spelling(names[file.path])] if file.path in names else ""
            rows.setdefault(name or one_line(file.path.as_posix()), []).append(file)
        return dict(sorted(rows.items(), key=lambda row: row[0].casefold()))


def layouts_of(files: list[HandIn], top: str) -> dict[str, Layout]:
    """Every layout, by its word. `top` names the folder that holds the hand-in."""

    def by(word: str, meaning: str, name: Callable[[HandIn], str]) -> Layout:
        return Layout(word, meaning, {file.path: name(file) for file in files if name(file)})

    def by_folder(level: int) -> Layout:
        word, meaning = "folder", "a folder for each learner"
        if level > 1:
            word, meaning = f"{word}{level}", f"{meaning}, {level} folders down"
        return by(word, meaning, lambda f: "".join(f.folders[level - 1 : level]))

    paths = [file.path for file in files]
    layouts = [
        Layout("learner", "the learner that Download stored", _stored_learners(files)),
        by("name", "the name that Download stored, whatever its id", lambda f: f.work.learner),
        *map(by_folder, range(1, max(3, *(len(file.folders) for file in files)) + 1)),
        by("folders", "a learner for each innermost folder", lambda f: "/".join(f.folders)),
        by("file", "the name in each file's name", lambda f: f.name),
        by("file-start", "the name before the lesson in each file's name", lambda f: f.start),
        by(
            "path",
            "folders and file name together",
            lambda f: f.name and "/".join([*f.folders, f.name]),
        ),
        *(Layout(w, f"{w.title()}'s download", read(paths)) for w, read in PLATFORMS.items()),
        by("each", "a learner for each file", lambda f: ""),
        by("one", "everything is one learner's", lambda f: top),
    ]
    return {layout.word: layout for layout in layouts}


def one_line(name: str) -> str:
    return " ".join(printable(name).split())


def _stored_learners(files: list[HandIn]) -> Names:
    """A learner who corrected their name keeps their id, and goes by both names."""
    works = {file.path: file.work for file in files if file.work.learner}
    names: dict[str, dict[str, str]] = {}
    for work in works.values():
        names.setdefault(work.learner_id, {})[spelling(work.learner)] = work.learner
    both = {id: " / ".join(sorted(spelled.values())) for id, spelled in names.items() if id}
    return apart({p: (both.get(w.learner_id, w.learner), w.learner_id) for p, w in works.items()})


def choose_layout(files: list[HandIn], top: str, word: str | None) -> Layout:
    layouts = layouts_of(files, top)
    if word is None and (doubt := _doubt(files, layouts)):
        raise CourseError(_question(doubt, files, layouts))
    if word is not None and word not in layouts:
        raise CourseError(f"There is no layout {word!r}. Choose from: {', '.join(layouts)}.")
    return layouts[word or "learner"]


def repeats_a_lesson(files: list[HandIn]) -> bool:
    copies = Counter(lesson for file in files for lesson in file.work.lessons)
    return any(count > 1 for count in copies.values())


def _doubt(files: list[HandIn], layouts: dict[str, Layout]) -> str | None:
    """Why the stored learners cannot be taken at their word."""
    if unnamed := sum(not file.work.learner for file in files):
        return f"Notebooks that do not say whose they are: {unnamed} of {len(files)}."
    rows = layouts["learner"].rows(files)
    folders = {name: {file.path.parent for file in own} for name, own in rows.items()}
    learners_in = Counter(folder for own in folders.values() for folder in own)
    for name, own in rows.items():
        # A folder that several learners share is a week's or a class's.
        if len(folders[name]) > 1 and any(learners_in[folder] == 1 for folder in folders[name]):
            return f"{name} is in several folders, which may be different learners'."
        for word in PLATFORMS:
            accounts = {spelling(layouts[word].names.get(file.path, "")) for file in own}
            if len(accounts - {""}) > 1:
                return f"{name} is in what may be several {word.title()} accounts."
        if not own[0].work.learner_id and repeats_a_lesson(own):
            return f"{name} has several copies of a lesson, and no id to show whose they are."
    return None


def _question(doubt: str, files: list[HandIn], layouts: dict[str, Layout]) -> str:
    offers: dict[tuple[tuple[str, int], ...], Layout] = {}
    for layout in layouts.values():
        if layout.names or layout.word == "each":
            rows = tuple((name, len(own)) for name, own in layout.rows(files).items())
            offers.setdefault(rows, layout)
    lines = [f"{doubt} Nothing was written. Run it again with the layout that is right:"]
    for rows, layout in offers.items():
        shown = ", ".join(name for name, _ in rows[:EXAMPLES])
        count = "1 row" if len(rows) == 1 else f"{len(rows)} rows"
        more = ", ..." if rows[EXAMPLES:] else ""
        lines += [f"  --by {layout.word}  ({layout.meaning})", f"      {count}: {shown}{more}"]
    return "\n".join(lines)
