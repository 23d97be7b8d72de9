"""Put a notebook or a page into another language. What has no translation stays in English."""

import posixpath
import re
from copy import copy, deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from helpers.commands.shared.notebooks import parse
from helpers.commands.translation import diagrams
from helpers.commands.translation.catalogues import COMMON, HINT, translations
from helpers.commands.translation.languages import LANGUAGE_MARK
from helpers.commands.translation.paragraphs import (
    jupyter_anchor,
    paragraphs,
    rewrite,
    without_comments,
)

CHEAT_SHEET = "cheat-sheet"
NOTICE = (
    "> This page was translated from English by a language model. Code, prompts and outputs are "
    "not translated, and a paragraph that has changed since is shown in English."
)
UNTRANSLATED = "> This page has no translation, so it is in English."
_LINK = re.compile(r"(?<=\]\()([\w./-]*)(?:#([^)\s]+))?(?=\))")


class Translator:
    def __init__(
        self, language: str, moved: dict[str, str] | None = None, english: Path | None = None
    ) -> None:
        """`moved` maps the start of a link's address to what it has become.

        For JupyterLab, `english` is the folder of lessons in which to look up a link's cell.
        """
        self.language, self.moved, self._english = language, moved or {}, english
        self._pages = translations(language)
        self._came_from: dict[str, str] = {}  # the English of each paragraph and link so far

    def moving(self, moved: dict[str, str]) -> "Translator":
        """The same, for a page whose links have to move differently."""
        other = copy(self)
        other.moved = moved
        return other

    def has(self, page: str) -> bool:
        """Whether this page can be had in the language."""
        return self.language == "en" or bool(self._pages.get(page))

    def text(self, english: str, page: str = COMMON) -> str:
        own, common = self._pages.get(page, {}), self._pages.get(COMMON, {})
        return own.get(english) or common.get(english) or english

    def hints(self) -> dict[str, str]:
        """What a kernel needs: the checks' hints, and the figures' fixed words."""
        pages = [self._pages.get(COMMON, {}), *translations(self.language, HINT).values()]
        return {english: hint for page in pages for english, hint in page.items()}

    def notebook(self, notebook: Any, name: str) -> Any:
        """A copy with the same cells, in which only the Markdown differs."""
        notebook = deepcopy(notebook)
        if self.language == "en" or LANGUAGE_MARK in notebook.metadata:
            return notebook
        notebook.metadata[LANGUAGE_MARK] = self.language
        prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        for cell in prose:
            translate = self.page if cell is prose[0] else self._markdown
            cell.source = translate(cell.source, name)
        return notebook

    def diagram(self, content: bytes, page: str | None) -> bytes:
        """`page` is the lesson that shows this file as a diagram, if any does."""
        return diagrams.translate(content, self._pages.get(page, {})) if page else content

    def page(self, markdown: str, name: str) -> str:
        """With the notice under its title."""
        markdown = self._markdown(markdown, name)
        notice = self.text(NOTICE if self.has(name) else UNTRANSLATED)
        if self.language == "en" or notice in markdown:
            return markdown
        title, _, rest = (
            markdown.partition("\n") if markdown.startswith("#") else ("", "", markdown)
        )
        return "\n\n".join(filter(None, [title, notice, rest.lstrip("\n")]))

    def notebook_back(self, notebook: Any, name: str, english: Any | None) -> Any:
        """Undo `notebook`, which was given `english`. What was written since stays as it is."""
        notebook = deepcopy(notebook)
        notebook.metadata.pop(LANGUAGE_MARK, None)
        pairs = (
            zip(self.notebook(english, name).cells, english.cells, strict=True) if english else ()
        )
        unchanged = {translated.source: cell.source for translated, cell in pairs}
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = unchanged.get(cell.source) or self._back(cell.source)
        return notebook

    def page_back(self, markdown: str, name: str, english: str) -> str:
        return english if self.page(english, name) == markdown else self._back(markdown)

    def _back(self, markdown: str) -> str:
        def link(found: re.Match[str]) -> str:
            return self._came_from.get(found[0], found[0])

        for notice in (NOTICE, UNTRANSLATED):
            markdown = re.sub(f"{re.escape(self.text(notice))}\n*", "", markdown)
        return rewrite(markdown, lambda text: self._came_from.get(text) or _LINK.sub(link, text))

    def _markdown(self, markdown: str, page: str) -> str:
        def translate(english: str) -> str:
            text = _LINK.sub(relink, self.text(english, page) if self.has(page) else english)
            self._came_from[text] = english
            return text

        def relink(found: re.Match[str]) -> str:
            self._came_from[link := moved(found)] = found[0]
            return link

        def moved(found: re.Match[str]) -> str:
            address, section = found.groups()
            target = posixpath.basename(address).partition(".")[0] or page
            old = next((start for start in self.moved if address.startswith(start)), "")
            address = self.moved.get(old, "") + address.removeprefix(old)
            if not section:
                return address
            anchor = self._section(target, section)
            # JupyterLab does not decode what follows the #, so it finds only an ASCII heading.
            if not re.fullmatch(r"[!-$&-~]+", anchor) and (cell := self._cell(target, section)):
                return f"{address or f'{page}.ipynb'}#cell-id={cell}"
            return f"{address}#{anchor}"

        # The catalogues hold each paragraph without its comments.
        return rewrite(without_comments(markdown), translate)

    def _section(self, page: str, section: str) -> str:
        """A link names a section by its heading, so it has to follow the heading's translation."""
        if self._pages.get(page):
            for english, heading in (self._pages[COMMON] | self._pages[page]).items():
                if _is_heading(english, section):
                    return re.sub(r'[%()"<>#\s]', lambda c: quote(c[0]), jupyter_anchor(heading))
        return section

    def _cell(self, page: str, section: str) -> str | None:
        if self._english and (path := self._english / f"{page}.ipynb").exists():
            for cell in parse(path.read_bytes(), path.name).cells:
                prose = paragraphs(cell.source) if cell.cell_type == "markdown" else []
                if any(_is_heading(entry, section) for entry in prose):
                    return str(cell.get("id", ""))
        return None


def _is_heading(entry: str, section: str) -> bool:
    return entry.startswith("#") and _bare(jupyter_anchor(entry)) == _bare(section)


def _bare(section: str) -> str:
    """Jupyter and GitHub name a section alike, but for case and punctuation."""
    return re.sub(r"\W", "", unquote(section)).casefold()
