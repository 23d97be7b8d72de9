"""The ways in which `--by` can say whose each file is."""

from collections.abc import Callable
from dataclasses import dataclass

from helpers.commands.teacher.report.places import HandIn, Names, spelling
from helpers.commands.teacher.report.platforms import PLATFORMS, apart
from toolcalling.text import printable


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
