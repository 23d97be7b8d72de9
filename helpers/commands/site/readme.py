"""The site's table of contents is the README's: the course folder's own, and the shipped one."""

import re
from pathlib import Path

from helpers.commands.site.references import linked_from
from helpers.files import SHIPPED
from toolcalling.files import read_text

_LESSON_ROW = re.compile(r"(?m)^\| *(\*\*)?\[[^]]*\]\(notebooks/([^)]+)\)")


class Readme:
    def __init__(self, root: Path) -> None:
        paths = dict.fromkeys([root / "README.md", SHIPPED / "README.md"])
        texts = [read_text(path) for path in paths if path.is_file()]
        rows = [row for text in texts for row in _LESSON_ROW.findall(text)]
        self._lessons = [name for _, name in rows]
        self.core_path = {name for bold, name in rows if bold}
        # The list under "Manual" comes before any mention in passing.
        parts = [*(text.partition("\n## Manual")[2] for text in texts), *texts]
        self.links = [name for part in parts for name in linked_from(part, "README.md")]

    def in_order(self, lessons: list[Path]) -> list[Path]:
        """Any that it does not list come last."""
        order = [*self._lessons, *(path.name for path in lessons)]
        return sorted(lessons, key=lambda path: order.index(path.name))
