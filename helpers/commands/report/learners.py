"""Whose notebook is this? It says so itself, or one layout says, or the teacher is asked."""

from collections import Counter

from helpers.commands.report.layouts import (
    Layout,
    fitting,
    grouped,
    layouts_of,
    share_a_lesson,
    stored_names,
)
from helpers.commands.report.places import HandIn, spelling
from helpers.commands.report.platforms import PLATFORMS, Names
from toolcalling import CourseError

EXAMPLES = 6


def choose_layout(files: list[HandIn], top: str, word: str | None) -> Layout:
    layouts = layouts_of(files, top)
    if word is not None:
        if word not in layouts:
            raise CourseError(f"There is no layout {word!r}. Choose from: {', '.join(layouts)}.")
        return layouts[word]
    fits = fitting(layouts, files)
    unnamed = [file for file in files if not file.work.learner]
    if fits and all(other.groups(unnamed) == fits[0].groups(unnamed) for other in fits):
        return fits[0]
    if fits:
        raise _asking("More than one layout fits these files, and they disagree.", fits, files)
    near = [layout for layout in layouts.values() if layout.names or layout.word == "each"]
    raise _asking("No one layout explains all of these files.", near, files)


def learners(files: list[HandIn], layout: Layout) -> Names:
    """Whose each file is. A file that nothing names goes by its path, and so stays apart."""
    if layout.word in PLATFORMS:
        names = _by_platform(files, layout)
    else:
        names = _by_stored_name(files, layout)
    usual = {spelling(name): name for name in sorted(names.values(), reverse=True)}
    return {
        file.path: usual[spelling(names[file.path])] if file.path in names else file.path.as_posix()
        for file in files
    }


def _by_platform(files: list[HandIn], layout: Layout) -> Names:
    """A platform knows who logged in, so it makes the rows. A stored name only labels one."""
    groups = layout.groups(file for file in files if file.path in layout.names)
    bearers = Counter(spelling(name) for group in groups for name in stored_names(group))
    bearers.update(spelling(layout.names[g[0].path]) for g in groups if not stored_names(g))
    names = _stored(files) | layout.names
    for group in groups:
        match stored_names(group):
            case [name] if bearers[spelling(name)] == 1:
                names |= {file.path: name for file in group}
    return names


def _by_stored_name(files: list[HandIn], layout: Layout) -> Names:
    """A file with no stored name takes that of the others that the layout puts it with."""
    stored, names = _stored(files), dict(layout.names)
    for group in layout.groups(files):
        named = [file for file in group if file.path in stored]
        # The folder that holds everything may be no more than the teacher's inbox.
        if len(stored_names(named)) == 1 and (len(group) < len(files) or layout.word == "one"):
            names |= {file.path: stored[named[0].path] for file in group}
    return names | stored


def _stored(files: list[HandIn]) -> Names:
    """Two people of one name are told apart by having a folder each, with the same lesson in it."""
    named = [file for file in files if file.work.learner]
    names = {file.path: file.work.learner for file in named}
    homes = grouped((file for file in named if file.folders), lambda file: file.folders[0])
    own = [file for home in homes if len(stored_names(home)) == 1 for file in home]
    for namesakes in grouped(own, lambda file: spelling(file.work.learner)):
        if share_a_lesson(grouped(namesakes, lambda file: file.folders[0])):
            names |= {f.path: f"{f.work.learner} ({f.folders[0]})" for f in namesakes}
    return names


def _asking(problem: str, layouts: list[Layout], files: list[HandIn]) -> CourseError:
    offers: dict[tuple[str, ...], Layout] = {}
    for layout in layouts:
        offers.setdefault(tuple(sorted(set(learners(files, layout).values()))), layout)
    lines = [f"{problem} Run it again with the one that is right:"]
    for rows, layout in offers.items():
        shown = ", ".join(rows[:EXAMPLES]) + ", ..." * (len(rows) > EXAMPLES)
        count = f"{len(rows)} learner{'s' * (len(rows) > 1)}"
        lines += [
            f"  --by {layout.word}  ({layout.meaning})",
            f"      {count}: {' '.join(shown.split())}",
        ]
    return CourseError("\n".join(lines))
