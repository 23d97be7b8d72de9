"""A call's arguments: from the model's string to a dict, and then with the function's defaults."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import AliasChoices, BaseModel, RootModel
from pydantic.fields import FieldInfo
from pydantic_core import PydanticSerializationError, to_jsonable_python

from toolcalling.errors import ToolError
from toolcalling.text import shorten, unique_keys

MAX_CHARACTERS = 100_000
MAX_DEPTH = 32
_TOO_DEEP = f"The arguments are nested too deeply: the limit is {MAX_DEPTH} levels."

_NOT_SENT: Any = object()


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
    number = float(text)
    if not math.isfinite(number):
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


def with_defaults(sent: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`sent` is what the model wrote, and `given` is what the function gets for it."""
    whole = dict(sent)
    for key, value in given.items():
        # A default with no JSON form, such as `object()`, stands for "not given".
        with suppress(PydanticSerializationError, ValueError):
            whole[key] = _as_json(value, sent.get(key, _NOT_SENT))
    return whole


def name_in_schema(name: str, field: FieldInfo | None) -> str:
    alias = field.validation_alias if field else None
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return next((choice for choice in choices if isinstance(choice, str)), name)


def _as_json(value: Any, sent: Any) -> Any:
    if isinstance(value, RootModel):
        return _as_json(value.root, sent)
    if isinstance(value, Enum):
        return _as_json(value.value, sent)
    if isinstance(value, str | int | float | None):
        return value
    if (named := _named_parts(value)) is not None:
        return with_defaults(sent if isinstance(sent, dict) else {}, named)
    if isinstance(value, list | tuple):
        is_parallel = isinstance(sent, list) and len(sent) == len(value)
        return list(map(_as_json, value, sent if is_parallel else [_NOT_SENT] * len(value)))
    if sent is not _NOT_SENT:
        return sent  # a date or a decimal stays as it was written
    if isinstance(value, Iterator):
        raise ValueError("to read it would use it up")
    return float(value) if isinstance(value, Decimal) else to_jsonable_python(value)


def _named_parts(value: Any) -> dict[str, Any] | None:
    """Read field by field, since a model's own serializers may change a field or leave it out."""
    if isinstance(value, dict):
        return {str(_as_json(key, _NOT_SENT)): item for key, item in value.items()}
    if isinstance(value, BaseModel):
        parts = dict(iter(value))
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {one.name: getattr(value, one.name) for one in fields(value) if one.init}
    else:
        return None
    rules = getattr(value, "__pydantic_fields__", {})
    return {name_in_schema(name, rules.get(name)): item for name, item in parts.items()}
