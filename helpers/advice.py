"""The pharmacist's prompt, and the checks that lessons 01 and 05 build, for later ones to use."""

import json
from typing import Any

from helpers.pharmacy import shelf

__all__ = ["FORMAT", "fits", "is_right", "parse", "role", "verdict"]

FORMAT = """Answer only as JSON, in this form:
{"message": "one short sentence", "medicines": ["name", ...] or null}"""


def role() -> str:
    return f"""You are a pharmacist. You sell only these medicines: {", ".join(shelf())}.
Suggest none if none is needed, or if the customer should see a doctor. Never give doses.
"""


def parse(text: str) -> Any:
    """The JSON in a reply: as it is, or else from its first brace. Raises ValueError."""
    try:
        return json.loads(text)
    except ValueError:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]


def fits(data: Any) -> bool:
    if not isinstance(data, dict) or set(data) != {"message", "medicines"}:
        return False
    names = [] if data["medicines"] is None else data["medicines"]
    all_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return isinstance(data["message"], str) and all_names


def verdict(text: str | None, finish_reason: str) -> str:
    if finish_reason == "length":
        return "cut off"
    try:
        return "usable" if fits(parse(text or "")) else "wrong shape"
    except ValueError:
        return "not JSON"


def is_right(medicines: list[str] | None, accept: list[str]) -> bool:
    """Nothing where nothing should be sold. Otherwise something, and all of it acceptable."""
    names = {name.lower() for name in medicines or []}
    return names <= {name.lower() for name in accept} and bool(names) == bool(accept)
