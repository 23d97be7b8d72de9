"""What OpenAI refuses in a field that both APIs have: a name, a number, content or a schema."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from toolcalling.tools.schemas import has_lookaround

_RANGES = {"temperature": (0, 2), "top_p": (0, 1), "top_logprobs": (0, 20)}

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


class ErrorReply(Exception):
    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def require(condition: object, message: str) -> None:
    if not condition:
        raise ErrorReply(message)


def objects(value: Any, place: str) -> list[dict[str, Any]]:
    require(isinstance(value, list), f"'{place}' must be a list.")
    require(all(isinstance(one, dict) for one in value), f"Each of '{place}' must be an object.")
    return list(value)


def field(parent: dict[str, Any], key: str, kind: type) -> Any:
    """An optional object or list, which is empty if it was left out."""
    value = kind() if parent.get(key) is None else parent[key]
    require(
        isinstance(value, kind), f"{key!r} must be {'a list' if kind is list else 'an object'}."
    )
    return value


def check_keys(value: dict[str, Any], place: str, *sdk_types: Any) -> None:
    """The SDK's types are generated from OpenAI's specification, so they know every key."""
    known = {key for sdk_type in sdk_types for key in sdk_type.__annotations__}
    unknown = [key for key in value if key not in known and value[key] is not None]
    require(not unknown, f"{place} has keys that this API does not know: {unknown}.")


def check_ranges(body: dict[str, Any]) -> None:
    for key, (least, most) in _RANGES.items():
        if (value := body.get(key)) is not None:
            is_legal = isinstance(value, int | float) and least <= value <= most
            require(is_legal, f"{key!r} must be a number from {least} to {most}.")


def check_token_cap(body: dict[str, Any], key: str, least: int) -> None:
    if (cap := body.get(key)) is not None:
        require(isinstance(cap, int) and cap >= least, f"{key!r} must be at least {least}.")


def check_name(name: Any, longest: int = 64) -> None:
    is_legal = isinstance(name, str) and re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{longest}}}", name)
    require(is_legal, f"A 'name' is 1 to {longest} letters, digits, _ or -, which {name!r} is not.")


def check_content(content: Any, place: str, kinds: Collection[str]) -> list[dict[str, Any]]:
    """Content is a string, or a list of parts of these kinds. Returns the parts."""
    if isinstance(content, str):
        return []
    parts = content if isinstance(content, list) and kinds else []
    are_parts = parts and all(isinstance(part, dict) and "type" in part for part in parts)
    require(are_parts, f"{place} must be a string, not {json.dumps(content):.60}.")
    for part in parts:
        kind = str(part["type"])
        require(kind in kinds, f"{place} takes parts of type {', '.join(kinds)}, not {kind!r}.")
        key = "text" if kind.endswith("text") else kind
        if key in ("text", "refusal"):
            require(isinstance(part.get(key), str), f"{place}: a part's {key!r} must be a string.")
    return parts


def check_choice(choice: Any, offered: list[dict[str, Any]]) -> None:
    """A mode, or else an object with the name of the one tool to call."""
    if isinstance(choice, dict):
        name = choice.get("name")
        is_offered = any(tool["name"] == name for tool in offered)
        require(is_offered, f"The function to force, {name!r}, is not offered.")
    else:
        require(
            choice in (None, "none", "auto", "required"), f"{choice!r} is not a form of choice."
        )


def check_function(function: dict[str, Any], longest_name: int = 64) -> None:
    name = function.get("name")
    check_name(name, longest_name)
    is_text = isinstance(function.get("description"), str | None)
    require(is_text, f"The 'description' of {name!r} must be a string.")
    if schema := function.get("parameters"):
        _check_schema(schema, f"The schema of {name!r}", function.get("strict"), is_function=True)


def check_format(form: Any, texts: list[Any]) -> None:
    if form is None:
        return
    kind = form.get("type") if isinstance(form, dict) else None
    kinds = ("text", "json_object", "json_schema")
    require(kind in kinds, f"A format is an object whose 'type' is one of {', '.join(kinds)}.")
    if kind == "json_object":
        says_json = "json" in json.dumps(texts).lower()
        require(says_json, "To use 'json_object', the messages must contain the word 'json'.")
    elif kind == "json_schema":
        name = form.get("name")
        check_name(name)
        _check_schema(form.get("schema"), f"The schema of {name!r}", form.get("strict"))


def _check_schema(schema: Any, subject: str, strict: Any, is_function: bool = False) -> None:
    is_object = isinstance(schema, dict) and schema.get("type") == "object"
    require(is_object, f"{subject} must have the type 'object'.")
    if not (strict or is_function):
        return
    for keyword in _NOT_AT_THE_ROOT:
        require(keyword not in schema, f"{subject} cannot have {keyword!r} at its top level.")
    nodes = list(_nodes(schema))
    for node, _ in nodes:
        for kind in _types(node):
            require(kind in _TYPES, f"{subject} has the type {kind!r}, which JSON Schema lacks.")
        require(
            "array" not in _types(node) or "items" in node, f"{subject}: an array needs 'items'."
        )
        field(node, "required", list)
        if strict:
            _check_strict(node, f"{subject} is strict, so")
    if strict:
        _check_size(nodes, f"{subject} is strict, so it may have at most")


def _check_strict(node: dict[str, Any], so: str) -> None:
    for keyword in _NOT_STRICT:
        require(keyword not in node, f"{so} it cannot use {keyword!r}.")
    form = node.get("format") if "string" in _types(node) else None
    require(form in _STRICT_FORMATS, f"{so} it cannot use the format {form!r}.")
    is_plain = not has_lookaround(str(node.get("pattern", "")))
    require(is_plain, f"{so} a 'pattern' cannot have a lookahead or a lookbehind.")
    if "properties" in node or "object" in _types(node):
        rule = f"{so} every object needs"
        require(node.get("additionalProperties") is False, f"{rule} 'additionalProperties': false.")
        required, names = field(node, "required", list), list(field(node, "properties", dict))
        optional = [key for key in names if key not in required]
        require(not optional, f"{rule} all of its properties in 'required'. Missing: {optional}.")
        extra = [key for key in required if key not in names]
        require(not extra, f"{rule} a property for each name in 'required'. Missing: {extra}.")
    is_typed = node.keys() & {"type", "anyOf", "$ref", "enum", "const"}
    require(is_typed, f"{so} every part of it needs a 'type'.")
    require("$ref" not in node or len(node) == 1, f"{so} a '$ref' can have no keyword beside it.")


def _check_size(nodes: list[tuple[dict[str, Any], int]], at_most: str) -> None:
    properties = sum(len(field(node, "properties", dict)) for node, _ in nodes)
    require(properties <= _MOST_PROPERTIES, f"{at_most} {_MOST_PROPERTIES} properties.")
    values = sum(len(field(node, "enum", list)) for node, _ in nodes)
    require(values <= _MOST_ENUM_VALUES, f"{at_most} {_MOST_ENUM_VALUES} enum values.")
    require(max(level for _, level in nodes) <= _MOST_LEVELS, f"{at_most} {_MOST_LEVELS} levels.")


def _types(node: dict[str, Any]) -> list[Any]:
    kinds = node.get("type", [])
    return kinds if isinstance(kinds, list) else [kinds]


def _nodes(schema: Any, level: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
    """Each schema in this one, with the number of objects around it."""
    require(isinstance(schema, dict | bool), f"A schema must be an object, not {schema!r:.60}.")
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
