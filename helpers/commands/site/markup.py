"""Markdown and LaTeX as HTML. Maths becomes MathML, which browsers draw with no script."""

import html
import re
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


def markdown(source: str, attachments: Any = None) -> str:
    renderer = _Renderer(escape=False, exclude_anchor_links=True, attachments=attachments)
    return MarkdownWithMath(renderer).render(source)


def maths(latex: str, display: str) -> str:
    try:
        element = convert_to_element(latex, display=display)
    except Exception:  # the library's errors have no common base
        return f"<code>{html.escape(latex)}</code>"
    # Its symbols are character references. Its own `convert` would unescape \text{<b>} too.
    return re.sub(r"&amp;(#x\w+;)", r"&\1", tostring(element, encoding="unicode"))


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return maths(body, "inline")

    def block_math(self, body: str) -> str:
        return maths(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return maths(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")
