"""What the front page takes from the lessons and from the README's parts."""

import re
from dataclasses import dataclass

from bs4 import BeautifulSoup, Tag
from markupsafe import Markup

from helpers.commands.site.blocks import Block
from helpers.commands.site.markup import markdown
from helpers.commands.site.readme import Part
from helpers.commands.translation.translator import Translator
from helpers.teaching.views import FIGURE


@dataclass(frozen=True)
class Heading:
    """A part, as in "Part 2", "Build an assistant" and "Write the loop…"."""

    number: str
    title: str
    line: str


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
