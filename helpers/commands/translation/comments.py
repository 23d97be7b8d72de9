"""An HTML comment is the author's note to themselves, so it is not translated or published."""

import re

from helpers.commands.translation.paragraphs import MARKDOWN

_OPENING = re.compile(r"(?:(?<=\S)[ \t]+)?(?<!\\)<!(?=--)")
_MARK = "\ue000\ue001"  # characters of no script, by which to find a place again after parsing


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
