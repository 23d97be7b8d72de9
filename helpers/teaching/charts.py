"""Charts that need no plotting library. The text form holds every number that is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from math import ceil, floor, isfinite, log10

from helpers.teaching.drawing import Drawing, text_width
from helpers.teaching.views import View

__all__ = ["Bars", "bar_chart", "line_chart"]

_FILLS = ("#93c5fd", "#c4b5fd", "#86efac", "#fcd34d")
# Dashes as well as colours, for readers who cannot tell the colours apart.
_LINES = (("#1d4ed8", ""), ("#b45309", "9 5"), ("#15803d", "2 5"), ("#6d28d9", "12 4 2 4"))
_PALE = "#e5e7eb"
_MARGIN = 20
_ROW = 36


@dataclass(frozen=True)
class Bars:
    """One panel of a bar chart. A value of None was not measured.

    With `out_of`, the values are counts, and an interval is two shares from 0 to 1.
    Without it, an interval is in the same unit as the values.
    """

    title: str
    values: Mapping[str, float | None]
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    out_of: int | None = None

    def __post_init__(self) -> None:
        _check(self.title, [*self.values.values(), *self._ends()])
        if stray := self.intervals.keys() - self.values.keys():
            raise ValueError(f"{self.title!r} has an interval for {min(stray)!r}, but no value.")
        if self.out_of is not None and (
            max(filter(None, self.values.values()), default=0) > self.out_of
            or max(self._ends(), default=0) > 1
        ):
            raise ValueError(
                f"{self.title!r} is out of {self.out_of}: no value can be more than that, "
                "and an interval is two shares from 0 to 1."
            )

    def _ends(self) -> list[float]:
        return [end for interval in self.intervals.values() for end in interval]

    def _label(self, name: str) -> str:
        value = self.values.get(name)
        of = f" of {self.out_of}" if self.out_of and value is not None else ""
        return _number(value) + of

    def _describe(self, name: str) -> str:
        ends = [f"{e:.0%}" if self.out_of else _number(e) for e in self.intervals.get(name, ())]
        return f"{name} {self._label(name)}" + (f" ({' to '.join(ends)})" if ends else "")


def bar_chart(*panels: Bars, caption: str = "") -> View:
    """Panels side by side, with one row for each name."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.values))
    if not names:
        raise ValueError("A bar chart needs at least one value.")
    drawing = Drawing(height=56 + _ROW * len(names) + (34 if caption else 8))
    left = _MARGIN + max(map(text_width, names)) + 12
    for row, name in enumerate(names):
        drawing.text(left - 12, _middle(row), name, anchor="end")
    for panel, fill in zip(panels, cycle(_FILLS)):
        left += _draw_panel(drawing, panel, names, left, max(130, 420 / len(panels)), fill)
    drawing.text(_MARGIN, drawing.height - 22, caption)
    drawing.width = max(left, text_width(caption) + 2 * _MARGIN)
    lines = [f"{p.title}: {', '.join(map(p._describe, names))}" for p in panels]
    return drawing.view("\n".join([f"Bar chart. {caption}".strip(), *lines]))


def _draw_panel(
    drawing: Drawing, panel: Bars, names: list[str], left: float, length: float, fill: str
) -> float:
    """Returns the width that it took."""
    top = panel.out_of or max([*filter(None, panel.values.values()), *panel._ends(), 0]) or 1
    drawing.text(left, 30, panel.title, bold=True)
    for row, name in enumerate(names):
        y = _middle(row)
        if panel.out_of:
            drawing.box(left, y - 12, length, 24, _PALE)
        drawing.box(left, y - 12, length * (panel.values.get(name) or 0) / top, 24, fill)
        if name in panel.intervals:
            scale = length if panel.out_of else length / top
            low, high = (left + scale * end for end in panel.intervals[name])
            drawing.line([(low, y - 6), (low, y + 6), (low, y), (high, y)])
            drawing.line([(high, y - 6), (high, y + 6)])
        drawing.text(left + length + 8, y, panel._label(name))
    labels = max(text_width(panel._label(name)) for name in names)
    return max(length + 8 + labels, text_width(panel.title)) + _MARGIN


def _middle(row: int) -> float:
    return 66 + _ROW * row


def line_chart(title: str, lines: Mapping[str, Sequence[float | None]], across: str) -> View:
    """Each line has a value at 1, 2, 3 and so on of `across`, such as "Request"."""
    values = [value for line in lines.values() for value in line]
    if not values:
        raise ValueError("A line chart needs at least one value.")
    _check(title, values)
    steps = max(map(len, lines.values()))
    ticks = _ticks(max(filter(None, values), default=1))
    left, length, base, rise = _MARGIN + text_width(_number(ticks[-1])) + 12, 520, 270, 205

    def place(step: int, value: float) -> tuple[float, float]:
        return left + length * (step + 0.5) / steps, base - rise * value / ticks[-1]

    keys = [
        f"{name}: ends at {_number(line[-1] if line else None)}" for name, line in lines.items()
    ]
    key_left = left + length + _MARGIN
    drawing = Drawing(height=max(335, 80 + 30 * len(lines)))
    drawing.width = max(key_left + 50 + max(map(text_width, keys)), text_width(title) + 40) + 10
    drawing.text(_MARGIN, 30, title, bold=True)
    for tick in ticks:
        y = place(0, tick)[1]
        drawing.line([(left, y), (left + length, y)], _PALE)
        drawing.text(left - 10, y, _number(tick), anchor="end")
    for step in range(0, steps, ceil(steps / 14)):
        drawing.text(place(step, 0)[0], base + 18, str(step + 1), anchor="middle")
    drawing.text(left + length / 2, base + 44, across, anchor="middle")
    for row, (line, (colour, dashes)) in enumerate(zip(lines.values(), cycle(_LINES))):
        points = [place(step, value) for step, value in enumerate(line) if value is not None]
        drawing.line(points, colour, dashes, width=3)
        for point in points:
            drawing.dot(*point, colour)
        y = base - rise + 30 * row
        drawing.line([(key_left, y), (key_left + 40, y)], colour, dashes, width=3)
        drawing.text(key_left + 50, y, keys[row])
    rows = [f"{name}: {'; '.join(map(_number, line))}" for name, line in lines.items()]
    return drawing.view("\n".join([f"Line chart. {title}. {across} 1 to {steps}.", *rows]))


def _ticks(highest: float) -> list[float]:
    """From 0 to just past the highest value, in at most five round steps."""
    unit = 10.0 ** floor(log10(highest / 5))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times * 5 >= highest)
    return [step * count for count in range(ceil(highest / step) + 1)]


def _number(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _check(title: str, values: Sequence[float | None]) -> None:
    for value in values:
        if value is not None and not (isfinite(value) and value >= 0):
            raise ValueError(f"{title!r} has the value {value}. Give 0 or more, or None.")
