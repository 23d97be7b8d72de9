"""A tool is a function, and the description of it that a model reads."""

import inspect
import math
import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pydantic_core import to_jsonable_python

from toolcalling.errors import CourseError, ToolError
from toolcalling.text import shorten
from toolcalling.tools.arguments import listed, parse_arguments, with_defaults
from toolcalling.tools.schemas import Schema, explicit_schema, strict_schema
from toolcalling.tools.signatures import (
    TypedFunction,
    bound_names,
    defaults_of,
    is_async,
    is_async_generator,
    read_docstring,
)

Policy = Callable[[dict[str, Any]], object]  # from a call's arguments to True or False

LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass
class ReadyCall:
    """A valid call. Whoever decides on it sees `arguments`, and `run` passes just those on."""

    arguments: dict[str, Any]
    run: Callable[[], Any]


@dataclass
class Tool:
    name: str
    description: str
    parameters: Schema
    function: Callable[..., Any]
    needs_approval: bool | Policy = False
    timeout: float | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        if not LEGAL_NAME.fullmatch(self.name):
            raise CourseError(f"Rename the tool {self.name!r}: use 1-64 letters, digits, _ or -.")
        seconds = 1 if self.timeout is None else self.timeout
        if not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
            raise CourseError(f"The timeout of {self.name} must be seconds above 0, or None.")
        # A bad schema should fail now, not in mid-conversation.
        self._known = _Contract(self)
        self.as_chat()

    @classmethod
    def from_function(
        cls,
        function: Callable[..., Any],
        *,
        needs_approval: bool | Policy = False,
        timeout: float | None = None,
        strict: bool = False,
    ) -> "Tool":
        """Take the name from the function, types from its signature, words from its docstring."""
        typed = TypedFunction(function)  # the same function, given dates and models for JSON
        fields = typed.schema.get("properties", {})
        # A docstring may call a parameter by its own name or by its alias.
        named = fields | {
            name: fields[alias] for name, alias in typed.names_in_schema.items() if alias in fields
        }
        description, notes = read_docstring(typed.__doc__ or "", named, bound_names(function))
        for name, note in notes.items():
            named[name]["description"] = note
        schema = deepcopy(typed.schema)
        return cls(typed.__name__, description, schema, typed, needs_approval, timeout, strict)

    @property
    def is_async(self) -> bool:
        return self._contract.is_async

    def as_legacy(self) -> dict[str, Any]:
        """An entry for `functions`."""
        return self._offer(self._contract.offered)

    def as_chat(self, strict: bool | None = None) -> dict[str, Any]:
        """An entry for `tools` in Chat Completions."""
        if self.strict if strict is None else strict:
            function = {**self._offer(self._contract.strictly_offered), "strict": True}
        else:
            function = self.as_legacy()
        return {"type": "function", "function": function}

    def as_responses(self, strict: bool | None = None) -> dict[str, Any]:
        """An entry for `tools` in the Responses API, where leaving `strict` out may mean true."""
        function = self.as_chat(strict)["function"]
        return {"type": "function", **function, "strict": "strict" in function}

    def validate(self, arguments: str) -> dict[str, Any]:
        """Turn a model's arguments into keyword arguments, or raise ToolError naming the field."""
        values, problems = self._contract.check(parse_arguments(arguments))
        if problems:
            raise ToolError(f"Invalid arguments for {self.name}. {listed(problems, 'arguments')}")
        return values

    def prepare(self, arguments: str) -> ReadyCall:
        """Validate. Where someone has to decide, they see the defaults too."""
        values = self.validate(arguments)
        if self.needs_approval:
            return self._contract.in_full(values)
        return ReadyCall(values, run=partial(self.function, **values))

    def run(self, arguments: str, *, approved: bool = False) -> Any:
        """Validate, then call the function. Asking a person, and the timeout, are left to you."""
        call, asks = self.prepare(arguments), self.needs_approval
        if callable(asks):
            asks = yes_or_no("needs_approval", asks(deepcopy(call.arguments)))
        if asks and approved is not True:
            raise CourseError(
                f"This call to {self.name} needs approval, so it was not run. "
                "Once a person has approved it, use run(arguments, approved=True)."
            )
        return call.run()

    def _offer(self, schema: Schema) -> dict[str, Any]:
        parameters = to_jsonable_python(schema)  # a copy, and far quicker than deepcopy
        return {"name": self.name, "description": self.description, "parameters": parameters}

    @property
    def _contract(self) -> "_Contract":
        if self._known.schema != self.parameters or self._known.function is not self.function:
            self._known = _Contract(self)
        return self._known


def yes_or_no(asked: str, answer: object) -> bool:
    """To Python, "no" is true, and None is false."""
    if inspect.iscoroutine(answer):
        answer.close()
        raise CourseError(f"{asked} is async, so it needs AsyncAssistant. The call was not run.")
    if not isinstance(answer, bool):
        raise CourseError(
            f"{asked} must return True or False, not {shorten(repr(answer), 80)}. "
            "The call was not run."
        )
    return answer


class _Contract:
    """What a model is offered and what it is held to, from one copy, so that they cannot differ."""

    def __init__(self, tool: Tool) -> None:
        # Imported late: jsonschema is slow to load, and the first lessons have no use for it.
        from toolcalling.tools.validation import Validator

        self.schema, self.function = deepcopy(tool.parameters), tool.function
        if is_async_generator(self.function):
            raise CourseError(
                f"{tool.name} is an async generator, and a tool has one result. "
                "Collect its items in a list, and return that."
            )
        if not isinstance(self.schema, dict) or self.schema.get("type", "object") != "object":
            raise CourseError(
                f'Fix the schema of {tool.name}: it must be a dict with "type": "object", since '
                'arguments have names. Put each argument under "properties".'
            )
        self._typed = self.function if isinstance(self.function, TypedFunction) else None
        self._validator = Validator(tool.name, self.schema, self._typed is not None)
        self._bound, self.is_async = bound_names(self.function), is_async(self.function)
        if clash := sorted(self._bound.intersection(self.schema.get("required", ()))):
            raise CourseError(
                f"Take {clash[0]} out of the schema of {tool.name}. It is bound, so no call may "
                "set it."
            )
        self.offered = explicit_schema(self.schema)

    @cached_property
    def strictly_offered(self) -> Schema:
        return strict_schema(self.schema, self._validator.allows_null)

    def check(self, values: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        values, problems = self._validator.check(values)
        if not problems and (taken := self._bound & values.keys()):
            return values, [([name], "this is not yours to set") for name in sorted(taken)]
        if self._typed is None:
            return values, problems
        if problems and (others := self._validator.problems_besides_formats(values)):
            return values, others
        return values, self._typed.problems(values) or problems  # pydantic says more of a format

    def in_full(self, values: dict[str, Any]) -> ReadyCall:
        """Each default is made once, so that one such as `uuid4` runs as it was shown."""
        if self._typed:
            parsed, names = self._typed.parse(values), self._typed.names_in_schema
            given = {names.get(name, name): value for name, value in parsed.items()}
            run = partial(self._typed.function, **parsed)
        else:
            # A function that only passes its arguments on, as to an MCP server, has no defaults.
            fields = self.schema.get("properties", {}).items()
            stated = {k: v["default"] for k, v in fields if isinstance(v, dict) and "default" in v}
            given = stated | defaults_of(self.function) | values
            run = partial(self.function, **values)
        # What the model cannot set is the program's own, and may be a password.
        open_to_model = {
            name: value
            for name, value in given.items()
            if name not in self._bound and self._validator.takes(name)
        }
        return ReadyCall(deepcopy(with_defaults(values, open_to_model)), run)
