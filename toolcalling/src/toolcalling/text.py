"""Text that came from somewhere else: comparing it, laying it out, making it safe to show."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_AS_TYPED = str.maketrans("‘’ʼ´“”‐‑–—", "''''\"\"----")


def fold(text: str) -> str:
    """Drop case, accents and typography, so that "VIÑA  d’Or" and "vina d'or" compare equal."""
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_AS_TYPED))
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with every string in it changed, keys included."""
    if isinstance(value, dict):
        return type(value)({each_text(k, change): each_text(v, change) for k, v in value.items()})
    if isinstance(value, list):
        return [each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def encodable(value: Any) -> Any:
    """Rejoin an emoji that a stream cut in two. Replace a lone half, which UTF-8 cannot hold."""
    return each_text(value, _in_whole_characters)


def _in_whole_characters(text: str) -> str:
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def readable_json(value: Any, width: int, indent: str = "") -> str:
    """JSON with each short value on one line, which reads and diffs better than `indent=2`."""
    flat = json.dumps(value, ensure_ascii=False, default=str)
    if len(indent + flat) <= width or not isinstance(value, dict | list):
        return flat
    inner = indent + "  "
    if isinstance(value, list):
        lines = [readable_json(item, width, inner) for item in value]
    else:
        lines = [
            f"{readable_json(str(key), width)}: {readable_json(item, width, inner)}"
            for key, item in value.items()
        ]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{flat[-1]}"


def json_or_text(text: Any) -> Any:
    """What this holds if it is JSON, or else the thing itself."""
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return text


class RepeatedKey(ValueError):
    pass


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `json.loads`, which would keep the last of two equal keys and say nothing."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise RepeatedKey(f"the key {key!r} appears twice in one object")
        found[key] = value
    return found


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
