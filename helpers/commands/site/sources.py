"""What may be published, in any of the languages. The site takes nothing except through here."""

import re
from pathlib import Path
from typing import Any

from helpers.commands.editions import SHEET, english_cheat_sheet, main_edition
from helpers.commands.keys import Keys
from helpers.commands.notebooks import files_in, is_scratch, read, recorded_in
from helpers.commands.originals import original_notebook
from helpers.commands.saving import keep_only_saved_views
from helpers.commands.site import references
from helpers.commands.site.readme import Readme
from helpers.commands.starters import as_starters
from helpers.files import CHAT, FOLDERS, course_root
from helpers.languages import LANGUAGE_FILE, available
from helpers.translation.translator import CHEAT_SHEET, Translator
from toolcalling import CourseError
from toolcalling.files import read_text
from toolcalling.text import printable

_PICTURES = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")


class Sources:
    """Files go by their paths from the course folder, and lessons and pages by their names."""

    def __init__(self) -> None:
        self.root = course_root()
        self._keys = Keys(self.root)
        self._edition = main_edition(self.root)
        self.language = self._edition.language  # of the folder itself
        self.languages = list(dict.fromkeys(["en", *available(), self.language]))
        self.readme = Readme(self.root)
        paths = self.readme.in_order(recorded_in(self.root))
        self._lessons = {path.name: self._lesson(path) for path in paths}
        if not self._lessons:
            raise CourseError("No notebook here has a recording. `course record` makes one.")

        named = [
            name
            for lesson, notebook in self._lessons.items()
            for name in references.named_by(self.root, notebook, f"notebooks/{lesson}")
        ]
        self._manual: dict[str, str] = {}
        in_manual = self._read_manual([*self.readme.links, *named])
        self.files = sorted(  # what the lessons and the manual show, link to or read
            {name for name in named if self._may_follow_a_lesson(name)}
            | {name for name in in_manual if self._is_picture(name, ".pdf")}
        )
        stems = [*(Path(name).stem for name in self._lessons), CHAT]
        recordings = [f"data/recordings/{stem}.json" for stem in stems]
        data = {*recordings, *references.data_of_the_package(self.root), *self.files}
        self.data = sorted(  # what a kernel needs of data/
            name for name in data if name.startswith("data/") and self._is_public(name)
        )

    def lessons(self, translator: Translator) -> dict[str, Any]:
        return {
            name: translator.notebook(notebook, Path(name).stem)
            for name, notebook in self._lessons.items()
        }

    def manual(self, translator: Translator) -> dict[str, str]:
        """Markdown, in the README's order. Only the cheat sheet has translations."""
        return {
            name: translator.page(text, CHEAT_SHEET) if name == SHEET else text
            for name, text in self._manual.items()
        }

    def cheat_sheet(self) -> str | None:
        return self._manual.get(SHEET)

    def read(self, name: str) -> bytes:
        """One of `files` or `data`."""
        return self.without_keys((self.root / name).read_bytes())

    def without_keys(self, content: bytes) -> bytes:
        return bytes(self._keys.hide(content))

    def pages(self) -> list[str]:
        lessons = (f"notebooks/{name}" for name in self._lessons)
        return [*lessons, *(f"docs/{name}" for name in self._manual)]

    def left_out(self) -> list[str]:
        found = (path for folder in FOLDERS for path in files_in(self.root / folder))
        names = {path.relative_to(self.root).as_posix() for path in found if not is_scratch(path)}
        names -= {*filter(self._is_picture, self.readme.links), f"notebooks/{LANGUAGE_FILE}"}
        return sorted(names - {*self.pages(), *self.files, *self.data})

    def _lesson(self, path: Path) -> Any:
        """In English, with no answers, speaker's notes or keys."""
        today = self._edition.in_english(read(path), path.stem)
        notebook = as_starters(today, original_notebook(self.root, path.name))
        if [cell.source for cell in notebook.cells] != [cell.source for cell in today.cells]:
            print(
                f"{printable(path.name)} is published with its exercises' starters. If you meant "
                "to change one, `course record` the lesson first."
            )
        notebook.cells = [cell for cell in notebook.cells if not _is_notes(cell)]
        notebook.metadata.pop("widgets", None)
        keep_only_saved_views(notebook)
        self._keys.hide_in_outputs(notebook)
        return self._keys.hide(notebook)

    def _read_manual(self, names: list[str]) -> list[str]:
        """Read these pages, and those that they link to. Return all else that they link to."""
        waiting, linked = list(names), []
        for name in waiting:
            page = name.removeprefix("docs/")
            if _is_page(name) and page not in self._manual and self._is_public(name):
                text = (
                    english_cheat_sheet(self.root) if page == SHEET else read_text(self.root / name)
                )
                self._manual[page] = self._keys.hide(text)
                linked += (links := list(references.linked_from(self._manual[page], name)))
                waiting += links
        return linked

    def _may_follow_a_lesson(self, name: str) -> bool:
        is_material = name.split("/")[0] in FOLDERS and self._is_public(name)
        is_other = name.endswith(".ipynb") or _is_page(name) or name == f"notebooks/{LANGUAGE_FILE}"
        return self._is_picture(name) or (is_material and not is_other)

    def _is_picture(self, name: str, *also: str) -> bool:
        return name.lower().endswith((*_PICTURES, *also)) and self._is_public(name)

    def _is_public(self, name: str) -> bool:
        return references.is_public(self.root, name)


def _is_page(name: str) -> bool:
    return bool(re.fullmatch(r"docs/.+\.md", name))


def _is_notes(cell: Any) -> bool:
    return bool(cell.metadata.get("slideshow", {}).get("slide_type") == "notes")
