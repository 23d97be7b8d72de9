"""Take a key out of a body that is still arriving, even where a stream spreads it over events."""

import json
from collections.abc import Iterator
from typing import Any

from toolcalling.secrets import hide, is_secret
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
        self._starts = tuple(key[:n] for key in self._secrets for n in range(1, len(key)))
        self._lines: list[tuple[bytes, Any]] = []  # each with its event, if it has one
        self._pieces: dict[str, list[Piece]] = {}  # by their place in an event

    def add(self, line: bytes, event: Any) -> bytes:
        if not self._secrets:
            return line
        self._lines.append((line, event))
        for place, piece in _pieces_of(event):
            self._pieces.setdefault(place, []).append(piece)
        texts = (hide(_joined(pieces), *self._secrets) for pieces in self._pieces.values())
        return b"" if any(text.endswith(self._starts) for text in texts) else self.rest()

    def rest(self) -> bytes:
        changed = False
        for pieces in self._pieces.values():
            text = _joined(pieces)
            if (hidden := hide(text, *self._secrets)) != text:
                changed = True
                for number, (holder, field) in enumerate(pieces):
                    holder[field] = "" if number else hidden
        whole = b"".join(
            f"data: {json.dumps(event)}\n".encode() if changed and event else line
            for line, event in self._lines
        )
        self._lines, self._pieces = [], {}
        return hide_in_bytes(whole, *self._secrets)


def hide_in_bytes(content: bytes, *secrets: str | None) -> bytes:
    """Latin-1 gives every other byte back as it was, so audio comes through too."""
    return hide(content.decode("latin-1"), *secrets).encode("latin-1")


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
