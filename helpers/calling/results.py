"""What goes back to the model: always a string, and never too long a one."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from helpers.text import encodable, shorten

MAX_RESULT_CHARACTERS = 50_000


def as_result(value: Any) -> str:
    # The tool has run by now. Each error below says so, or the model would run it again.
    try:
        text = value if isinstance(value, str) else _dump(value)
    except (TypeError, ValueError, RecursionError):
        return as_error("The tool ran, but its result cannot be written as JSON.")
    if len(text) > MAX_RESULT_CHARACTERS:
        return as_error(
            f"The tool ran, but its result is too long: {len(text)} characters, and the limit is "
            f"{MAX_RESULT_CHARACTERS}. If it only reads, ask for less."
        )
    return str(encodable(text))


def as_error(message: str) -> str:
    return as_result({"error": shorten(message, 2000)})


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str)  # dates, sets, dataclasses, models
