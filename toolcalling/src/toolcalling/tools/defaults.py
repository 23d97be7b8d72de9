"""All that a function will get, in JSON's types, for whoever decides whether it may run."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import AliasChoices, BaseModel, RootModel
from pydantic.fields import FieldInfo
from pydantic_core import PydanticSerializationError, to_jsonable_python

_NOT_SENT: Any = object()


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
