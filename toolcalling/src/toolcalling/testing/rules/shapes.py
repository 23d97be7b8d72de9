"""The small checks that both APIs' rules are built from."""

import json
import re
from collections.abc import Collection
from typing import Any

_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "top_logprobs": (0, 20)}


class ErrorReply(Exception):
    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def need(condition: object, message: str) -> None:
    if not condition:
        raise ErrorReply(message)


def objects(value: Any, place: str) -> list[dict[str, Any]]:
    need(isinstance(value, list), f"'{place}' must be a list.")
    need(all(isinstance(one, dict) for one in value), f"Each of '{place}' must be an object.")
    return list(value)


def field(parent: dict[str, Any], key: str, kind: type) -> Any:
    """An optional object or list, which is empty if it was left out."""
    value = kind() if parent.get(key) is None else parent[key]
    need(isinstance(value, kind), f"{key!r} must be {'a list' if kind is list else 'an object'}.")
    return value


def check_keys(value: dict[str, Any], place: str, *sdk_types: Any) -> None:
    """The SDK's types are generated from OpenAI's specification, so they know every key."""
    known = {key for sdk_type in sdk_types for key in sdk_type.__annotations__}
    unknown = [key for key in value if key not in known and value[key] is not None]
    need(not unknown, f"{place} has keys that this API does not know: {unknown}.")


def check_ranges(body: dict[str, Any]) -> None:
    for key, (least, most) in _RANGES.items():
        if (value := body.get(key)) is not None:
            is_legal = isinstance(value, int | float) and least <= value <= most
            need(is_legal, f"{key!r} must be a number from {least} to {most}.")


def check_token_cap(body: dict[str, Any], key: str, least: int) -> None:
    if (cap := body.get(key)) is not None:
        need(isinstance(cap, int) and cap >= least, f"{key!r} must be at least {least}.")


def check_name(name: Any, longest: int = 64) -> None:
    is_legal = isinstance(name, str) and re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{longest}}}", name)
    need(is_legal, f"A 'name' is 1 to {longest} letters, digits, _ or -, which {name!r} is not.")


def check_content(content: Any, place: str, kinds: Collection[str]) -> list[dict[str, Any]]:
    """Content is a string, or a list of parts of these kinds. Returns the parts."""
    if isinstance(content, str):
        return []
    parts = content if isinstance(content, list) and kinds else []
    are_parts = parts and all(isinstance(part, dict) and "type" in part for part in parts)
    need(are_parts, f"{place} must be a string, not {json.dumps(content):.60}.")
    for part in parts:
        kind = str(part["type"])
        need(kind in kinds, f"{place} takes parts of type {', '.join(kinds)}, not {kind!r}.")
        key = "text" if kind.endswith("text") else kind
        if key in ("text", "refusal"):
            need(isinstance(part.get(key), str), f"{place}: a part's {key!r} must be a string.")
    return parts


def check_choice(choice: Any, offered: list[dict[str, Any]]) -> None:
    """A mode, or else an object with the name of the one tool to call."""
    if isinstance(choice, dict):
        name = choice.get("name")
        is_offered = any(tool["name"] == name for tool in offered)
        need(is_offered, f"The function to force, {name!r}, is not offered.")
    else:
        need(choice in (None, "none", "auto", "required"), f"{choice!r} is not a form of choice.")
