"""What the two APIs' scripted replies have in common."""

import json
from typing import Any

_PIECE = 4  # about a token, so that code which takes a fragment for the whole is caught


def pieces(text: str | None) -> list[str]:
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)] if text else []


def event(data: dict[str, Any]) -> str:
    """One server-sent event. The Responses API names each after its type."""
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
