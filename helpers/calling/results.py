"""What goes back to the model: always a string, and never too long a one."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from datetime import datetime
from itertools import islice
from typing import Any

from pydantic_core import to_jsonable_python

from helpers.files import unique_keys
from helpers.text import encodable, shorten

MAX_RESULT_CHARACTERS = 50_000


def as_result(value: Any) -> str:
    # The tool has run by now. Each error below says so, or the model would run it again.
    try:
        text = value if isinstance(value, str) else json.dumps(_plain(value), ensure_ascii=False)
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


def _plain(value: Any) -> Any:
    """All of a value, in the types that JSON has."""
    if isinstance(value, float | datetime) and value != value:
        return None  # NaN, or a table's missing date
    if isinstance(value, float) and math.isinf(value):
        return json.dumps(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping | Sequence) and hasattr(value, "keys"):  # a database's row too
        return unique_keys([(_key(key), _plain(item)) for key, item in dict(value).items()])
    if isinstance(value, Sequence | Set | ValuesView | Iterator) and not isinstance(value, bytes):
        # This many items are too long already, and a generator may never end.
        return [_plain(item) for item in islice(value, MAX_RESULT_CHARACTERS)]
    return _plain(to_jsonable_python(value, fallback=_unpacked))  # dates, dataclasses, models


def _key(key: Any) -> Any:
    plain = _plain(key)
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, list | dict) else plain


def _unpacked(value: Any) -> Any:
    """Other libraries' data. Never `str(value)`, which may leave most of it out."""
    if hasattr(value, "iloc"):  # pandas, where the index can be half of the answer
        return _plain((value.to_frame() if value.ndim == 1 else value).to_dict("split"))
    if hasattr(value, "tolist"):  # numpy
        return _plain(value.tolist())
    if isinstance(value, Mapping | Sequence):  # inside a dataclass or a model
        return _plain(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")
