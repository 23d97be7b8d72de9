"""Small rewrites of JSON Schemas."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from toolcalling.errors import CourseError

Schema = dict[str, Any]

# OpenAI's strict mode refuses every other keyword and format.
_STRICT_KEYWORDS = {
    "type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs", "definitions",
    "properties", "required", "additionalProperties", "items", "minItems", "maxItems",
    "pattern", "format", "minLength", "maxLength",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
}  # fmt: skip
_STRICT_FORMATS = {
    "date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid",
}  # fmt: skip
# These give a value its shape. The rest only narrow it, and `Tool.validate` still holds to them.
_CANNOT_BE_DROPPED = ("allOf", "oneOf", "not", "if", "patternProperties", "prefixItems")
_STRICT_REFERENCE = re.compile(r"#(/(\$defs|definitions)/[^/]+)?")
_LITERAL_IN_PATTERN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]")  # an escape, or a [class]
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
# The keywords that hold schemas: by name, and then singly or in a list.
_Holders = tuple[tuple[str, ...], tuple[str, ...]]
_SHAPE: _Holders = (
    ("properties", "$defs", "definitions"),
    ("items", "additionalProperties", "anyOf", "oneOf", "allOf", "prefixItems"),
)
_ALL: _Holders = (
    (*_SHAPE[0], "patternProperties", "dependentSchemas", "dependencies"),
    (*_SHAPE[1], "additionalItems", "unevaluatedItems", "contains", "propertyNames",
     "unevaluatedProperties", "not", "if", "then", "else"),
)  # fmt: skip

_valid: deque[str] = deque(maxlen=256)


def check_once(check_schema: Callable[..., None], schema: Any, **options: Any) -> None:
    """Checking a schema takes longer than all else about a tool, and services make many tools."""
    key = repr((check_schema, schema, options))
    if key not in _valid:
        check_schema(schema, **options)
        _valid.append(key)


def subschemas(schema: Any) -> list[Schema]:
    """A schema and every schema in it, in any draft."""
    return [node for _, node in _nodes(schema, _ALL)]


def has_lookaround(pattern: str) -> bool:
    """OpenAI refuses a strict schema with a lookahead or a lookbehind in a pattern."""
    return bool(re.search(r"\(\?<?[=!]", _LITERAL_IN_PATTERN.sub("_", pattern)))


def explicit_schema(schema: Schema) -> Schema:
    """Add the `type` and `items` that OpenAI requires and JSON Schema does not."""
    schema = deepcopy(schema)
    if schema:
        schema.setdefault("type", "object")
    for node in subschemas(schema):
        if "array" in node.get("type", ""):
            node.setdefault("items", {})
    return schema


def trimmed_schema(schema: Schema) -> Schema:
    """Pydantic's schema, less its titles, which only cost tokens, and defaults such as infinity."""
    schema = deepcopy(schema)
    for _, node in _nodes(schema):
        node.pop("title", None)
        try:
            json.dumps(node.get("default"), allow_nan=False)
        except ValueError:
            del node["default"]
    return schema


def strict_schema(schema: Schema, allows_null: Callable[[Schema], bool]) -> Schema:
    """Close every object and require every key. An optional key becomes one that may be null."""
    schema = {"type": "object", **deepcopy(schema)}
    nodes = list(_nodes(schema))
    for place, node in reversed(nodes):
        if obstacle := _obstacle(node, is_top=node is schema):
            raise CourseError(
                f"A strict schema cannot have {obstacle}, as {place or 'the top level'} does. "
                "Rewrite it, or drop strict."
            )
    for _, node in nodes:
        _keep_to_strict_keywords(node)
        if _is_object(node):
            _close(node, allows_null)
    return schema


def _obstacle(node: Schema, is_top: bool) -> str | None:
    forbidden = (*_CANNOT_BE_DROPPED, "anyOf", "$ref") if is_top else _CANNOT_BE_DROPPED
    for keyword in forbidden:
        if keyword in node:
            return keyword
    if not _STRICT_REFERENCE.fullmatch(node.get("$ref", "#")):
        return "a $ref to anything but one of its $defs"
    if "$id" in node and not is_top and any("$ref" in inner for inner in subschemas(node)):
        return "a $ref under an $id"  # without the $id, it would point somewhere else
    if not node.keys() & {"type", "properties", "enum", "const", "anyOf", "$ref"}:
        return "a value of no particular type"
    if "array" in node.get("type", "") and not isinstance(node.get("items"), dict):
        return "a list of no particular type"
    names_its_keys = is_top or bool(node.get("properties"))
    if _is_object(node) and node.get("additionalProperties", not names_its_keys) is not False:
        return "an object with free keys"
    return None


def _keep_to_strict_keywords(node: Schema) -> None:
    for keyword in node.keys() - _STRICT_KEYWORDS:
        del node[keyword]
    if node.get("format") not in _STRICT_FORMATS:
        node.pop("format", None)
    if has_lookaround(node.get("pattern", "")):
        del node["pattern"]
    if "type" not in node and (values := [node["const"]] if "const" in node else node.get("enum")):
        node["type"] = sorted({_TYPES.get(type(value), "object") for value in values})
    if "$ref" in node and len(node) > 1:  # nothing may stand beside it, not even a description
        node["anyOf"] = [{"$ref": node.pop("$ref")}]


def _close(node: Schema, allows_null: Callable[[Schema], bool]) -> None:
    properties = node.setdefault("properties", {})
    for key, field in properties.items():
        if key not in node.get("required", []) and not allows_null(field):
            note = {"description": field.pop("description")} if "description" in field else {}
            properties[key] = {"anyOf": [field, {"type": "null"}], **note}
    node.setdefault("type", "object")
    node.update(required=list(properties), additionalProperties=False)


def _is_object(node: Schema) -> bool:
    return "object" in node.get("type", "") or "properties" in node


def _nodes(schema: Any, holders: _Holders = _SHAPE, at: str = "") -> Iterator[tuple[str, Schema]]:
    """Each subschema with its place, innermost first. A property called "title" is not one."""
    if isinstance(schema, list):
        for child in schema:
            yield from _nodes(child, holders, at)
    elif isinstance(schema, dict):
        for keyword in holders[0]:
            for name, child in schema.get(keyword, {}).items():
                yield from _nodes(child, holders, f"{at}.{name}".lstrip("."))
        yield from _nodes([schema.get(keyword) for keyword in holders[1]], holders, at)
        yield at, schema
