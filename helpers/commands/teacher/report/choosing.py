"""Which layout to use. The teacher says, or the notebooks do. Paths alone never decide."""

from collections import Counter

from helpers.commands.teacher.report.layouts import Layout, layouts_of
from helpers.commands.teacher.report.places import HandIn, spelling
from helpers.commands.teacher.report.platforms import PLATFORMS
from toolcalling import CourseError

EXAMPLES = 8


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
