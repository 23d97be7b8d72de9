"""Small rewrites of JSON Schemas, and of the values that they describe."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from helpers.errors import CourseError

Schema = dict[str, Any]

_NOT_STRICT = ("allOf", "oneOf", "not", "if", "patternProperties")


def without_titles(schema: Schema) -> Schema:
    """Pydantic titles every field. Titles cost tokens and repeat the name."""
    return _rewrite(deepcopy(schema), lambda node: node.pop("title", None))


def strict_schema(schema: Schema) -> Schema:
    """Close every object and require every key. An optional key becomes one that may be null."""
    return _rewrite(deepcopy(schema), _make_strict)


def tidy(value: Any, schema: Any, root: Schema) -> Any:
    """Read 5.0 as the integer 5, and null for an optional key as "not given"."""
    forms = _forms(schema, root)
    if isinstance(value, float) and value.is_integer() and "integer" in _types(forms):
        return int(value)
    if isinstance(value, list):
        items = {"anyOf": [form["items"] for form in forms if "items" in form]}
        return [tidy(item, items, root) for item in value]
    if not isinstance(value, dict):
        return value
    required = {key for form in forms for key in form.get("required", [])}
    tidied = {}
    for key, item in value.items():
        known = [form["properties"][key] for form in forms if key in form.get("properties", {})]
        field = {"anyOf": known}
        left_out = item is None and known and key not in required
        if not left_out or "null" in _types(_forms(field, root)):
            tidied[key] = tidy(item, field, root)
    return tidied


def _forms(schema: Any, root: Schema) -> list[Schema]:
    """The plain schemas behind references and alternatives."""
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target.get(step, {})
        return _forms(target, root)
    choices = schema.get("anyOf", []) + schema.get("oneOf", [])
    return [schema, *(form for choice in choices for form in _forms(choice, root))]


def _types(forms: list[Schema]) -> set[str]:
    declared = [form.get("type", []) for form in forms]
    return {name for names in declared for name in ([names] if isinstance(names, str) else names)}


def _make_strict(node: Schema) -> None:
    for keyword in _NOT_STRICT:
        if keyword in node:
            raise CourseError(f"A strict schema cannot use {keyword}. Rewrite it, or drop strict.")
    node.pop("default", None)
    if "object" not in _types([node]) and "properties" not in node:
        return
    if node.get("additionalProperties"):
        raise CourseError("A strict schema cannot have free keys. Name them, or drop strict.")
    properties = node.setdefault("properties", {})
    for key, field in properties.items():
        if key not in node.get("required", []) and "null" not in _types(_forms(field, node)):
            note = {"description": field.pop("description")} if "description" in field else {}
            properties[key] = {"anyOf": [field, {"type": "null"}], **note}
    node.update(required=list(properties), additionalProperties=False)


def _rewrite(schema: Schema, change: Callable[[Schema], object]) -> Schema:
    """Visit subschemas only: a property that happens to be called "title" is left alone."""
    children = [schema.get("items"), schema.get("additionalProperties")]
    for keyword in ("properties", "$defs", "definitions"):
        children += schema.get(keyword, {}).values()
    for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
        children += schema.get(keyword, [])
    for child in children:
        if isinstance(child, dict):
            _rewrite(child, change)
    change(schema)
    return schema
