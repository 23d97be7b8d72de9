"""A folder of lessons in one language: notebooks/ itself, or a notebooks-es/ beside it."""

from hashlib import sha256
from pathlib import Path

import nbformat

from helpers.commands.notebooks import lessons_in
from helpers.commands.originals import original
from helpers.files import SHIPPED, write_new, write_whole
from helpers.languages import LANGUAGE_FILE, FolderLanguage, language_of
from helpers.translation.translator import CHEAT_SHEET, Translator

SHEET = f"{CHEAT_SHEET}.md"


class Edition:
    def __init__(self, folder: Path, language: str) -> None:
        self.folder, self.language = folder, language
        # A folder beside notebooks/ holds its own cheat sheet, and shares the rest of the manual.
        pages = {path.name: f"../docs/{path.name}" for path in SHIPPED.glob("docs/*.*")}
        beside = pages | {SHEET: SHEET, f"../docs/{SHEET}": SHEET, "../notebooks/": ""}
        moved = {} if folder.name == "notebooks" else beside
        self.translator = Translator(language, moved, SHIPPED / "notebooks")

    def lesson(self, name: str, english: bytes) -> bytes:
        if self.language == "en":
            return english
        notebook = nbformat.reads(english.decode("utf-8-sig"), as_version=4)
        return f"{nbformat.writes(self.translator.notebook(notebook, name))}\n".encode()

    def cheat_sheet(self) -> bytes:
        english = (SHIPPED / "docs" / SHEET).read_text("utf-8-sig")
        return self.translator.page(english, CHEAT_SHEET).encode()

    def mark(self, written: dict[str, str] | None = None) -> None:
        """Say which language the folder is in, and give its kernels their hints."""
        hints = self.translator.hints()
        about = FolderLanguage(language=self.language, hints=hints, written=written or {})
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(self.folder / LANGUAGE_FILE, about.model_dump_json(indent=1))


def lessons_folder(root: Path, language: str | None) -> Path:
    """Where this course's lessons are in that language. They are put there if need be."""
    main = root / "notebooks"
    if language is None or language == language_of(main).language:
        return main
    edition = Edition(root / f"notebooks-{language}", language)
    files = {SHEET: edition.cheat_sheet()}
    for path in lessons_in(main):
        if english := original(root, path.name):
            files[path.name] = edition.lesson(path.stem, english)
    files |= {f"figures/{path.name}": path.read_bytes() for path in main.glob("figures/[!.]*.*")}

    written = language_of(edition.folder).written
    for name, content in files.items():
        path = edition.folder / name
        # A file that is still as we wrote it holds no work, so it can follow the English.
        if not write_new(path, content) and _hash(path.read_bytes()) == written.get(name):
            write_whole(path, content)
    edition.mark({name: _hash(content) for name, content in files.items()})
    return edition.folder


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()
