"""Point a page's links and pictures at the site's own files."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from urllib.parse import quote, unquote, urlsplit

from bs4 import Tag

from helpers.commands.site.blocks import Block
from helpers.commands.site.references import target_of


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
        page = posixpath.relpath(page_name(target), posixpath.dirname(source))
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


def _local(
    blocks: list[Block], source: str, name: str, attribute: str
) -> Iterator[tuple[Tag, str, str]]:
    """Each tag that refers to a file of the course, with that file's path and the fragment."""
    for block in blocks:
        for tag in block.html.select(f"{name}[{attribute}]"):
            address = str(tag[attribute])
            if target := target_of(address, source):
                yield tag, target, unquote(urlsplit(address).fragment)
