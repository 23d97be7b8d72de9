"""Cut Markdown into the pieces that are translated, and put it together again.

An HTML comment is the author's own note, so it is neither translated nor published.
"""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark").enable("table")

_PROSE = ("heading", "paragraph", "bullet_list", "ordered_list", "blockquote", "table")
_SUMMARY = re.compile(r"(?<=<summary>).+?(?=</summary>)")
_ONLY_FOLDS = re.compile(r"(\s|</?details[^>]*>|<summary>.*?</summary>)*")

_OPENING = re.compile(r"(?:(?<=\S)[ \t]+)?(?<!\\)<!(?=--)")
_MARK = "\ue000\ue001"  # characters of no script, by which to find a place again after parsing


def rewrite(markdown: str, change: Callable[[str], str]) -> str:
    """Pass each paragraph, heading, list, table and folded summary through `change`."""
    lines = markdown.split("\n")
    pieces, done = [], 0
    for block in MARKDOWN.parse(markdown):
        if block.level or not block.map:
            continue
        first, last = block.map
        text = "\n".join(lines[first:last]).rstrip("\n")
        if block.type == "html_block" and _ONLY_FOLDS.fullmatch(text):
            changed = _SUMMARY.sub(lambda found: change(found[0]), text)
        elif block.type == "html_block" or block.type.removesuffix("_open") in _PROSE:
            # Wrapping a paragraph differently does not change what it says.
            entry = re.sub(r"(?<![ \\])\n *", " ", text) if block.tag == "p" else text
            changed = text if (changed := change(entry)) == entry else changed
        else:
            continue
        pieces += [*lines[done:first], changed]
        done = first + text.count("\n") + 1
    return "\n".join([*pieces, *lines[done:]])


def paragraphs(markdown: str) -> list[str]:
    found: list[str] = []

    def note(entry: str) -> str:
        found.append(entry)
        return entry

    rewrite(markdown, note)
    return found


def jupyter_anchor(heading: str) -> str:
    """What follows the # in a link to this heading."""
    parts = MARKDOWN.parse(heading)[1].children or []
    return "".join(part.content for part in parts if part.type != "html_inline").replace(" ", "-")


def without_comments(markdown: str) -> str:
    """In code, a comment is an example, and stays."""
    start = 0
    while opening := _OPENING.search(markdown, start):
        start = opening.end()
        _, closing, rest = markdown[start:].partition("-->")
        kind = _token_at(markdown, start + len("--"))
        # One that is never closed hides the rest, but only where Markdown takes it for HTML.
        if kind not in ("code_inline", "code_block", "fence") and (closing or kind == "html_block"):
            markdown, start = markdown[: opening.start()] + rest, opening.start()
    return markdown


def _token_at(markdown: str, place: int) -> str:
    blocks = MARKDOWN.parse(markdown[:place] + _MARK + markdown[place:])
    tokens = (token for block in blocks for token in block.children or [block])
    return next((token.type for token in tokens if _MARK in token.content), "")
