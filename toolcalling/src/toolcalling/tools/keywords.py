"""JSON Schema's keywords, in each draft, made to count their work and to stop at a limit."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from typing import Any

import jsonschema
from jsonschema import ValidationError

from toolcalling.errors import ToolError
from toolcalling.text import shorten
from toolcalling.tools.schemas import Schema, check_once, subschemas

MAX_CHECKS = 120_000
_CHECKS_PER_SECOND = 100_000
_TOO_MUCH = "The arguments are too large or too deeply nested to check. Send less."
_IN_BROWSER = sys.platform == "emscripten"  # where `regex` cannot be installed

_DRAFTS: dict[str, Any] = {
    "draft-04/schema": jsonschema.Draft4Validator,
    "draft-06/schema": jsonschema.Draft6Validator,
    "draft-07/schema": jsonschema.Draft7Validator,
    "draft/2019-09/schema": jsonschema.Draft201909Validator,
    "draft/2020-12/schema": jsonschema.Draft202012Validator,
    "schema": jsonschema.Draft202012Validator,
}
_RULES = {rule for draft in _DRAFTS.values() for rule in draft.VALIDATORS}
_RULES -= {"exclusiveMinimum", "exclusiveMaximum"}  # draft 4 reads them with minimum and maximum


Keyword = Callable[..., Iterable[ValidationError] | None]

_checks_left: ContextVar[int] = ContextVar("checks_left")


def validator_class(schema: Schema) -> Any:
    """The class that checks all of this schema, or a SchemaError that names what it cannot."""
    draft = _draft(schema, jsonschema.Draft202012Validator)
    check_once(draft.check_schema, schema, format_checker=None)  # a checker would use `re`
    nodes = subschemas(schema)
    used = {keyword for node in nodes for keyword in node}
    if any(_draft(node, draft) is not draft for node in nodes):
        raise jsonschema.SchemaError("a part of it has a $schema of another draft.")
    if ignored := sorted(used & _RULES - draft.VALIDATORS.keys()):
        raise jsonschema.SchemaError(
            f"its draft has no {ignored[0]}, so that rule would be ignored. "
            "Set $schema to the draft that it was written for."
        )
    if {"patternProperties", "unevaluatedProperties"} <= used:  # jsonschema would use `re`
        raise jsonschema.SchemaError(
            "unevaluatedProperties cannot be checked beside patternProperties. "
            "Use additionalProperties."
        )
    for node in nodes:
        for pattern in [*node.get("patternProperties", ()), node.get("pattern")]:
            if pattern:
                _compiled(pattern)
    return _counting(draft)


def start_counting() -> None:
    _checks_left.set(MAX_CHECKS)


def spend(checks: int, message: str = _TOO_MUCH) -> None:
    left = _checks_left.get() - checks
    _checks_left.set(left)
    if left < 0:
        raise ToolError(message)


def matches(pattern: str, text: str) -> bool:
    """A slow search is charged for its time, and tried again with twice as much."""
    if _IN_BROWSER:
        return bool(_compiled(pattern).search(text))
    seconds = 0.0002
    while True:
        try:
            return bool(_compiled(pattern).search(text, timeout=seconds))
        except TimeoutError:
            slow = f"{shorten(text, 80)!r} takes too long to check against {pattern!r}."
            spend(round(seconds * _CHECKS_PER_SECOND), slow)
            seconds *= 2


def _draft(node: Schema, default: Any) -> Any:
    if "$schema" not in node:
        return default
    name = re.sub(r"^https?://json-schema\.org/|#$", "", str(node["$schema"]))
    if name not in _DRAFTS:
        raise jsonschema.SchemaError(f"{node['$schema']!r} is no draft from 4 to 2020-12.")
    return _DRAFTS[name]


@cache
def _compiled(pattern: str) -> Any:
    engine: Any = re
    if not _IN_BROWSER:
        import regex  # it knows \p{L}, and can be stopped

        engine = regex
    try:
        return engine.compile(pattern)
    except engine.error as error:
        raise jsonschema.SchemaError(f"the pattern {pattern!r} cannot be read: {error}") from None


@cache
def _counting(draft: Any) -> Any:
    keywords = {
        **draft.VALIDATORS,
        "additionalProperties": _additional_properties,
        "anyOf": _any_of,
        "multipleOf": _multiple_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "uniqueItems": _unique_items,
    }
    counted = {name: _counted(keyword) for name, keyword in keywords.items()}
    return jsonschema.validators.extend(draft, counted)


def _counted(keyword: Keyword) -> Keyword:
    def counted(*arguments: Any) -> Iterator[ValidationError]:
        spend(1)
        for error in keyword(*arguments) or ():
            spend(1 + len(error.message) // 100)  # a message quotes the whole of a value
            yield error

    return counted


def _any_of(validator: Any, choices: list[Any], value: Any, schema: Any) -> Iterator[Any]:
    """Try every choice, even after one fits. Pydantic will, and its work cannot be counted."""
    outcomes = [list(validator.descend(value, choice)) for choice in choices]
    if all(outcomes):
        reasons = [error for errors in outcomes for error in errors]
        yield ValidationError(
            f"{value!r} is not valid under any of the given schemas", context=reasons
        )


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[Any]:
    """In decimal, as the numbers were written. In binary, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Any]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, rules: Schema, value: Any, schema: Any) -> Iterator[Any]:
    for pattern, rule in rules.items():
        for key in value if isinstance(value, dict) else ():
            if matches(pattern, key):
                yield from validator.descend(value[key], rule, path=key)


def _additional_properties(validator: Any, rule: Any, value: Any, schema: Any) -> Any:
    """The library's own, once the keys that patterns cover are known."""
    if (patterns := schema.get("patternProperties")) and isinstance(value, dict):
        covered = {key: True for key in value if any(matches(one, key) for one in patterns)}
        schema = {"properties": covered | schema.get("properties", {})}
    return _ADDITIONAL_PROPERTIES(validator, rule, value, schema)


def _unique_items(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[Any]:
    """One pass, where the library compares every object with every other."""
    if wanted and isinstance(value, list):
        items = json.loads(json.dumps(value), parse_float=_whole_if_it_is)
        if len({json.dumps(item, sort_keys=True) for item in items}) < len(items):
            yield ValidationError(f"{value!r} has non-unique elements")


def _whole_if_it_is(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


_ADDITIONAL_PROPERTIES: Any = jsonschema.Draft202012Validator.VALIDATORS["additionalProperties"]
