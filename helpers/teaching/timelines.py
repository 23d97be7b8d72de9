"""OpenTelemetry spans, drawn as a timeline. The text form says the same."""

from collections.abc import Iterable, Iterator
from typing import Any

from helpers.teaching.drawing import Drawing, text_width
from helpers.teaching.views import View

__all__ = ["timeline"]

_FILLS = {"chat": "#c4b5fd", "execute_tool": "#fcd34d"}
_OTHER, _FAILED = "#93c5fd", "#f87171"
_MARGIN, _ROW, _INDENT, _LENGTH = 20, 30, 18, 300


def timeline(spans: Iterable[Any], seconds: bool = False) -> View:
    """A row for each finished span, under its parent.

    A replayed request takes no time, so the bars show only the order in which spans began and
    ended. With `seconds`, they show the time on the clock, which is worth seeing in live mode.
    """
    rows = list(_nested(list(spans)))
    if not rows:
        raise ValueError("A timeline needs at least one span. Has anything been asked yet?")
    places = [(s.start_time, s.end_time) for _, s in rows] if seconds else _in_order(rows)
    first, last = min(start for start, _ in places), max(end for _, end in places)
    scale = _LENGTH / (last - first or 1)
    left = _MARGIN + max(depth * _INDENT + text_width(_name(span)) for depth, span in rows) + 12
    caption = f"{(last - first) / 1e9:.2f} seconds in all." if seconds else "Order, not duration."
    drawing, lines = Drawing(height=_ROW * len(rows) + 62), [f"Timeline. {caption}"]
    for row, ((depth, span), (start, end)) in enumerate(zip(rows, places, strict=True)):
        y, note = 30 + _ROW * row, _note(span, seconds)
        fill = _FILLS.get(span.attributes.get("gen_ai.operation.name"), _OTHER)
        drawing.text(_MARGIN + depth * _INDENT, y, _name(span), bold=not depth)
        drawing.box(left, y - 10, _LENGTH, 20, "#f3f4f6")
        bar = (left + (start - first) * scale, y - 10, max((end - start) * scale, 2), 20)
        drawing.box(*bar, fill if span.status.is_ok else _FAILED)
        drawing.text(left + _LENGTH + 12, y, note, bold=not span.status.is_ok)
        drawing.width = max(drawing.width, left + _LENGTH + 12 + text_width(note) + _MARGIN)
        lines.append("  " * depth + ": ".join(filter(None, [_name(span), note])))
    drawing.text(left, drawing.height - 24, caption)
    return drawing.view("\n".join(lines))


def _nested(spans: list[Any]) -> Iterator[tuple[int, Any]]:
    """Spans that start on the same tick of a coarse clock keep the order in which they ended."""
    ids = {span.context.span_id for span in spans}
    children: dict[int | None, list[Any]] = {}
    for span in sorted(spans, key=lambda span: span.start_time):
        parent = span.parent.span_id if span.parent and span.parent.span_id in ids else None
        children.setdefault(parent, []).append(span)

    def under(parent: int | None, depth: int) -> Iterator[tuple[int, Any]]:
        for span in children.get(parent, []):
            yield depth, span
            yield from under(span.context.span_id, depth + 1)

    return under(None, 0)


def _in_order(rows: list[tuple[int, Any]]) -> list[tuple[int, int]]:
    """One step for each span that has no children. A parent covers the steps of its own."""
    depths = [depth for depth, _ in rows] + [0]
    is_leaf = [depths[row + 1] <= depths[row] for row in range(len(rows))]
    places = []
    for row in range(len(rows)):
        after = next(n for n in range(row + 1, len(depths)) if depths[n] <= depths[row])
        places.append((sum(is_leaf[:row]), sum(is_leaf[:after])))
    return places


def _name(span: Any) -> str:
    """Without the model's name, which in replay is only a placeholder."""
    return "chat" if span.attributes.get("gen_ai.operation.name") == "chat" else str(span.name)


def _note(span: Any, seconds: bool) -> str:
    given = span.attributes
    notes = [f"{(span.end_time - span.start_time) / 1e9:.2f} s"] if seconds else []
    if not span.status.is_ok:
        notes.append(f"failed: {given.get('error.type', 'error')}")
    notes += given.get("gen_ai.response.finish_reasons", ())
    sent, written = (given.get(f"gen_ai.usage.{way}_tokens") for way in ("input", "output"))
    if sent is not None and written is not None:
        notes.append(f"{sent} tokens in, {written} out")
    return ", ".join(notes)
