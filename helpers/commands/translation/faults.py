"""What a translation must keep of its English, however freely it is worded."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from markdown_it.token import Token
from nbconvert.filters import markdown2html_mistune

from helpers.commands.translation.paragraphs import MARKDOWN

# 16.2 may become 16,2, and 44,990 may become 44.990.
_NUMBER = re.compile(r"[0-9]+(?:[.,\u00a0\u202f][0-9]+)*")
_CODE_IN_PLAIN_TEXT = re.compile(r"[a-z]\w*_\w+|\b(?:None|True|False)\b", re.ASCII)


def faults(english: str, translation: str, is_markdown: bool) -> list[str]:
    found = []
    # A number that the English spells out may be written in figures, so only a loss counts.
    if lost := _numbers(english) - _numbers(translation):
        found.append(f"it lacks the number {', '.join(lost)}")
    if not is_markdown:
        names = [set(_CODE_IN_PLAIN_TEXT.findall(text)) for text in (english, translation)]
        return found + [f"it lacks the name {name}" for name in sorted(names[0] - names[1])]
    for what, parts in _KEPT.items():
        before, after = (Counter(parts(text)) for text in (english, translation))
        if differing := (before - after) + (after - before):
            found.append(f"its {what} differ: {', '.join(differing)}")
    return found


def _numbers(text: str) -> Counter[str]:
    return Counter(re.sub(r"\D", "", number) for number in _NUMBER.findall(text))


@lru_cache(maxsize=8)  # each of _KEPT reads the same two texts
def _tokens(markdown: str) -> list[Token]:
    blocks = MARKDOWN.parse(markdown)
    return [token for block in blocks for token in [block, *(block.children or [])]]


def _code(markdown: str) -> list[str]:
    return [t.content for t in _tokens(markdown) if t.type in ("code_inline", "fence")]


def _links(markdown: str) -> list[str]:
    return [str(link) for t in _tokens(markdown) if (link := t.attrGet("href") or t.attrGet("src"))]


def _layout(markdown: str) -> list[str]:
    """Headings, rows, items and bold. Italics are left out: Chinese and Japanese do without."""
    tags = [t.tag for t in _tokens(markdown) if t.nesting == 1 and t.tag != "em"]
    html = " ".join(t.content for t in _tokens(markdown) if t.type.startswith("html"))
    return [f"<{tag}>" for tag in tags + re.findall(r"<(/?\w+)", html)]


def _stray_marks(markdown: str) -> list[str]:
    """As in **注意。**次, where Markdown takes a mark between punctuation and a letter for text."""
    in_jupyter = "".join(t.content for t in _tokens(markdown) if t.type == "text")
    on_the_site = re.sub(r"(?s)<(code|pre).*?</\1>|<[^>]*>", "", markdown2html_mistune(markdown))
    return re.findall(r"[*`$]|(?<![A-Za-z0-9])_", in_jupyter + on_the_site)


_KEPT: dict[str, Callable[[str], list[str]]] = {
    "code spans": _code,
    "links": _links,
    "layout and bold": _layout,
    "unrendered marks": _stray_marks,
}
