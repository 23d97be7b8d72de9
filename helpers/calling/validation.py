"""Check arguments against a JSON Schema, in a bounded amount of work."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from itertools import islice
from typing import Any

import jsonschema
import referencing
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from helpers.calling.schemas import Schema
from helpers.errors import CourseError, ToolError

MAX_CHECKS = 120_000

Keyword = Callable[..., Iterable[jsonschema.ValidationError] | None]

_checks_left: ContextVar[int] = ContextVar("checks_left")


class Validator:
    def __init__(self, name: str, schema: Schema, reads_dates: bool = False) -> None:
        try:
            jsonschema.Draft202012Validator.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise CourseError(f"Fix the schema of {name}: {error.message}") from None
        # "$schema" would hand over to a validator that does not count its work.
        self._schema = {key: value for key, value in schema.items() if key != "$schema"}
        registry: Any = referencing.Registry()  # empty, so that a "$ref" to a URL is never fetched
        self._resolver = registry.resolver_with_root(DRAFT202012.create_resource(self._schema))
        formats = _DATES if reads_dates else None
        self._validator = _Counting(self._schema, registry=registry, format_checker=formats)

    def check(self, values: dict[str, Any]) -> tuple[dict[str, Any], list[tuple[Any, str]]]:
        """The values, tidied, and the first few problems with them, each with its place."""
        _checks_left.set(MAX_CHECKS)
        try:
            values = self._tidy(values, self._forms([self._schema]))
            errors = list(islice(self._validator.iter_errors(values), 5))
        except Unresolvable as error:
            raise ToolError(f"The schema refers to {error.ref}, which is not in it.") from None
        return values, [(error.absolute_path, _reason(error)) for error in errors]

    def allows_null(self, schema: Any) -> bool:
        _checks_left.set(MAX_CHECKS)
        return self._takes_null([schema])

    def _takes_null(self, schemas: list[Any]) -> bool:
        return any(self._validator.evolve(schema=schema).is_valid(None) for schema in schemas)

    def _tidy(self, value: Any, forms: list[Schema]) -> Any:
        """Read 5.0 as the integer 5, and a null that an optional key cannot hold as "not given"."""
        if isinstance(value, float) and value.is_integer():
            return int(value) if any("integer" in form.get("type", "") for form in forms) else value
        if isinstance(value, list):
            items = self._forms([form.get("items") for form in forms])
            return [self._tidy(item, items) for item in value]
        if not isinstance(value, dict):
            return value
        required = {key for form in forms for key in form.get("required", [])}
        tidied = {}
        for key, item in value.items():
            known = [form["properties"][key] for form in forms if key in form.get("properties", {})]
            left_out = item is None and known and key not in required
            if isinstance(item, float | list | dict):
                schemas = known or [form.get("additionalProperties") for form in forms]
                item = self._tidy(item, self._forms(schemas))
            if not left_out or self._takes_null(known):
                tidied[key] = item
        return tidied

    def _forms(self, schemas: list[Any]) -> list[Schema]:
        """These schemas, and those behind their references and alternatives, each once."""
        found: dict[int, Schema] = {}
        todo = list(schemas)
        while todo:
            if isinstance(schema := todo.pop(), dict) and id(schema) not in found:
                found[id(schema)] = schema
                todo += [*schema.get("anyOf", []), *schema.get("oneOf", [])]
                todo += schema.get("allOf", [])
                if "$ref" in schema:
                    todo.append(self._resolver.lookup(schema["$ref"]).contents)
        return list(found.values())


def _reason(error: Any) -> str:
    """For "this or that", say what was wrong with each, not just that neither fitted."""
    return " and ".join(part.message for part in error.context[:3]) or str(error.message)


def _spend(checks: int) -> None:
    _checks_left.set(left := _checks_left.get() - checks)
    if left < 0:
        raise ToolError("The arguments are too large or too deeply nested to check. Send less.")


def _counted(keyword: Keyword) -> Keyword:
    def counted(*arguments: Any) -> Iterator[jsonschema.ValidationError]:
        _spend(1)
        for error in keyword(*arguments) or ():
            _spend(1 + len(error.message) // 100)  # a message quotes the whole of a value
            yield error

    return counted


def _any_of(validator: Any, choices: list[Any], value: Any, schema: Any) -> Iterator[Any]:
    """Try every choice, even after one fits. Pydantic will, and its work cannot be counted."""
    outcomes = [list(validator.descend(value, choice)) for choice in choices]
    if all(outcomes):
        reasons = [error for errors in outcomes for error in errors]
        yield jsonschema.ValidationError(
            f"{value!r} is not valid under any of the given schemas", context=reasons
        )


def _unique_items(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[Any]:
    """One pass, where the library compares every object with every other."""
    if wanted and isinstance(value, list):
        items = json.loads(json.dumps(value), parse_float=_whole_if_it_is)
        if len({json.dumps(item, sort_keys=True) for item in items}) < len(items):
            yield jsonschema.ValidationError(f"{value!r} has non-unique elements")


def _whole_if_it_is(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


_DATES = jsonschema.FormatChecker(formats=())


@_DATES.checks("date")
@_DATES.checks("date-time")
def _is_no_number(value: object) -> bool:
    """Pydantic would read "2027" as that many seconds into 1970."""
    return not (isinstance(value, str) and re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", value))


_KEYWORDS: dict[str, Any] = {
    **jsonschema.Draft202012Validator.VALIDATORS,
    "anyOf": _any_of,
    "uniqueItems": _unique_items,
}
_Counting: Any = jsonschema.validators.extend(
    jsonschema.Draft202012Validator, {name: _counted(one) for name, one in _KEYWORDS.items()}
)
