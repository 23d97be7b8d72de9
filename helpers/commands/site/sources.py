"""What the site is made from: the folder's lessons and manual, in any of the languages."""

import re
from pathlib import Path
from typing import Any

import nbformat

from helpers.commands.editions import SHEET
from helpers.commands.notebooks import read, select
from helpers.commands.originals import original
from helpers.errors import CourseError
from helpers.files import SHIPPED, course_root
from helpers.languages import available, language_of
from helpers.translation.translator import CHEAT_SHEET, Translator

_PICTURES = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")
_PASS = re.compile(r"\b\d+\.\d+:? passed")


class Sources:
    def __init__(self) -> None:
        self.root = course_root()
        self.language = language_of(self.root / "notebooks").language  # of the folder itself
        self.languages = list(dict.fromkeys(["en", *available(), self.language]))
        self._lessons = {path.name: _without_passes(read(path)) for path in select([])}
        self._manual = {path.name: _read(path) for path in sorted(self.root.glob("docs/[!.]*.md"))}

    def lessons(self, translator: Translator) -> dict[str, Any]:
        """Notebooks by file name."""
        if translator.language == self.language:
            return self._lessons
        return {
            name: translator.notebook(self._in_english(name), Path(name).stem)
            for name in self._lessons
        }

    def manual(self, translator: Translator) -> dict[str, str]:
        """Markdown by file name. Of these pages, only the cheat sheet has translations."""
        if translator.language == self.language or SHEET not in self._manual:
            return self._manual
        english = _read((self.root if self.language == "en" else SHIPPED) / "docs" / SHEET)
        return self._manual | {SHEET: translator.page(english, CHEAT_SHEET)}

    def has_picture(self, name: str) -> bool:
        """A page may name any file, .env included, and only a picture should be published."""
        path = (self.root / name).resolve()
        is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return is_inside and path.suffix.lower() in _PICTURES and path.is_file()

    def _in_english(self, name: str) -> Any:
        if self.language != "en" and (english := original(self.root, name)):
            return nbformat.reads(english.decode("utf-8-sig"), as_version=4)
        return self._lessons[name]


def _without_passes(notebook: Any) -> Any:
    """Keep the builder's own score off the site, where it would be handed in as the learner's."""
    for cell in notebook.cells:
        texts = (output.get("data", {}).get("text/plain", "") for output in cell.get("outputs", []))
        if any(map(_PASS.search, texts)):
            cell.outputs, cell.execution_count = [], None
    return notebook


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f"docs/{path.name} is not UTF-8 text. Save it again as UTF-8.") from None
