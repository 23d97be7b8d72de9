"""`course init`: copy the course out of the package."""

from pathlib import Path

from helpers.commands.learner import releases
from helpers.commands.shared.editions import SHEET, Edition, lessons_folder
from helpers.commands.shared.notebooks import (
    as_bytes,
    files_in,
    is_scratch,
    lessons_in,
    recorded_in,
)
from helpers.commands.shared.originals import ORIGINALS, checksum, last_recorded, notebook_in
from helpers.commands.translation.diagrams import shown_in
from helpers.replay.folder import (
    FOLDERS,
    LANGUAGE_FILE,
    PACKAGE_PAGES,
    SHIPPED,
    language_of,
    write_new,
)
from toolcalling import CourseError

FILES = ("conftest.py", ".env.example")


def run(folder: Path, lang: str | None = None) -> int:
    main = folder / "notebooks"
    # Lessons that are there already keep their language, and another goes beside them.
    is_new = not lessons_in(main)
    edition = Edition(main, lang if lang and is_new else language_of(main).language)
    try:
        if is_new:
            releases.stamp(folder)
        if edition.language != "en" or (main / LANGUAGE_FILE).exists():
            edition.mark()
        diagrams = _diagrams() if edition.language != "en" else {}
        written = [_copy(path, folder, edition, diagrams) for path in _contents()]
        lessons = lessons_folder(folder, lang)
    except OSError as error:
        raise CourseError(
            f"Could not write {error.filename} ({error.strerror}). No file is left half written: "
            "put that right, and run the same command again."
        ) from None
    copied, kept = written.count(True), written.count(False)
    print(f"Copied {copied} files into {folder}, and left {kept} that were already there.")
    if mismatch := releases.mismatch(folder):
        print(mismatch)
    elif lessons == main:
        print("Go into that folder and run `course lab`.")
    else:
        print(f"Its notebooks/ is in another language, so these lessons are in {lessons.name}/.")
        print(f"Go into {folder} and run `course lab --lang {lang}`.")
    return 0


def _contents() -> list[Path]:
    found = {path for name in FOLDERS for path in files_in(SHIPPED / name) if not is_scratch(path)}
    found -= set(lessons_in(SHIPPED / "notebooks")) - set(recorded_in(SHIPPED))  # private notebooks
    pages = [name for name in PACKAGE_PAGES if (SHIPPED / name).is_file()]
    return [*sorted(path.relative_to(SHIPPED) for path in found), *map(Path, [*FILES, *pages])]


def _diagrams() -> dict[str, str]:
    lessons = {path.name: last_recorded(SHIPPED, path.name) for path in recorded_in(SHIPPED)}
    return shown_in({name: lesson for name, lesson in lessons.items() if lesson})


def _copy(path: Path, folder: Path, edition: Edition, diagrams: dict[str, str]) -> bool:
    content = (SHIPPED / path).read_bytes()
    if path.match("notebooks/*.ipynb"):
        content = _as_recorded(path.name, content)
        write_new(folder / ORIGINALS / path.name, content)
        content = edition.lesson(path.stem, content)
    elif lesson := diagrams.get(path.as_posix()):
        write_new(folder / ORIGINALS / path.relative_to("notebooks"), content)
        content = edition.translator.diagram(content, lesson)
    elif path == Path("docs", SHEET):
        content = edition.cheat_sheet()
    return write_new(folder / path, content)


def _as_recorded(name: str, content: bytes) -> bytes:
    """The last recorded version, since a teacher's clone may hold their answers and notes."""
    recorded, working = last_recorded(SHIPPED, name), notebook_in(content)
    if recorded is None:
        raise CourseError(
            f"The installed course's {name} has changed since it was recorded, so it was not "
            "copied. Put a clean copy there, or run `course record LESSON --offline` on it."
        )
    return content if working and checksum(working) == checksum(recorded) else as_bytes(recorded)
