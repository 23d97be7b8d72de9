"""The part of JSON Schema that OpenAI takes, for a function's parameters or a typed answer."""

import json
from collections.abc import Iterator
from typing import Any

from toolcalling.testing.rules.shapes import check_name, field, need
from toolcalling.tools.schemas import has_lookaround

_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_NOT_AT_THE_ROOT = ("anyOf", "oneOf", "allOf", "enum", "not")
_NOT_STRICT = (
    "allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas",
    "uniqueItems", "contains", "propertyNames", "minProperties", "maxProperties",
    "unevaluatedItems", "unevaluatedProperties",
)  # fmt: skip
_STRICT_FORMATS = (
    None, "date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid",
)  # fmt: skip
_MOST_PROPERTIES, _MOST_LEVELS, _MOST_ENUM_VALUES = 5000, 10, 1000


def check_function(function: dict[str, Any], longest_name: int = 64) -> None:
    check_name(name := function.get("name"), longest_name)
    is_text = isinstance(function.get("description"), str | None)
    need(is_text, f"The 'description' of {name!r} must be a string.")
    if schema := function.get("parameters"):
        _check_schema(schema, f"The schema of {name!r}", function.get("strict"), is_function=True)


def check_format(form: Any, texts: list[Any]) -> None:
    if form is None:
        return
    kind = form.get("type") if isinstance(form, dict) else None
    kinds = ("text", "json_object", "json_schema")
    need(kind in kinds, f"A format is an object whose 'type' is one of {', '.join(kinds)}.")
    if kind == "json_object":
        says_json = "json" in json.dumps(texts).lower()
        need(says_json, "To use 'json_object', the messages must contain the word 'json'.")
    elif kind == "json_schema":
        check_name(name := form.get("name"))
        _check_schema(form.get("schema"), f"The schema of {name!r}", form.get("strict"))


def _check_schema(schema: Any, subject: str, strict: Any, is_function: bool = False) -> None:
    is_object = isinstance(schema, dict) and schema.get("type") == "object"
    need(is_object, f"{subject} must have the type 'object'.")
    if not (strict or is_function):
        return
    for keyword in _NOT_AT_THE_ROOT:
        need(keyword not in schema, f"{subject} cannot have {keyword!r} at its top level.")
    nodes = list(_nodes(schema))
    for node, _ in nodes:
        for kind in _types(node):
            need(kind in _TYPES, f"{subject} has the type {kind!r}, which JSON Schema lacks.")
        need("array" not in _types(node) or "items" in node, f"{subject}: an array needs 'items'.")
        field(node, "required", list)
        if strict:
            _check_strict(node, f"{subject} is strict, so")
    if strict:
        _check_size(nodes, f"{subject} is strict, so it may have at most")


def _check_strict(node: dict[str, Any], so: str) -> None:
    for keyword in _NOT_STRICT:
        need(keyword not in node, f"{so} it cannot use {keyword!r}.")
    form = node.get("format") if "string" in _types(node) else None
    need(form in _STRICT_FORMATS, f"{so} it cannot use the format {form!r}.")
    is_plain = not has_lookaround(str(node.get("pattern", "")))
    need(is_plain, f"{so} a 'pattern' cannot have a lookahead or a lookbehind.")
    if "properties" in node or "object" in _types(node):
        rule = f"{so} every object needs"
        need(node.get("additionalProperties") is False, f"{rule} 'additionalProperties': false.")
        required, names = field(node, "required", list), list(field(node, "properties", dict))
        optional = [key for key in names if key not in required]
        need(not optional, f"{rule} all of its properties in 'required'. Missing: {optional}.")
        extra = [key for key in required if key not in names]
        need(not extra, f"{rule} a property for each name in 'required'. Missing: {extra}.")
    is_typed = node.keys() & {"type", "anyOf", "$ref", "enum", "const"}
    need(is_typed, f"{so} every part of it needs a 'type'.")
    need("$ref" not in node or len(node) == 1, f"{so} a '$ref' can have no keyword beside it.")


def _check_size(nodes: list[tuple[dict[str, Any], int]], at_most: str) -> None:
    properties = sum(len(field(node, "properties", dict)) for node, _ in nodes)
    need(properties <= _MOST_PROPERTIES, f"{at_most} {_MOST_PROPERTIES} properties.")
    values = sum(len(field(node, "enum", list)) for node, _ in nodes)
    need(values <= _MOST_ENUM_VALUES, f"{at_most} {_MOST_ENUM_VALUES} enum values.")
    need(max(level for _, level in nodes) <= _MOST_LEVELS, f"{at_most} {_MOST_LEVELS} levels.")


def _types(node: dict[str, Any]) -> list[Any]:
    kinds = node.get("type", [])
    return kinds if isinstance(kinds, list) else [kinds]


def _nodes(schema: Any, level: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
    """Each schema in this one, with the number of objects around it."""
    need(isinstance(schema, dict | bool), f"A schema must be an object, not {schema!r:.60}.")
    if isinstance(schema, bool):
        return
    yield schema, level
    for child in field(schema, "properties", dict).values():
        yield from _nodes(child, level + 1)
    for key in ("$defs", "definitions"):
        for child in field(schema, key, dict).values():
            yield from _nodes(child)
    for key in ("anyOf", "oneOf", "allOf", "prefixItems", "items", "additionalProperties"):
        children = schema.get(key, [])
        for child in children if isinstance(children, list) else [children]:
            yield from _nodes(child, level)
