"""The labels in a lesson's SVG diagrams, and the room that each one has."""

import html
import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from helpers.commands.translation.paragraphs import MARKDOWN
from helpers.replay.folder import digest
from toolcalling.text import printable

NARROWEST = 0.75  # of its natural width. A line that is squeezed more is hard to read.
_MARGIN = 4
_BEFORE_ANCHOR = {"middle": 0.5, "end": 1.0}  # how much of a line lies to the left of its x
_STAMP = b"\n<!-- translated "


@dataclass(frozen=True)
class Label:
    """Lines that stand one under another in the same style, and so may be one sentence."""

    lines: list[Any]  # the document's text nodes

    @property
    def text(self) -> str:
        return "\n".join(" ".join(line.data.split()) for line in self.lines)

    def faults(self, translation: str) -> Iterator[str]:
        if translation.count("\n") >= len(self.lines):
            yield "it has more lines than the English"
        for line, words, room in self.layout(translation):
            if (share := room / (_width(line, words) or 1)) < NARROWEST:
                yield f"its diagram has room for about {int(share * len(words))} letters of {words}"

    def layout(self, translation: str) -> Iterator[tuple[Any, str, float]]:
        """Each line, with its new words and its room. Words for further lines join the last."""
        rows = [
            printable(" ".join(row.split())) for row in translation.split("\n", len(self.lines) - 1)
        ]
        for line, words in zip(self.lines, rows + [""] * len(self.lines), strict=False):
            yield line, words, _room(line)


def shown_in(lessons: Mapping[str, Any]) -> dict[str, str]:
    """Each SVG under notebooks/ that these show, by its path in the course, with its lesson."""
    shown: dict[str, str] = {}
    for name, notebook in sorted(lessons.items()):
        for cell in notebook.cells:
            if cell.cell_type == "markdown" and ".svg" in cell.source:
                for source in re.findall(r"""src=["'](.+?)["']""", MARKDOWN.render(cell.source)):
                    path = posixpath.normpath(f"notebooks/{unquote(html.unescape(source))}")
                    if path.startswith("notebooks/") and path.endswith(".svg"):
                        shown.setdefault(path, Path(name).stem)
    return shown


def labels_in(svg: bytes) -> list[Label]:
    """Code, which is in a monospace font, is left out. A file that is not XML has no labels."""
    try:
        document = minidom.parseString(svg)
    except (ExpatError, LookupError, ValueError):  # the last two, for its encoding
        return []
    groups: list[list[Any]] = []
    for line in _lines(document):
        if not re.search("mono|courier", _style(line, "font-family"), re.IGNORECASE):
            if not (groups and _continues(groups[-1][-1], line)):
                groups.append([])
            groups[-1].append(line)
    return [label for label in map(Label, groups) if re.search("[A-Za-z]{2}", label.text)]


def translate(svg: bytes, translations: Mapping[str, str]) -> bytes:
    """A line that would overflow its room is made narrower."""
    changes = [  # all are measured while their neighbours are still in English
        change
        for label in (labels_in(svg) if translations else [])
        if translations.get(label.text, label.text) != label.text
        for change in label.layout(translations[label.text])
    ]
    if not changes:
        return svg
    for line, words, room in changes:
        if _width(line, words) > room:
            line.parentNode.setAttribute("textLength", f"{room:.0f}")
            line.parentNode.setAttribute("lengthAdjust", "spacingAndGlyphs")
        line.data = line.data.replace(line.data.strip(), words)
    content: bytes = line.ownerDocument.toxml("utf-8")
    return content + _STAMP + f"{digest(content)} -->\n".encode()


def is_as_translated(content: bytes) -> bool:
    """Whether `translate` wrote this, and nobody has edited it since."""
    if not content.rstrip().endswith(b"-->"):
        return False
    svg, _, stamp = content.replace(b"\r\n", b"\n").rpartition(_STAMP)  # git may change line ends
    return stamp.startswith(digest(svg).encode())


def _lines(node: Any) -> Iterator[Any]:
    for child in node.childNodes:
        if child.nodeType != child.TEXT_NODE:
            yield from _lines(child)
        elif node.localName in ("title", "text", "tspan", "textPath") and child.data.strip():
            yield child


def _continues(above: Any, line: Any) -> bool:
    if (text := _text_element(line)) is _text_element(above):
        return True
    names = ("x", "text-anchor", "font-size", "font-weight", "fill", "class", "transform")
    is_alike = all(_style(above, name) == _style(line, name) for name in names)
    drop = _number(line, "y") - _number(above, "y")
    return is_alike and text.localName == "text" and 0 < drop < 1.7 * _size(line)


def _room(line: Any) -> float:
    """How wide it can grow before it meets an edge, a line or another label."""
    if line.parentNode.localName == "title":
        return inf
    x, share = _number(line, "x"), _BEFORE_ANCHOR.get(_style(line, "text-anchor"), 0.0)
    walls = [] if _style(line, "transform") else _walls(line)
    left = min((x - wall - _MARGIN for wall in walls if wall < x), default=inf)
    right = min((wall - x - _MARGIN for wall in walls if wall > x), default=inf)
    room = min(left / share if share else inf, right / (1 - share) if share < 1 else inf)
    english = _width(line, line.data.strip())
    return max(room, english) if room < inf else 1.5 * english


def _walls(line: Any) -> list[float]:
    """The x of each thing that is level with this line."""
    document, y = line.ownerDocument, _number(line, "y") - _size(line) / 3
    frame = _numbers(document.documentElement.getAttribute("viewBox"))
    walls = [frame[0], frame[0] + frame[2]] if len(frame) == 4 else []
    for shape in document.getElementsByTagName("*"):
        for (x1, y1), (x2, y2) in pairwise(_corners(shape)):
            if min(y1, y2) < y < max(y1, y2):
                walls.append(x1 + (x2 - x1) * (y - y1) / (y2 - y1))
    for other in _lines(document):
        if other is not line and abs(_number(other, "y") - _number(line, "y")) < _size(line):
            (_, start), (end, _) = sorted([_ends(line), _ends(other)])
            if not any(start < wall < end for wall in walls):
                walls.append((start + end) / 2)  # both may grow, so each gets half of the gap
    return walls


def _corners(shape: Any) -> list[tuple[float, float]]:
    def read(*names: str) -> list[float]:
        return [(_numbers(shape.getAttribute(name)) or [0])[0] for name in names]

    if shape.localName == "rect":
        x, y, width, height = read("x", "y", "width", "height")
        return [(x, y), (x, y + height), (x + width, y + height), (x + width, y)]
    is_line = shape.localName == "line"
    points = read("x1", "y1", "x2", "y2") if is_line else _numbers(shape.getAttribute("points"))
    return list(zip(points[::2], points[1::2], strict=False))


def _ends(line: Any) -> tuple[float, float]:
    width = _width(line, line.data.strip())
    left = _number(line, "x") - width * _BEFORE_ANCHOR.get(_style(line, "text-anchor"), 0.0)
    return left, left + width


def _width(line: Any, words: str) -> float:
    """In Helvetica, to within a few per cent. Only the reader's browser knows the font."""

    def ems(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF":
            return 1.0
        narrow, wide = (0.34, 0.59) if is_bold else (0.28, 0.55)
        if letter in " .,:;'!()fiíjlrtI":
            return narrow
        return wide + 0.2 if re.match("[mwA-Z]", letter) else wide

    is_bold = _style(line, "font-weight") in ("bold", "600", "700")
    return _size(line) * sum(map(ems, words))


def _text_element(line: Any) -> Any:
    element = line.parentNode
    return _text_element(element) if element.localName in ("tspan", "textPath") else element


def _style(node: Any, name: str) -> str:
    """The nearest value, from a style or an attribute. Style sheets are not read."""
    while (node := node.parentNode).nodeType == node.ELEMENT_NODE:
        styled = re.search(rf"(?:^|;)\s*{name}\s*:([^;]+)", node.getAttribute("style"))
        if value := styled[1].strip() if styled else node.getAttribute(name):
            return str(value)
    return ""


def _size(line: Any) -> float:
    return _number(line, "font-size") or 16


def _number(line: Any, name: str) -> float:
    return (_numbers(_style(line, name)) or [0])[0]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?\d*\.?\d+", text)]
