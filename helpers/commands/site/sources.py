"""What may be published, in any of the languages. `site` and `translate` read only this."""

import re
from pathlib import Path
from typing import Any

from helpers.commands.shared.editions import SHEET, english_cheat_sheet, english_file, main_edition
from helpers.commands.shared.keys import Keys
from helpers.commands.shared.notebooks import files_in, is_scratch, recorded_in
from helpers.commands.shared.originals import checksum, last_recorded, notebook_in, slide_type
from helpers.commands.site import references
from helpers.commands.site.readme import Part, Readme
from helpers.commands.translation.diagrams import shown_in
from helpers.commands.translation.languages import available
from helpers.commands.translation.paragraphs import without_comments
from helpers.commands.translation.translator import CHEAT_SHEET, Translator
from helpers.replay.folder import CHAT, FOLDERS, LANGUAGE_FILE, PACKAGE_PAGES, SHIPPED, course_root
from toolcalling import CourseError
from toolcalling.files import read_text
from toolcalling.text import printable

_PICTURES = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")
_SHEET = f"docs/{SHEET}"


class Sources:
    """Files and pages go by their paths from the course folder, and lessons by their names."""

    def __init__(self) -> None:
        self.root = course_root()
        self._keys = Keys(self.root)
        self._edition = main_edition(self.root)
        self.language = self._edition.language  # of the folder itself
        self.languages = list(dict.fromkeys(["en", *available(), self.language]))
        self.readme = Readme(self.root)
        paths = self.readme.in_order(recorded_in(self.root))
        self._lessons = {path.name: self._public(lesson) for path, lesson in self._recorded(paths)}
        if not self._lessons:
            raise CourseError("No notebook here has a recording. `course record` makes one.")

        named = [
            name
            for lesson, notebook in self._lessons.items()
            for name in references.named_by(self.root, notebook, f"notebooks/{lesson}")
        ]
        self._manual: dict[str, str] = {}
        listed = [name for name in self.readme.links if name not in PACKAGE_PAGES]
        in_manual = self._read_manual([*listed, *named])
        self.files = sorted(  # what the lessons and the manual show, link to or read
            {name for name in named if self._may_follow_a_lesson(name)}
            | {name for name in in_manual if self._is_picture(name, ".pdf")}
        )
        shown = shown_in(self._lessons)
        self.diagrams = {name: shown[name] for name in self.files if name in shown}  # and lessons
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
            name: translator.page(text, CHEAT_SHEET) if name == _SHEET else text
            for name, text in self._manual.items()
        }

    def cheat_sheet(self) -> str | None:
        return self._manual.get(_SHEET)

    def read(self, name: str) -> bytes:
        """One of `files` or `data`."""
        return self.without_keys(english_file(self.root, name))

    def read_in(self, translator: Translator, name: str) -> bytes:
        """The same, with a diagram's labels translated."""
        return translator.diagram(self.read(name), self.diagrams.get(name))

    def part_of(self, lesson: str) -> Part:
        return tuple(map(self._keys.hide, self.readme.parts.get(lesson, ())))

    def without_keys(self, content: bytes) -> bytes:
        return bytes(self._keys.hide(content))

    def pages(self) -> list[str]:
        lessons = (f"notebooks/{name}" for name in self._lessons)
        return [*lessons, *self._manual]

    def left_out(self) -> list[str]:
        found = (path for folder in FOLDERS for path in files_in(self.root / folder))
        names = {path.relative_to(self.root).as_posix() for path in found if not is_scratch(path)}
        names -= {*filter(self._is_picture, self.readme.links), f"notebooks/{LANGUAGE_FILE}"}
        return sorted(names - {*self.pages(), *self.files, *self.data})

    def _recorded(self, paths: list[Path]) -> list[tuple[Path, Any]]:
        """Each lesson as it was last recorded. What was typed into it since may be private."""
        lessons = [(path, last_recorded(self.root, path.name)) for path in paths]
        if lost := [path.stem for path, lesson in lessons if lesson is None]:
            raise CourseError(
                f"Nothing was written, because no copy of these is as `course record` left it: "
                f"{', '.join(lost)}. Put a clean copy in notebooks/. Or take your answers and "
                "anything private out of yours, and run `course record LESSON --offline`."
            )
        if changed := [path.stem for path, lesson in lessons if self._has_changed(path, lesson)]:
            print(
                f"These have changed since they were recorded, and the changes are left out: "
                f"{printable(', '.join(changed))}.\nTo publish all that a lesson now holds, run "
                "`course record LESSON --offline`, or `--missing` if it sends new requests."
            )
        return lessons

    def _has_changed(self, path: Path, recorded: Any) -> bool:
        today = notebook_in(path.read_bytes())
        english = today and self._edition.in_english(today, path.stem)
        return not english or checksum(english) != checksum(recorded)

    def _public(self, notebook: Any) -> Any:
        """With no speaker's notes, comments or keys, and only the metadata that Jupyter needs."""
        notebook.cells = [cell for cell in notebook.cells if slide_type(cell) != "notes"]
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = without_comments(cell.source)
        for key in notebook.metadata.keys() - {"kernelspec", "language_info"}:
            del notebook.metadata[key]
        self._keys.hide_in_outputs(notebook)
        return self._keys.hide(notebook)

    def _read_manual(self, names: list[str]) -> list[str]:
        """Read these pages, and those that they link to. Return all else that they link to."""
        waiting, linked = list(names), []
        for name in waiting:
            if name not in self._manual and (text := self._page(name)) is not None:
                self._manual[name] = self._keys.hide(without_comments(text))
                links = list(references.linked_from(self._manual[name], name))
                linked += links
                waiting += links
        return linked

    def _page(self, name: str) -> str | None:
        if name in PACKAGE_PAGES:
            return read_text(SHIPPED / name) if (SHIPPED / name).is_file() else None
        if not (_is_page(name) and self._is_public(name)):
            return None
        return english_cheat_sheet(self.root) if name == _SHEET else read_text(self.root / name)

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
