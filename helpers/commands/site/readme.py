"""The site's table of contents is the README's: the course folder's own, and the shipped one."""

import re
from collections.abc import Iterator
from pathlib import Path

from helpers.commands.site.references import linked_from
from helpers.commands.translation.paragraphs import paragraphs, without_comments
from helpers.replay.folder import SHIPPED
from toolcalling.files import read_text

_LESSON_ROW = re.compile(r"(?m)^\| *(\*\*)?\[[^]]*\]\(notebooks/([^)]+)\)")

Part = tuple[str, ...]  # in Markdown: its heading, and its line if it has one. Empty for no part.


class Readme:
    def __init__(self, root: Path) -> None:
        paths = dict.fromkeys([root / "README.md", SHIPPED / "README.md"])
        texts = [without_comments(read_text(path)) for path in paths if path.is_file()]
        rows = [row for text in texts for row in _rows(text)]
        self.short_route = {name for name, is_bold, _ in rows if is_bold}
        self.parts: dict[str, Part] = {}  # of each lesson that is listed, in order
        for name, _, part in rows:
            self.parts.setdefault(name, part)
        # The list under "Manual" comes before any mention in passing.
        places = [*(text.partition("\n## Manual")[2] for text in texts), *texts]
        self.links = [name for place in places for name in linked_from(place, "README.md")]

    def in_order(self, lessons: list[Path]) -> list[Path]:
        """Any that it does not list come last."""
        order = [*self.parts, *(path.name for path in lessons)]
        return sorted(lessons, key=lambda path: order.index(path.name))


def _rows(readme: str) -> Iterator[tuple[str, bool, Part]]:
    """A part is a ### section that lists lessons. Its line is the paragraph under the heading."""
    for section in re.split(r"(?m)^(?=#{1,3} )", readme):
        if rows := _LESSON_ROW.findall(section):
            opening = paragraphs(section.partition("\n|")[0])[:2]
            part = tuple(opening) if section.startswith("### ") else ()
            yield from ((name, bool(bold), part) for bold, name in rows)
