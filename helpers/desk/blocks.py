"""What a reader of an HTML page sees, as blocks of plain text."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

TITLE = 0  # the level above the first level of headings

_LEVELS = {"title": TITLE, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_BLOCKS = {*_LEVELS, "p", "pre", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr"}
_BLOCKS |= {"div", "section", "article", "aside", "main", "header", "footer", "address", "hr"}
_BLOCKS |= {"details", "summary", "figure", "figcaption", "caption"}
_EMPTY = {
    "area",
    "base",
    "br",
    "col",
    "embed",
    "hr",
    "img",
    "input",
    "link",
    "meta",
    "source",
    "wbr",
}
_NOT_CONTENT = {"script", "style", "template", "noscript", "svg", "nav", "select", "del", "s"}
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*(hidden|collapse)", re.IGNORECASE)
# HTML lets these go without an end tag: the next one ends the last.
_ENDS = {"li": {"li"}, "dt": {"dt", "dd"}, "dd": {"dt", "dd"}, "tr": {"tr", "td", "th"}}
_ENDS |= {"td": {"td", "th"}, "th": {"td", "th"}}


class Unreadable(Exception):
    """Its words say what is wrong with the file."""


class Block(NamedTuple):
    text: str
    level: int | None = None  # of a heading
    page: int | None = None
    lead: str = ""  # what it needs to be understood, such as its table's first row


@dataclass(eq=False)
class _Element:
    """One that is open. It takes all but its tag from its parent, unless it sets its own."""

    tag: str
    is_hidden: bool = False
    is_main: bool = False
    is_code: bool = False
    is_cell: bool = False
    level: int | None = None
    lead: str = ""
    link: str = ""
    number: int = 0  # of a list's latest item


def from_html(html: str, folder: Path | None = None) -> list[Block]:
    """If the page marks its main part, the rest is left out. Its links start from `folder`."""
    page = _Page()
    if re.search(r"<style|<link", html, re.IGNORECASE):
        from .stylesheets import hidden_places  # slow to load, and Markdown seldom needs it

        page.hidden_places = hidden_places(html, folder)
    page.feed(html)
    page.close()
    page.end_block()
    return page.main if any(block.level != TITLE for block in page.main) else page.blocks


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self.main: list[Block] = []
        self.open = [_Element("")]
        self.words: list[str] = []  # of the block that is being read
        self.bullet = ""
        self.hidden_places: set[tuple[int, int]] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while (last := self.open[-1].tag) in _ENDS.get(tag, ()) or (
            last == "p" and (tag in _BLOCKS or tag in _ENDS)
        ):
            self.close_element()
        parent, given = self.open[-1], {name: value or "" for name, value in attrs}
        is_hidden = (
            parent.is_hidden or _is_hidden(tag, given) or self.getpos() in self.hidden_places
        )
        if not is_hidden:
            self.separate(tag, given)
        if tag in _EMPTY:
            return
        element = _Element(
            tag,
            is_hidden,
            is_main=parent.is_main or tag in ("main", "title") or given.get("role") == "main",
            is_code=parent.is_code or tag == "pre",
            is_cell=parent.is_cell or tag in ("td", "th"),
            level=_LEVELS.get(tag, parent.level),
            lead="" if tag == "table" else parent.lead,
            link=given.get("href", ""),
        )
        before = self.blocks[-1].text if self.blocks else ""
        if tag == "dd" or (tag in ("ul", "ol") and before.endswith((":", "："))):
            element.lead = before
        if tag == "ol" and given.get("start", "").isdecimal():
            element.number = int(given["start"][:9]) - 1
        self.open.append(element)

    def separate(self, tag: str, given: dict[str, str]) -> None:
        """Whatever goes before this element's own text."""
        parent = self.open[-1]
        if tag in _LEVELS or tag == "tr" or (tag in _BLOCKS and not parent.is_cell):
            self.end_block()
        elif tag in _BLOCKS:
            self.words.append(" ")
        if tag in ("td", "th"):
            self.words.append(" | " if self.words else " ")
        elif tag == "li" and not parent.is_cell:
            parent.number += 1
            depth = sum(element.tag == "li" for element in self.open)
            self.bullet = "  " * depth + (f"{parent.number}. " if parent.tag == "ol" else "- ")
        elif tag == "br":
            self.words.append("\n")
        elif tag == "img":
            self.handle_data(given.get("alt", ""))

    def handle_data(self, data: str) -> None:
        if not self.open[-1].is_hidden and (self.words or data.strip() or self.open[-1].is_code):
            self.words.append(data)

    def handle_endtag(self, tag: str) -> None:
        if any(element.tag == tag for element in reversed(self.open)):
            while self.close_element() != tag:
                pass

    def close_element(self) -> str:
        element = self.open[-1]
        tag, link = element.tag, element.link
        if tag == "a" and link.startswith(("https://", "http://")) and link not in self.words[-1:]:
            self.handle_data(f" ({link})" if element.level is None else "")
        if element.is_hidden:
            pass
        elif tag == "tr":
            row = self.end_block()
            table = next((one for one in reversed(self.open) if one.tag == "table"), element)
            for one in self.open[self.open.index(table) :]:
                one.lead = one.lead or row
        elif tag in _LEVELS or (tag in _BLOCKS and not element.is_cell):
            self.end_block()
        self.open.pop()
        return tag

    def end_block(self) -> str:
        element, text = self.open[-1], "".join(self.words)
        text = text.strip("\n").rstrip() if element.is_code else " ".join(text.split())
        self.words = []
        if text:
            bullet = self.bullet if element.level is None else ""
            self.blocks.append(Block(bullet + text, element.level, lead=element.lead))
            self.bullet = ""
            if element.is_main:
                self.main.append(self.blocks[-1])
        return text


def _is_hidden(tag: str, given: dict[str, str]) -> bool:
    return (
        tag in _NOT_CONTENT
        or "hidden" in given
        or given.get("aria-hidden") == "true"
        or given.get("role") in ("navigation", "search")
        or given.get("class") == "headerlink"  # the ¶ after a heading
        or bool(HIDING_STYLE.search(given.get("style", "")))
    )
