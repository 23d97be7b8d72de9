"""A notebook's cells as blocks of HTML, for its page and, grouped by topic, for its slides."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import Any, Literal

from bs4 import BeautifulSoup, Tag
from bs4.element import PreformattedString
from nbconvert.filters import ansi2html
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from helpers.commands.shared.originals import slide_type
from helpers.commands.site.markup import markdown
from helpers.teaching.language import with_labels

Kind = Literal["section", "prose", "folded", "code", "output"]
HEADINGS = ["h1", "h2", "h3"]
SHORT_CODE = 22  # characters, which fit a table's column on a phone
PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True)
class Block:
    kind: Kind  # a section is prose that begins with a heading
    html: Tag
    slide_type: str | None


def to_blocks(cells: list[Any], translate: Callable[[str], str]) -> list[Block]:
    """`translate` is given the fixed words of each figure."""
    blocks = []
    for cell in cells:
        slide = slide_type(cell)
        for kind, html in _parts(cell, translate):
            _label_tables(html)
            _keep_names_whole(html)
            html["class"] = f"block {kind}"
            blocks.append(Block(kind, html, slide))
            slide = slide if slide == "skip" else None
    return blocks


def _parts(cell: Any, translate: Callable[[str], str]) -> Iterator[tuple[Kind, Tag]]:
    if not cell.source.strip():
        return
    if cell.cell_type == "markdown":
        yield from _sections(_parse(markdown(cell.source, cell.get("attachments"))))
    elif cell.cell_type == "code":
        yield "code", _code(cell.source)
        if cell.outputs:
            together = Tag(name="div")
            for output in cell.outputs:
                together.append(_parse(with_labels(_output(output), translate)))
            yield "output", together


def _sections(prose: Tag) -> Iterator[tuple[Kind, Tag]]:
    """Cut before each heading."""
    parts = [_parse("")]
    for node in list(prose.children):
        if isinstance(node, Tag) and node.name in HEADINGS:
            parts.append(_parse(""))
        parts[-1].append(node)
    for part in parts:
        if first := part.find():
            kind: Kind = "folded" if first.name == "details" else "prose"
            yield "section" if first.name in HEADINGS else kind, part


def _code(source: str) -> Tag:
    block = Tag(name="div")
    block.append(
        PreformattedString(_highlight(source))
    )  # kept as it is, with no time spent parsing
    return block


@cache  # every language shows the same code
def _highlight(source: str) -> str:
    html = highlight(source, PythonLexer(), HtmlFormatter())
    # Names, punctuation and spaces have no colour, and their tags are a third of a page.
    return re.sub(r'<span class="[npw]">([^<]*)</span>', r"\1", html)


def _output(output: Any) -> str:
    if output.output_type == "stream":
        return _text(output.text)
    if output.output_type == "error":
        return _text("\n".join(output.traceback))
    # A widget needs a kernel, so the site shows the view that was saved with it.
    data = output.data
    if "text/html" in data:
        return str(data["text/html"])
    if source := data.get("text/markdown") or data.get("text/latex"):
        return markdown(source)
    if kind := next((kind for kind in PICTURES if kind in data), None):
        encoded = base64.b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind]
        alt = output.metadata.get(kind, {}).get("alt") or data.get("text/plain", "")
        return f'<img src="data:{kind};base64,{escape(encoded.strip())}" alt="{escape(alt)}">'
    return _text(data.get("text/plain", ""))


def _text(text: str) -> str:
    return f"<pre>{ansi2html(text)}</pre>"


def _label_tables(html: Tag) -> None:
    """Give each cell its column's name, so that a phone can show a wide table a row at a time."""
    for table in html.find_all("table"):
        heads = table.select("thead tr:last-child > th")
        names = [head.get_text().strip() for head in heads]
        for head, name in zip(heads, names, strict=True):
            head.name = "th" if name else "td"  # a screen reader would announce an empty heading
        rows = [row.find_all(recursive=False) for row in table.select("tbody > tr")]
        if len(names) > 2:
            table["data-wide"] = ""
            for row in rows:
                for cell, name in zip(row, names, strict=False):
                    cell["data-column"] = name
        elif _holds_definitions([row for row in rows if len(row) == 2]):
            table["data-wide"] = "terms"


def _holds_definitions(rows: list[Any]) -> bool:
    """Beside a long term in any row, a sentence would get only a word or two to a line."""
    has_long_term = any(len(term.get_text()) > 12 for term, _ in rows)
    return has_long_term and any(len(meaning.get_text()) > 60 for _, meaning in rows)


def _keep_names_whole(html: Tag) -> None:
    """In a sentence, short code stays on one line, and long code breaks only between its names."""
    for code in html.find_all("code"):
        if not (text := code.string) or code.find_parent("pre"):
            continue
        if len(text) <= SHORT_CODE:
            code["class"] = "short"
            continue
        code.clear()
        for name in filter(None, re.split(r"( )|(?<=[./(,=])(?=\w)", text)):
            whole = Tag(name="span", attrs={"class": "short"})  # or it would break at a hyphen
            whole.string = name
            code.append(whole if "-" in name and len(name) <= SHORT_CODE else name)
            if name[-1] in "./(,=":
                code.append(Tag(name="wbr", can_be_empty_element=True))


def _parse(html: str) -> Tag:
    """Each part is parsed alone, so that a tag left open cannot swallow the rest of the page."""
    soup = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    block = soup.new_tag("div")
    block.extend(list(soup.children))
    block.find_all(recursive=False)[0].unwrap()
    return block


def group_slides(blocks: list[Block]) -> list[list[Block]]:
    shown = [block for block in blocks if block.slide_type != "skip"]
    groups: list[list[Block]] = []
    for block, following in zip(shown, [*shown[1:], None], strict=False):
        # Other prose comments on the last output, so it stays with that.
        introduces_code = block.kind == "prose" and following and following.kind == "code"
        chosen = block.slide_type in ("slide", "subslide")
        starts = introduces_code or block.kind == "section"
        if not groups or chosen or (starts and not _is_bare_heading(groups[-1][-1])):
            groups.append([])
        groups[-1].append(block)
    return groups


def _is_bare_heading(block: Block) -> bool:
    return block.kind == "section" and len(block.html.find_all(recursive=False)) == 1
