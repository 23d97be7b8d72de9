"""Point a page's links and pictures at the site's own files."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bs4 import Tag

from helpers.commands.site.blocks import Block
from helpers.commands.site.references import target_of

# As in [a](my file.pdf), [a] (b.md) or [a][undefined].
_UNREAD = re.compile(r"\[[^]\n]+\](?:\([^)\n]*\)?| \([^)\s]*[./#]\w[^)\s]*\)|\[[^]\n]*\])")


def anchor(heading: str) -> str:
    """GitHub's name for a section. Jupyter's differs in case and marks, and maps to the same."""
    return re.sub(r"[^\w-]", "", heading.strip().lower().replace(" ", "-"))


def headings(blocks: list[Block]) -> list[Tag]:
    prose = (block for block in blocks if block.kind != "output")
    return [tag for block in prose for tag in block.html.find_all(re.compile(r"^h\d$"))]


def name_sections(blocks: list[Block]) -> list[str]:
    seen: Counter[str] = Counter()
    for heading in headings(blocks):
        name = anchor(heading.get_text())
        heading["id"] = f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1
    return [str(heading["id"]) for heading in headings(blocks)]


def add_names(blocks: list[Block], names: list[str]) -> None:
    """Let translated sections answer to their English names too, which the manual's links use."""
    sections = headings(blocks)
    if len(sections) == len(names):
        taken = {heading["id"] for heading in sections}
        for heading, name in zip(sections, names, strict=True):
            if name not in taken:
                heading.insert(0, Tag(name="span", attrs={"id": name}))


def point_links(
    blocks: list[Block], source: str, pages: Collection[str], files: Collection[str]
) -> None:
    """A link to a file that is not published keeps its words, and stops being a link."""
    for link, target, fragment in _local(blocks, source, "a", "href"):
        if target in files:
            continue
        if target not in pages:
            link.unwrap()
            continue
        page = posixpath.relpath(page_name(target), posixpath.dirname(source) or ".")
        is_heading = not (target == source and any(b.html.find(id=fragment) for b in blocks))
        fragment = anchor(fragment) if is_heading else fragment
        link["href"] = ("" if fragment and target == source else quote(page)) + (
            f"#{quote(fragment)}" if fragment else ""
        )


def point_at_slides(blocks: list[Block], source: str, decks: Collection[str]) -> None:
    """From a slide, a link to a page that has slides leads to those."""
    for link, target, _ in _local(blocks, source, "a", "href"):
        if target in decks:
            page, mark, section = str(link["href"]).partition("#")
            link["href"] = slides_name(page) + mark + section


def slides_name(page: str) -> str:
    return f"{page.removesuffix('.html')}.slides.html"


def page_name(source: str) -> str:
    return "index.html" if source == "README.md" else f"{posixpath.splitext(source)[0]}.html"


def files_used(blocks: list[Block], source: str, attribute: str) -> set[str]:
    return {target for _, target, _ in _local(blocks, source, "", attribute)}


def faults(pages: dict[str, list[Block]], files: Collection[str], root: Path) -> Iterator[str]:
    """Each link that will not work on the site."""
    anchors = {
        source: {tag["id"] for block in blocks for tag in block.html.select("[id]")}
        for source, blocks in pages.items()
    }
    for source, blocks in pages.items():
        for _, target, part in _local(blocks, source, "a", "href"):
            if target in pages:
                if part and not {part, anchor(part)} & anchors[target]:
                    yield f"{source} links to #{part} in {target}, which has no such section."
            elif target != "README.md" and target not in files:
                why = "is not published" if os.path.exists(root / target) else "does not exist"
                yield f"{source} links to {target}, which {why}."
        prose = (block for block in blocks if block.kind not in ("code", "output"))
        for text in (text for block in prose for text in block.html.find_all(string=_UNREAD)):
            if not text.find_parent(["code", "pre", "math"]):
                for written in _UNREAD.findall(text):
                    yield f"{source} has {written}, which Markdown does not take for a link."


def _local(
    blocks: list[Block], source: str, name: str, attribute: str
) -> Iterator[tuple[Tag, str, str]]:
    """Each tag that refers to a file of the course, with that file's path and the fragment."""
    for block in blocks:
        for tag in block.html.select(f"{name}[{attribute}]"):
            address = str(tag[attribute])
            if target := target_of(address, source):
                yield tag, target, unquote(urlsplit(address).fragment)
