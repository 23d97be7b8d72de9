"""From the string that a model wrote to a dict, or to a reason why not. Nothing is guessed."""

import json
import math
from typing import Any

from toolcalling.errors import ToolError
from toolcalling.text import shorten, unique_keys

MAX_CHARACTERS = 100_000
MAX_DEPTH = 32
_TOO_DEEP = f"The arguments are nested too deeply: the limit is {MAX_DEPTH} levels."


def parse_arguments(text: str) -> dict[str, Any]:
    if len(text) > MAX_CHARACTERS:
        raise ToolError(f"The arguments are too long: the limit is {MAX_CHARACTERS} characters.")
    try:
        arguments = _DECODER.decode(text.strip() or "{}")
    except RecursionError:
        raise ToolError(_TOO_DEEP) from None
    except ValueError as error:
        raise ToolError(
            f"The arguments are not one valid JSON object ({shorten(str(error), 200)}). "
            f"You sent: {shorten(text, 200)}"
        ) from None
    if not isinstance(arguments, dict):
        raise ToolError(f"The arguments must be a JSON object. You sent: {shorten(text, 200)}")
    if _deeper_than(MAX_DEPTH, arguments):
        raise ToolError(_TOO_DEEP)
    return arguments


def _finite(text: str) -> float:
    # Python reads NaN and 1e999, and NaN slips past every minimum and maximum.
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _deeper_than(levels: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(levels - 1, child) for child in children)


_DECODER = json.JSONDecoder(
    object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
)


def listed(problems: list[Any], whole: str = "") -> str:
    """The first few problems, each after its place. One with no place is about the `whole`."""
    places = [(".".join(map(str, place)) or whole, reason) for place, reason in problems[:5]]
    return "; ".join(shorten(f"{at}: {reason}" if at else reason, 400) for at, reason in places)
