"""Write the front page, the lessons' pages and the slides, once for each language."""

import re
import shutil
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
from bs4 import BeautifulSoup, Tag
from markupsafe import Markup
from nbformat.v4 import new_markdown_cell
from pygments.formatters import HtmlFormatter

from helpers.commands.shared.editions import SHEET
from helpers.commands.shared.notebooks import needs_sandbox
from helpers.commands.site import links
from helpers.commands.site.blocks import Block, group_slides, to_blocks
from helpers.commands.site.lite import lite_address
from helpers.commands.site.markup import markdown
from helpers.commands.site.readme import Part
from helpers.commands.site.sources import Sources
from helpers.commands.translation.languages import NAMES, html_lang
from helpers.commands.translation.translator import NOTICE, Translator
from helpers.replay.folder import write_new
from helpers.teaching.views import FIGURE
from toolcalling.text import printable

HERE = Path(__file__).parent
CODE_STYLES = {"light": "xcode", "dark": "github-dark"}


@dataclass(frozen=True)
class Heading:
    """A part, as in "Part 2", "Build an assistant" and "Write the loop…"."""

    number: str
    title: str
    line: str


@dataclass(frozen=True)
class Entry:
    """What the index knows of a page."""

    title: str
    language: str
    is_lesson: bool
    is_on_short_route: bool
    part: Heading | None
    question: str | None
    minutes: int | None
    page: str  # this and `slides` are from the top of the language's folder
    slides: str | None
    lite: str | None  # from the top of the site


class Site:
    """One language is at the top, and each of the others has a folder laid out alike."""

    def __init__(self, folder: Path, sources: Sources, top: str, lite: bool) -> None:
        self.folder, self.sources, self.lite = folder, sources, lite
        self.homes = {code: "" if code == top else f"{code}/" for code in sources.languages}
        self.shown: set[str] = set()
        self.linked: set[str] = set()
        self.english_sections: dict[str, list[str]] = {}
        self.minutes: dict[str, int | None] = {}  # read from the English, which is written first
        self.templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(HERE / "templates"), autoescape=True, trim_blocks=True
        )
        self.templates.globals.update(homes=self.homes, names=NAMES, html_lang=html_lang)

    @property
    def files(self) -> set[str]:
        """What the pages show or link to, and may."""
        return (self.shown | self.linked) & {*self.sources.files}

    def write(self) -> None:
        translators = [Translator(language) for language in self.homes]
        for translator in translators:
            self._write_language(translator)
        for name in sorted(self.shown - {*self.sources.files}):
            print(printable(f"A page shows {name!r}, which is not a picture in the course folder."))
        for name in self.files:
            for home, translator in zip(self.homes.values(), translators, strict=True):
                write_new(self.folder / home / name, self.sources.read_in(translator, name))
        _write_static_files(self.folder)

    def _write_language(self, translator: Translator) -> None:
        lessons, manual = self.sources.lessons(translator), self.sources.manual(translator)
        cells = {f"notebooks/{name}": notebook.cells for name, notebook in lessons.items()}
        cells |= {name: [new_markdown_cell(text)] for name, text in manual.items()}
        decks = {links.page_name(source) for source in cells if _is_taught(Path(source))}
        entries, opening = [], None
        pages = {source: to_blocks(cells[source], translator.text) for source in cells}
        sections = {source: links.name_sections(blocks) for source, blocks in pages.items()}
        if translator.language == "en":  # a translation keeps the English's links
            for fault in links.faults(pages, self.sources.files, self.sources.root):
                print(printable(fault))
        for source, blocks in pages.items():
            links.add_names(blocks, self.english_sections.setdefault(source, sections[source]))
            self.shown |= links.files_used(blocks, source, "src")
            self.linked |= links.files_used(blocks, source, "href")
            links.point_links(blocks, source, {*cells, "README.md"}, self.sources.files)
            lesson = lessons.get(source.removeprefix("notebooks/"))
            runs = self.lite and lesson is not None and not needs_sandbox(lesson)
            entry = self._entry(source, blocks, translator, runs)
            entries.append(entry)
            if source.startswith("notebooks/00") and (figure := first_figure(blocks)):
                opening = opening or {"lesson": entry, "figure": figure}
            self._write(translator, entry.page, "page", entry=entry, body=_join(blocks))
            if entry.slides:
                links.point_at_slides(blocks, source, decks)
                groups = map(_join, group_slides(blocks))
                self._write(translator, entry.slides, "slides", entry=entry, groups=groups)
        notice = Markup(markdown(translator.text(NOTICE)))
        listed = groupby((entry for entry in entries if entry.is_lesson), lambda entry: entry.part)
        parts = [(part, list(some)) for part, some in listed]
        values = {"entries": entries, "parts": parts, "opening": opening, "notice": notice}
        self._write(translator, "index.html", "index", **values)

    def _entry(self, source: str, blocks: list[Block], translator: Translator, runs: bool) -> Entry:
        language = translator.language
        path, page = Path(source), links.page_name(source)
        is_lesson = path.suffix == ".ipynb"
        is_taught = _is_taught(path)
        titles = (heading.get_text() for heading in links.headings(blocks) if heading.name == "h1")
        named = path.stem.rpartition(".")[2]  # as in start.es.md
        if question := question_in(blocks) if is_lesson else None:
            question["class"] = "question"
        if not (is_taught and translator.has(path.stem)):
            language = named if named in NAMES else "en"
        return Entry(
            title=next(titles, path.stem),
            language=language,
            is_lesson=is_lesson,
            is_on_short_route=path.name in self.sources.readme.short_route,
            part=heading_of(self.sources.part_of(path.name), translator),
            question=question.text if question else None,
            minutes=self.minutes.setdefault(source, minutes_in(blocks)),
            page=page,
            slides=links.slides_name(page) if is_taught else None,
            lite=lite_address(self.sources, language, path.name) if runs else None,
        )

    def _write(self, translator: Translator, name: str, template: str, **values: Any) -> None:
        place = self.homes[translator.language] + name
        text = self.templates.get_template(f"{template}.html").render(
            _=translator.text,
            language=translator.language,
            name=name,
            top="../" * place.count("/"),
            home="../" * name.count("/"),
            **values,
        )
        (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / place).write_bytes(text.encode(errors="replace"))


def _is_taught(source: Path) -> bool:
    """Whether this page gets slides and translations."""
    return source.suffix == ".ipynb" or source.name == SHEET


def _join(blocks: list[Block]) -> Markup:
    return Markup("\n".join(str(block.html) for block in blocks))


def _write_static_files(folder: Path) -> None:
    for path in (HERE / "static").glob("*.*"):
        shutil.copyfile(path, folder / path.name)
    with (folder / "course.css").open("a", encoding="utf-8") as styles:
        for theme, style in CODE_STYLES.items():
            rules = HtmlFormatter(style=style).get_token_style_defs(".highlight")
            print(f"@media (prefers-color-scheme: {theme}) {{", *rules, "}", sep="\n", file=styles)
    (folder / ".nojekyll").touch()  # or GitHub Pages leaves out names that begin with _


def heading_of(part: Part, translator: Translator) -> Heading | None:
    if not part:
        return None
    texts = [BeautifulSoup(markdown(translator.text(entry)), "html.parser").text for entry in part]
    *number, title = re.split(r": |：", texts[0].strip(), maxsplit=1)
    return Heading("".join(number), title, "".join(texts[1:]).strip())


def question_in(blocks: list[Block]) -> Tag | None:
    """The paragraph in bold under the title. In Japanese, its full stop is outside the bold."""
    for paragraph in blocks[0].html.select(":scope > p:has(> strong)") if blocks else []:
        if not re.search(r"\w", "".join(paragraph.find_all(string=True, recursive=False))):
            return paragraph
    return None


def minutes_in(english: list[Block]) -> int | None:
    found = re.search(r"In about (\d+) minutes", english[0].html.text) if english else None
    return int(found[1]) if found else None


def first_figure(blocks: list[Block]) -> Markup | None:
    """With the script that its output brings."""
    for block in blocks:
        if block.kind == "output" and (figure := block.html.find(FIGURE)):
            return Markup(f"{figure}{figure.find_next('script') or ''}")
    return None
