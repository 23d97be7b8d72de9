"""What goes back to the model: always a string, and never too long a one."""

import inspect
import json
import math
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping, MappingView, Sequence, Set
from copy import copy
from dataclasses import fields, is_dataclass
from datetime import datetime
from operator import is_
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from toolcalling.errors import CourseError
from toolcalling.text import encodable, shorten, unique_keys

MAX_RESULT_CHARACTERS = 50_000
_NO_JSON = "cannot be written as JSON."


class _Unsendable(Exception):
    """Its message ends the sentence "The tool ran, but its result…"."""


def as_result(value: Any) -> str:
    """A generator in the value runs here, and whatever it raises is the tool's own error."""
    try:
        text = value if isinstance(value, str) else _written(_Collector().collect(value))
        if len(text) > MAX_RESULT_CHARACTERS:
            raise _too_long(str(len(text)))
    except _Unsendable as reason:
        # The model must hear that the tool has run, or it would run it again.
        return as_error(f"The tool ran, but its result {reason}")
    return str(encodable(text))


def as_error(message: str) -> str:
    return as_result({"error": shorten(message, 2000)})


def _too_long(size: str = f"over {MAX_RESULT_CHARACTERS}") -> _Unsendable:
    return _Unsendable(
        f"is too long: {size} characters, and the limit is {MAX_RESULT_CHARACTERS}. "
        "If it only reads, ask for less."
    )


class _Collector:
    """Turns each iterator and set in a value into a list, and leaves the original as it is."""

    MAX_DEPTH = 100  # which a value that contains itself soon reaches

    def __init__(self) -> None:
        self._characters = 0  # that iterators have given so far

    def collect(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str | int | float | bytes | None):
            return value
        _refuse_what_is_no_data(value)
        if (depth := depth + 1) > self.MAX_DEPTH:
            raise _Unsendable(_NO_JSON)
        if isinstance(value, Iterator):
            return self._drained(value, depth)
        if isinstance(value, set | frozenset):
            return sorted(value, key=_rank)
        if isinstance(value, BaseModel) or is_dataclass(value) and not isinstance(value, type):
            return self._record(value, depth)
        if isinstance(value, Mapping | Sequence) and hasattr(value, "keys"):
            row = _columns(value)
            items = [self.collect(item, depth) for item in row.values()]
            is_same = isinstance(value, dict) and all(map(is_, items, row.values()))
            return value if is_same else dict(zip(row, items, strict=True))
        if isinstance(value, Sequence | Set | MappingView):
            if len(value) > MAX_RESULT_CHARACTERS:
                raise _too_long()
            items = [self.collect(item, depth) for item in value]  # type: ignore[union-attr]
            is_same = isinstance(value, list | tuple) and all(map(is_, items, value))
            return value if is_same else items
        return value

    def _drained(self, iterator: Iterable[Any], depth: int) -> list[Any]:
        items = []
        for item in iterator:
            before = self._characters
            # Made plain at once, since a generator may change an item and give it again.
            text = _written(self.collect(item, depth))
            items.append(json.loads(text))
            self._characters = before + len(text) + len(", ")
            if self._characters > MAX_RESULT_CHARACTERS:
                raise _too_long()
        return items

    def _record(self, record: Any, depth: int) -> Any:
        """It keeps its class, which may have rules for how it is written."""
        rules = getattr(record, "__pydantic_fields__", {})
        names = rules if isinstance(record, BaseModel) else [one.name for one in fields(record)]
        collected = record
        for name in names:
            item = None if name in rules and rules[name].exclude else getattr(record, name, None)
            if (new := self.collect(item, depth)) is not item:
                collected = copy(collected)
                object.__setattr__(collected, name, new)
        return collected


def _refuse_what_is_no_data(value: Any) -> None:
    if inspect.isawaitable(value) or isinstance(value, AsyncIterable):
        if inspect.iscoroutine(value):
            value.close()
        raise CourseError(
            f"A tool returned work that is still to be done ({type(value).__name__}). "
            "Await it, or collect its items in a list, inside the tool."
        )
    if isinstance(value, bytearray | memoryview):
        raise _Unsendable("holds binary data, which cannot be written as JSON.")
    if isinstance(value, Iterator) and hasattr(value, "read"):
        raise _Unsendable("is an open file, which cannot be written as JSON.")


def _columns(row: Any) -> dict[Any, Any]:
    """A mapping, or a database's row, which may have one name for two values."""
    names = list(row.keys())
    columns = dict(zip(names, row.values() if isinstance(row, Mapping) else row, strict=False))
    if len(columns) < len(names):
        twice = next(name for name in columns if names.count(name) > 1)
        raise _Unsendable(f"has two columns called {twice!r}. Each needs a name of its own.")
    if len(set(map(_key, names))) < len(names):  # as with 1 and "1"
        raise _Unsendable(_NO_JSON)
    return columns


def _rank(item: Any) -> tuple[bool, Any]:
    """An order for anything in a set: numbers by size, and then the rest by their JSON."""
    is_number = isinstance(item, int | float) and item == item
    return not is_number, item if is_number else _written(item)


def _written(value: Any) -> str:
    try:
        return json.dumps(_plain(value), ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        raise _Unsendable(_NO_JSON) from None


def _plain(value: Any) -> Any:
    """All of a value, in the types that JSON has."""
    if isinstance(value, float | datetime) and value != value:
        return None  # NaN, or a table's missing date
    if isinstance(value, float) and math.isinf(value):
        return json.dumps(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict):
        return unique_keys([(_key(key), _plain(item)) for key, item in value.items()])
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):  # a key, or a member of another set
        return _plain(sorted(value, key=_rank))
    if serializer := getattr(type(value), "__pydantic_serializer__", None):
        # It would warn of a list where the model has a set.
        options = {"by_alias": True, "warnings": False, "fallback": _unpacked}
        return _plain(serializer.to_python(value, mode="json", **options))
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return _plain(to_jsonable_python(value, fallback=_unpacked))  # dates, decimals, enums


def _key(key: Any) -> str:
    if type(key) is str:
        return key
    text = _written(key)
    name = json.loads(text)
    return name if isinstance(name, str) else text


def _unpacked(value: Any) -> Any:
    """Other libraries' data. Never `str(value)`, which may leave most of it out."""
    if hasattr(value, "iloc"):  # pandas, where the index can be half of the answer
        return _plain((value.to_frame() if value.ndim == 1 else value).to_dict("split"))
    if hasattr(value, "tolist"):
        return _plain(_from_numpy(value) if hasattr(value, "flat") else value.tolist())
    if isinstance(value, Mapping | Sequence):  # in a table's cell, say
        return _plain(_Collector().collect(value))
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _from_numpy(value: Any) -> Any:
    """`tolist`, except that it gives a bare count for a time that Python's types cannot hold."""
    if value.dtype.kind not in "Mm" and not value.dtype.names:
        return value.tolist()
    if value.ndim:
        return [_from_numpy(item) for item in value]
    if names := value.dtype.names:
        return [_from_numpy(f) if hasattr(f := value[name], "flat") else f for name in names]
    return str(value) if isinstance(value.tolist(), int) else value.tolist()
