"""Shapes and text on a white card, as an SVG picture."""

import base64
import html
import unicodedata
from collections.abc import Sequence

from helpers.teaching.views import View
from toolcalling.text import printable

_INK = "#111827"
_FONT_SIZE = 17


def text_width(text: str) -> float:
    """A generous guess, since only the reader's browser knows the font."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return _FONT_SIZE * (wide + 0.54 * (len(text) - wide))


class Drawing:
    def __init__(self, height: float) -> None:
        self.width, self.height = 0.0, height
        self._shapes: list[str] = []

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", bold: bool = False
    ) -> None:
        """`y` is the middle of the letters."""
        self._shapes.append(
            f'<text x="{x:.1f}" y="{y + _FONT_SIZE / 3:.1f}" text-anchor="{anchor}" '
            f'font-weight="{700 if bold else 400}">{html.escape(printable(text))}</text>'
        )

    def box(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        self._shapes.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{fill}"/>'
        )

    def dot(self, x: float, y: float, fill: str) -> None:
        self._shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{fill}"/>')

    def line(
        self,
        points: Sequence[tuple[float, float]],
        colour: str = _INK,
        dashes: str = "",
        width: float = 1.5,
    ) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._shapes.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
            f'stroke-dasharray="{dashes or "none"}"/>'
        )

    def view(self, description: str) -> View:
        width, height = round(self.width), round(self.height)
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" fill="{_INK}" font-size="{_FONT_SIZE}" '
            'font-family="Helvetica, Arial, Liberation Sans, sans-serif">'
            f'<rect x="1" y="1" width="{width - 2}" height="{height - 2}" rx="10" fill="#ffffff" '
            f'stroke="#d1d5db"/>{"".join(self._shapes)}</svg>'
        )
        # Jupyter strips an <svg> from a notebook that is not trusted yet, but shows an <img>.
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        alt = html.escape(printable(description))
        return View(f'<img src="{source}" alt="{alt}" style="max-width:100%">', description)
