"""Check arguments against a JSON Schema and its formats, in a bounded amount of work."""

import datetime
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cache, partial
from itertools import islice, product
from typing import Any
from uuid import UUID

import jsonschema
import pydantic
import referencing
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from toolcalling.errors import CourseError, ToolError
from toolcalling.tools.keywords import matches, spend, start_counting, validator_class
from toolcalling.tools.schemas import Schema, subschemas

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

_NO_NUMBER = rf"(?s)(?!{_NUMBER}\Z).*"  # pydantic would read "2027" as seconds into 1970
_PARSED = {name: (_NO_NUMBER, kind) for name, (_, kind) in _FORMATS.items() if kind is not str}

Problem = tuple[Sequence[Any], str]  # a place, and what is wrong there

_MORE_KEYS = ("additionalProperties", "unevaluatedProperties")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def _fits(spelling: str, kind: Any, value: object) -> bool:
    if not isinstance(value, str):
        return True
    return bool(re.fullmatch(spelling, value)) and _adapter(kind).validate_python(value) is not None


def _checker(formats: dict[str, tuple[str, Any]], *built_in: str) -> jsonschema.FormatChecker:
    checker = jsonschema.FormatChecker(built_in)
    for name, (spelling, kind) in formats.items():
        checker.checks(name, raises=ValueError)(partial(_fits, spelling, kind))
    return checker


AS_WRITTEN = _checker(_FORMATS, "ipv4", "ipv6")
# A typed function gets the parsed value, so any spelling that pydantic reads will do.
AS_PARSED = _checker(_FORMATS | _PARSED | {"uuid": (".*", UUID)}, "ipv4", "ipv6")
NO_NUMBERS_AS_DATES = _checker(dict.fromkeys(["date", "date-time"], (_NO_NUMBER, str)))


class Validator:
    def __init__(self, name: str, schema: Schema, is_typed: bool = False) -> None:
        try:
            draft = validator_class(schema)
        except jsonschema.SchemaError as error:
            raise CourseError(f"Fix the schema of {name}: {error.message}") from None
        self._schema = deepcopy(schema)
        for node in subschemas(self._schema):
            node.pop("$schema", None)  # it would hand over to a class that does not count its work
        registry: Any = referencing.Registry()  # empty, so that a "$ref" to a URL is never fetched
        dialect = specification_with(draft.META_SCHEMA["$schema"])
        root = dialect.create_resource(self._schema)
        self._root_resolver = registry.resolver_with_root(root)
        self._resolvers = dict(_resolvers_in(root, self._root_resolver))
        for node in subschemas(self._schema):
            if str(node.get("$ref")).startswith("#/") and not self._holds_reference(node):
                raise CourseError(f"Fix the schema of {name}: it has no {node['$ref']}.")
        checker = AS_PARSED if is_typed else AS_WRITTEN
        self._validator = draft(self._schema, registry=registry, format_checker=checker)

    def check(self, values: dict[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        """The values, normalised, and the first few problems with them."""
        start_counting()
        try:
            values = self._normalise(values, [self._schema])
            if problems := _problems(self._validator, values):
                return values, problems
            start_counting()
            return values, self._unknown_keys(values, [self._schema], ())
        except Unresolvable as error:
            raise ToolError(f"The schema refers to {error.ref}, which is not in it.") from None

    def problems_besides_formats(self, values: dict[str, Any]) -> list[Problem]:
        start_counting()
        return _problems(self._validator.evolve(format_checker=NO_NUMBERS_AS_DATES), values)

    def allows_null(self, schema: Any) -> bool:
        start_counting()
        return self._fits(None, schema)

    def takes(self, key: str) -> bool:
        """Whether a call may have an argument of this name."""
        start_counting()
        forms = self._forms([self._schema])
        if any(key in form.get("properties", ()) for form in forms):
            return True
        is_closed = any(form.get(keyword) is False for form in forms for keyword in _MORE_KEYS)
        return not (is_closed or _unlisted({key: None}, forms, ()))

    def _resolver_of(self, schema: Any) -> Any:
        return self._resolvers.get(id(schema), self._root_resolver)

    def _holds_reference(self, node: Schema) -> bool:
        try:
            self._resolver_of(node).lookup(node["$ref"])
        except Unresolvable:
            return False
        return True

    def _fits(self, value: Any, schema: Any) -> bool:
        errors = self._validator.descend(value, schema, resolver=self._resolver_of(schema))
        return next(errors, None) is None

    def _normalise(self, value: Any, schemas: list[Any]) -> Any:
        """Read 5.0 as the integer 5, and a null that an optional key cannot hold as "not given"."""
        if not isinstance(value, float | list | dict):
            return value
        forms = self._forms(schemas)
        if isinstance(value, float):
            is_whole = value.is_integer() and any("integer" in f.get("type", "") for f in forms)
            return int(value) if is_whole else value
        if isinstance(value, list):
            return [self._normalise(item, _of_item(forms, n)) for n, item in enumerate(value)]
        normalised = {}
        for key, item in value.items():
            if item is None and not any(key in form.get("required", ()) for form in forms):
                known = [f["properties"][key] for f in forms if key in f.get("properties", ())]
                if known and not any(self._fits(None, schema) for schema in known):
                    continue
            is_plain = not isinstance(item, float | list | dict)
            normalised[key] = item if is_plain else self._normalise(item, _of_key(forms, key))
        return normalised

    def _forms(self, schemas: list[Any]) -> list[Schema]:
        """These schemas, and those behind their references and alternatives, each once."""
        found: dict[int, Schema] = {}
        todo = list(schemas)
        while todo:
            schema = todo.pop()
            if isinstance(schema, dict) and id(schema) not in found:
                found[id(schema)] = schema
                todo += [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *self._parts(schema)]
        return list(found.values())

    def _parts(self, schema: Schema) -> list[Any]:
        resolver = self._resolver_of(schema)
        targets = [resolver.lookup(schema[key]).contents for key in _REFERENCES if key in schema]
        return [*targets, *schema.get("allOf", ())]

    def _unknown_keys(
        self, value: Any, schemas: list[Any], place: tuple[Any, ...]
    ) -> list[Problem]:
        """The keys of a valid value that its schema does not list. A tool might ignore them."""
        attempts = []
        for forms in self._readings(value, schemas, []):
            spend(1)
            unknown = _unlisted(value, forms, place) if isinstance(value, dict) else []
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(item, dict | list):
                    inner = _of_key(forms, key) if isinstance(key, str) else _of_item(forms, key)
                    unknown += self._unknown_keys(item, inner, (*place, key))
            if not unknown:
                return []
            attempts.append(unknown)
        return min(attempts, key=len, default=[(place, "this fits none of its alternatives")])

    def _readings(self, value: Any, todo: list[Any], forms: list[Schema]) -> Iterator[list[Schema]]:
        """The schemas that hold for a value, once for each way to choose among alternatives."""
        todo, forms = list(todo), list(forms)
        while todo:
            schema = todo.pop()
            if not isinstance(schema, dict) or any(schema is f for f in forms):
                continue
            forms.append(schema)
            todo += self._parts(schema) + self._conditional(value, schema)
            if unions := [schema[keyword] for keyword in ("anyOf", "oneOf") if keyword in schema]:
                for chosen in product(*(self._fitting(value, union) for union in unions)):
                    yield from self._readings(value, [*todo, *chosen], forms)
                return
        yield forms

    def _fitting(self, value: Any, union: list[Any]) -> list[Any]:
        left = [choice for choice in union if choice != {"type": "null"}]
        return left if len(left) == 1 else [one for one in left if self._fits(value, one)]

    def _conditional(self, value: Any, schema: Schema) -> list[Any]:
        found = []
        if "if" in schema:
            holds = self._fits(value, schema["if"])
            found += [schema["if"], schema.get("then")] if holds else [schema.get("else")]
        for keyword in ("dependentSchemas", "dependencies"):
            if keyword in schema and isinstance(value, dict):
                found += [rule for key, rule in schema[keyword].items() if key in value]
        return found


def _resolvers_in(resource: Any, resolver: Any) -> Iterator[tuple[int, Any]]:
    """Each schema's identity and its resolver. Under an `$id`, references have another root."""
    yield id(resource.contents), resolver
    for inner in resource.subresources():
        yield from _resolvers_in(inner, resolver.in_subresource(inner))


def _unlisted(value: Schema, forms: list[Schema], place: tuple[Any, ...]) -> list[Problem]:
    listed = {key: None for form in forms for key in form.get("properties", ())}
    if value.keys() <= listed.keys() or not any("properties" in form for form in forms):
        return []
    if any(form.get(keyword, False) is not False for form in forms for keyword in _MORE_KEYS):
        return []
    listed |= {key: None for form in forms for key in form.get("required", ())}
    patterns = [pattern for form in forms for pattern in form.get("patternProperties", ())]
    reason = f"there is no such field. The fields are: {', '.join(listed) or 'none'}"
    return [
        ((*place, key), reason)
        for key in value
        if key not in listed and not any(matches(pattern, key) for pattern in patterns)
    ]


def _of_key(forms: list[Schema], key: str) -> list[Any]:
    """The schemas of one value in an object."""
    found = []
    for form in forms:
        named = [s for p, s in form.get("patternProperties", {}).items() if matches(p, key)]
        if key in form.get("properties", ()):
            named.append(form["properties"][key])
        found += named or [form.get("additionalProperties")]
    return [s for s in found if s is not None] or [f.get("unevaluatedProperties") for f in forms]


def _of_item(forms: list[Schema], index: int) -> list[Any]:
    """The schemas of one value in a list."""
    found = []
    for form in forms:
        first, rest = form.get("prefixItems", ()), form.get("items", form.get("unevaluatedItems"))
        if isinstance(rest, list):  # as drafts before 2020 write it
            first, rest = rest, form.get("additionalItems")
        found.append(first[index] if index < len(first) else rest)
    return found


def _problems(validator: Any, values: dict[str, Any]) -> list[Problem]:
    return [(one.absolute_path, _reason(one)) for one in islice(validator.iter_errors(values), 5)]


def _reason(error: Any) -> str:
    """For "this or that", say what was wrong with each, not just that neither fitted."""
    return " and ".join(part.message for part in error.context[:3]) or str(error.message)
