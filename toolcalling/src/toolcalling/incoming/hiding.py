"""Take a key out of a body that is still arriving, even where a stream spreads it over events."""

import json
from collections.abc import Iterator
from typing import Any

from toolcalling.text import Hider, hide, is_secret
from toolcalling.wire.replies import as_dict

# The fields whose pieces a client joins up.
_JOINED = {
    "content", "text", "refusal", "arguments", "delta",
    "reasoning", "reasoning_content", "thinking",
}  # fmt: skip

Piece = tuple[dict[str, Any], str]  # the object that holds some text, and its field


class LineHider:
    """Lines wait here while their text may be the start of a key. Most leave just as they came."""

    def __init__(self, *secrets: str | None) -> None:
        self._secrets = list(filter(is_secret, secrets))
        self._lines: list[tuple[str, Any]] = []  # each with its event, if it has one
        self._pieces: dict[str, list[Piece]] = {}  # by their place in an event

    def add(self, line: str) -> str:
        event = _event_in(line) if self._secrets else None
        self._lines.append((line, event))
        for place, piece in _pieces_of(event):
            self._pieces.setdefault(place, []).append(piece)
        texts = map(_joined, self._pieces.values())
        if any(Hider(*self._secrets).add(text) != hide(text, *self._secrets) for text in texts):
            return ""
        return self.rest()

    def rest(self) -> str:
        changed = False
        for pieces in self._pieces.values():
            text = _joined(pieces)
            if (hidden := hide(text, *self._secrets)) != text:
                changed = True
                for number, (holder, field) in enumerate(pieces):
                    holder[field] = "" if number else hidden
        lines = [
            f"data: {json.dumps(event)}\n" if changed and event else line
            for line, event in self._lines
        ]
        self._lines, self._pieces = [], {}
        return hide("".join(lines), *self._secrets)


def _event_in(line: str) -> Any:
    try:
        return json.loads(line[5:], strict=False) if line.startswith("data:") else None
    except (ValueError, RecursionError):
        return None


def _pieces_of(value: Any, place: str = "") -> Iterator[tuple[str, Piece]]:
    if isinstance(value, list):
        for item in value:
            yield from _pieces_of(item, f"{place}[{as_dict(item).get('index') or 0}]")
    for field, item in as_dict(value).items():
        if isinstance(item, str) and field in _JOINED:
            yield f"{place}.{field}", (value, field)
        else:
            yield from _pieces_of(item, f"{place}.{field}")


def _joined(pieces: list[Piece]) -> str:
    return "".join(holder[field] for holder, field in pieces)
