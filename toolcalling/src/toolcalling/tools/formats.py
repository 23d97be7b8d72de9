"""A schema's `format`. Most of jsonschema's own checks vary with what else is installed."""

import datetime
import re
from functools import cache, partial
from typing import Any
from uuid import UUID

import jsonschema
import pydantic

_NUMBER = r"[-+]?[\d.]+([eE][-+]?\d+)?"
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[-+]\d\d:\d\d)?"
_HOST = r"(?!.{255})(?!-)[\w-]{1,63}(?<!-)(\.(?!-)[\w-]{1,63}(?<!-))*\.?"
# How each is written, and the type that knows the rest, such as that there is no 30 February.
_FORMATS: dict[str, tuple[str, Any]] = {
    "date": (_DATE, datetime.date),
    "time": (_TIME, datetime.time),
    "date-time": (f"{_DATE}[Tt ]{_TIME}", datetime.datetime),
    "duration": (r"-?P.+", datetime.timedelta),
    "uuid": (r"\w{8}(-\w{4}){3}-\w{12}", UUID),
    "uri": (r"\S+", pydantic.AnyUrl),
    "email": (rf"[^@\s]+@{_HOST}", str),
    "hostname": (_HOST, str),
}
_adapter = cache(pydantic.TypeAdapter)


def _fits(spelling: str, kind: Any, value: object) -> bool:
    if not isinstance(value, str):
        return True
    return bool(re.fullmatch(spelling, value)) and _adapter(kind).validate_python(value) is not None


def _checker(formats: dict[str, tuple[str, Any]], *built_in: str) -> jsonschema.FormatChecker:
    checker = jsonschema.FormatChecker(built_in)
    for name, (spelling, kind) in formats.items():
        checker.checks(name, raises=ValueError)(partial(_fits, spelling, kind))
    return checker


_NO_NUMBER = rf"(?s)(?!{_NUMBER}\Z).*"  # pydantic would read "2027" as seconds into 1970
_PARSED = {name: (_NO_NUMBER, kind) for name, (_, kind) in _FORMATS.items() if kind is not str}

AS_WRITTEN = _checker(_FORMATS, "ipv4", "ipv6")
# A typed function gets the parsed value, so any spelling that pydantic reads will do.
AS_PARSED = _checker(_FORMATS | _PARSED | {"uuid": (".*", UUID)}, "ipv4", "ipv6")
NO_NUMBERS_AS_DATES = _checker(dict.fromkeys(["date", "date-time"], (_NO_NUMBER, str)))
