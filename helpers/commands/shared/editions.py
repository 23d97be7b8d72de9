"""A folder of lessons in one language: notebooks/ itself, or a notebooks-es/ beside it."""

import json
from pathlib import Path
from typing import Any

from helpers.commands.shared.notebooks import as_bytes, files_in, parse, recorded_in
from helpers.commands.shared.originals import ORIGINALS, original, original_notebook
from helpers.commands.translation.diagrams import is_as_translated, shown_in
from helpers.commands.translation.languages import LANGUAGE_MARK
from helpers.commands.translation.translator import CHEAT_SHEET, Translator
from helpers.replay.folder import (
    LANGUAGE_FILE,
    SHIPPED,
    FolderLanguage,
    content_of,
    digest,
    language_of,
    write_new,
)
from toolcalling import CourseError
from toolcalling.files import read_text, write_whole

SHEET = f"{CHEAT_SHEET}.md"


class Edition:
    def __init__(self, folder: Path, language: str) -> None:
        self.folder, self.language = folder, language
        # A folder beside notebooks/ holds its own cheat sheet, and shares the rest of the manual.
        moved = {f"../docs/{SHEET}": SHEET, "../notebooks/": ""}
        self.is_beside = folder.name != "notebooks"
        self.translator = Translator(
            language, moved if self.is_beside else {}, SHIPPED / "notebooks"
        )

    def lesson(self, name: str, english: bytes) -> bytes:
        if self.language == "en":
            return english
        return as_bytes(self.translator.notebook(parse(english, f"{name}.ipynb"), name))

    def cheat_sheet(self, english: str | None = None) -> bytes:
        """The one that was shipped, unless another is given."""
        pages = {path.name: f"../docs/{path.name}" for path in SHIPPED.glob("docs/*.*")}
        moved = pages | {SHEET: SHEET} | self.translator.moved if self.is_beside else {}
        english = english or read_text(SHIPPED / "docs" / SHEET)
        return self.translator.moving(moved).page(english, CHEAT_SHEET).encode()

    def in_english(self, notebook: Any, name: str) -> Any:
        """One of this folder's lessons, as it is today, with its translation taken out."""
        if LANGUAGE_MARK not in notebook.metadata:
            return notebook
        english = original_notebook(self.folder.parent, f"{name}.ipynb")
        return self.translator.notebook_back(notebook, name, english)

    def mark(self, about: FolderLanguage | None = None) -> None:
        """Say which language the folder is in, and give its kernels their hints."""
        about = about or FolderLanguage()
        about.language, about.hints = self.language, self.translator.hints()
        write_whole(self.folder / LANGUAGE_FILE, about.model_dump_json(indent=1))


def main_edition(root: Path) -> Edition:
    return Edition(root / "notebooks", language_of(root / "notebooks").language)


def english_cheat_sheet(root: Path) -> str | None:
    """The course folder's own, with any translation taken out."""
    if not (path := root / "docs" / SHEET).is_file():
        return None
    shipped = read_text(SHIPPED / "docs" / SHEET)
    return main_edition(root).translator.page_back(read_text(path), CHEAT_SHEET, shipped)


def english_file(root: Path, name: str) -> bytes:
    """A file of the course folder. A diagram that was edited after translation stays as it is."""
    content = (root / name).read_bytes()
    if not is_as_translated(content):
        return content
    kept = root / ORIGINALS / name.removeprefix("notebooks/")
    return content_of(kept) or content_of(SHIPPED / name) or content


def lessons_folder(root: Path, language: str | None) -> Path:
    """Where this course's lessons are in that language. They are put there if need be."""
    main = root / "notebooks"
    if language is None or language == language_of(main).language:
        return main
    edition = Edition(root / f"notebooks-{language}", language)
    lessons = {p.name: english for p in recorded_in(root) if (english := original(root, p.name))}
    diagrams = shown_in({name: parse(english, name) for name, english in lessons.items()})
    files = {}
    for path in files_in(main):
        if path.suffix != ".ipynb" and path != main / LANGUAGE_FILE:
            name = path.relative_to(root).as_posix()
            content = edition.translator.diagram(english_file(root, name), diagrams.get(name))
            files[name.removeprefix("notebooks/")] = content
    files[SHEET] = edition.cheat_sheet(english_cheat_sheet(root))
    files |= {name: edition.lesson(Path(name).stem, english) for name, english in lessons.items()}

    about = language_of(edition.folder)
    for name, content in files.items():
        _follow(edition.folder / name, content, about, name)
    edition.mark(about)
    return edition.folder


def _follow(path: Path, content: bytes, about: FolderLanguage, name: str) -> None:
    """Bring a file up to date, unless it holds work. Opening or running a lesson is not work."""
    is_lesson = path.suffix == ".ipynb"
    if not write_new(path, content):
        if digest(content) == about.written.get(name) and (name in about.cells or not is_lesson):
            return
        now = path.read_bytes()
        is_untouched = digest(now) in (about.written.get(name), digest(content))
        if is_lesson and (cells := _cells_hash(now)):
            is_untouched |= cells in (about.cells.get(name), _cells_hash(content))
        if not is_untouched:
            if is_lesson and digest(content) != about.written.get(name):
                print(
                    f"{path.parent.name}/{name} holds your work, so it has not been updated. "
                    f"`course fresh {path.stem}` puts the new version beside it."
                )
            return
        write_whole(path, content)
    about.written[name] = digest(content)
    if is_lesson:
        about.cells[name] = _cells_hash(content)


def _cells_hash(content: bytes) -> str:
    try:
        cells = parse(content, "").cells
    except CourseError:
        return ""
    typed = [(cell.cell_type, cell.source) for cell in cells if cell.source.strip()]
    return digest(json.dumps(typed).encode())
