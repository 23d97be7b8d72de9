"""The ways in which a whole hand-in can be arranged, and which of them fit this one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import combinations

from helpers.commands.report.places import HandIn, spelling
from helpers.commands.report.platforms import PLATFORMS, Names


@dataclass(frozen=True)
class Layout:
    word: str  # what --by calls it
    meaning: str
    names: Names

    def groups(self, files: Iterable[HandIn]) -> list[list[HandIn]]:
        """The files of each learner. One that this layout cannot name stands alone."""
        return grouped(files, lambda file: spelling(self.names.get(file.path, "")) or file.path)

    def covers(self, files: Iterable[HandIn]) -> bool:
        return all(file.path in self.names for file in files)


def layouts_of(files: list[HandIn], top: str) -> dict[str, Layout]:
    """Every layout, by its word. `top` names the folder that holds the hand-in."""

    def by(word: str, meaning: str, name: Callable[[HandIn], str]) -> Layout:
        return Layout(word, meaning, {file.path: name(file) for file in files if name(file)})

    def by_folder(level: int) -> Layout:
        meaning = "a folder for each learner" + f", {level} folders down" * (level > 1)
        return by(_folder_word(level), meaning, lambda f: "".join(f.folders[level - 1 : level]))

    paths = [file.path for file in files]
    layouts = [
        *map(by_folder, range(1, max(2, *(len(file.folders) for file in files)) + 1)),
        by("folders", "a learner for each innermost folder", lambda f: "/".join(f.folders)),
        by("file", "the name in each file's name", lambda f: f.name),
        by("file-start", "the name before the lesson in each file's name", lambda f: f.start),
        by(
            "path",
            "folders and file name together",
            lambda f: f.name and "/".join([*f.folders, f.name]),
        ),
        by("each", "a learner for each file", lambda f: ""),
        by("one", "everything is one learner's", lambda f: top),
        *(Layout(w, f"{w.title()}'s download", read(paths)) for w, read in PLATFORMS.items()),
    ]
    return {layout.word: layout for layout in layouts}


def fitting(layouts: dict[str, Layout], files: list[HandIn]) -> list[Layout]:
    """Those that could explain the files that carry no name. Where they agree, use the first."""
    unnamed = [file for file in files if not file.work.learner]
    platforms = [layouts[word] for word in PLATFORMS]
    if whole := [layout for layout in platforms if layout.covers(unnamed or files)]:
        # Ana/hw_2026_1201_a only looks like Canvas's, if Bo/hw_2026_1202_a gets the same row.
        rows = [grouped(row, _folder) for row in whole[0].groups(files)]
        is_doubtful = whole[0].word == "canvas" and _is_two_people(rows)
        return whole + [layouts["folders"]] * is_doubtful
    if not unnamed:
        return [layouts["each"]]
    if any(
        2 * sum(f.path in layout.names for f in unnamed) >= len(unnamed) for layout in platforms
    ):
        return []  # a platform's download, with strays in it
    if not any(file.folders for file in unnamed):
        return [layouts[word] for word in _for_loose_files(unnamed)]
    by_folder = [layouts[word] for word in _by_folder(layouts, unnamed, files)]
    by_file = [layouts[word] for word in _by_file_within_folders(unnamed)]
    if len(grouped(unnamed, _folder)) == 1:
        if by_file and all(file.name and file.names_lesson for file in unnamed):
            return by_file  # class A/Ana_03_tools
        if _repeats_a_lesson(f for f in unnamed if f.path.name.startswith("notebooks")):
            by_file.append(layouts["each"])  # downloads from the browser version, with no name
    return by_folder + by_file if all(file.folders for file in unnamed) else []


def grouped(files: Iterable[HandIn], key: Callable[[HandIn], Hashable]) -> list[list[HandIn]]:
    groups = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())


def stored_names(files: Iterable[HandIn]) -> list[str]:
    return list(
        {spelling(f.work.learner): f.work.learner for f in files if f.work.learner}.values()
    )


def share_a_lesson(groups: Iterable[list[HandIn]]) -> bool:
    """The sign of two people: each of them hands in the lesson that was set."""
    lessons = [{lesson for file in group for lesson in file.work.lessons} for group in groups]
    return any(one & other for one, other in combinations(lessons, 2))


def _for_loose_files(files: list[HandIn]) -> list[str]:
    if not any(file.name for file in files):
        return ["each"] if _repeats_a_lesson(files) else ["each", "one"]
    # homework.ipynb and homework (1).ipynb may be two people's.
    plain = grouped((f for f in files if f.name and not f.names_lesson), _name)
    return _by_file_name(files) + ["each"] * any(map(_repeats_a_lesson, plain))


def _by_file_name(files: list[HandIn]) -> list[str]:
    # In Ana_03_tools_final, what follows the lesson may or may not be part of the name.
    starts = {spelling(file.start) for file in files if file.name}
    return ["file"] + ["file-start"] * (len(starts) > 1 and "" not in starts)


def _by_folder(layouts: dict[str, Layout], unnamed: list[HandIn], files: list[HandIn]) -> list[str]:
    def fits(level: int) -> bool:
        layout = layouts[_folder_word(level)]
        return all(
            _is_one_learner(group)
            for group in layout.groups(files)
            if any(not file.work.learner for file in group)
        )

    depths = {len(file.folders) for file in unnamed}
    words = [_folder_word(level) for level in range(1, min(depths) + 1) if fits(level)]
    # Where it makes the same rows, the whole trail is the better label: one part of it is a name.
    rows = layouts["folders"].groups(unnamed)
    is_same = words and all(layouts[word].groups(unnamed) == rows for word in words)
    return ["folders"] if is_same and min(depths) == max(depths) > 1 else words


def _is_one_learner(files: list[HandIn]) -> bool:
    """A learner's folder holds one stored name, and no lesson twice in folders side by side."""
    side_by_side = (
        (one, other)
        for one, other in combinations(grouped(files, _folder), 2)
        if any(a != b for a, b in zip(one[0].folders, other[0].folders, strict=False))
    )
    return len(stored_names(files)) <= 1 and not any(map(share_a_lesson, side_by_side))


def _by_file_within_folders(files: list[HandIn]) -> list[str]:
    """A file in a learner's folder may be called anything, so a name there needs some support."""
    folders = grouped(files, _folder)
    if all(any(map(_repeats_its_folder, folder)) for folder in folders):
        return []
    is_marked = all(any(f.name and f.names_lesson for f in folder) for folder in folders)
    is_crowded = len(folders) == 1 or any(share_a_lesson(grouped(f, _name)) for f in folders)
    if not is_marked and not (is_crowded and all(file.name for file in files)):
        return []
    if len(folders) == 1:
        return _by_file_name(files)
    # One name in two folders is one person in two weeks, or two people in two classes.
    if _is_two_people([grouped(row, _folder) for row in grouped(files, _name)]):
        return ["path"] if is_crowded else []
    return [*_by_file_name(files), "path"]


def _is_two_people(rows: list[list[list[HandIn]]]) -> bool:
    """Given each row's files by folder: does a row join folders that must be different people's?"""
    return any(map(share_a_lesson, rows)) or (len(rows) == 1 and len(rows[0]) > 1)


def _repeats_its_folder(file: HandIn) -> bool:
    return bool(file.folders) and f" {spelling(file.folders[-1])} " in f" {_name(file)} "


def _repeats_a_lesson(files: Iterable[HandIn]) -> bool:
    return share_a_lesson([file] for file in files)


def _folder_word(level: int) -> str:
    return f"folder{level}" if level > 1 else "folder"


def _folder(file: HandIn) -> tuple[str, ...]:
    return file.folders


def _name(file: HandIn) -> str:
    return spelling(file.name)
