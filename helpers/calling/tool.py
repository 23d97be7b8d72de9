"""A tool is a function, and the description of it that a model reads."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import docstring_parser
from pydantic_core import to_jsonable_python

from helpers.calling.arguments import parse_arguments
from helpers.calling.schemas import Schema, strict_schema
from helpers.calling.signatures import TypedFunction
from helpers.errors import CourseError, ToolError
from helpers.text import shorten

if TYPE_CHECKING:
    from helpers.calling.validation import Validator

Policy = Callable[[dict[str, Any]], object]  # from a call's arguments to True or False

LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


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
        self._validator  # noqa: B018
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
        typed = TypedFunction(function)
        doc = docstring_parser.parse(typed.__doc__ or "")
        for note in doc.params:
            if note.description and note.arg_name in typed.schema["properties"]:
                typed.schema["properties"][note.arg_name]["description"] = note.description
        description = (doc.description or "").strip()
        return cls(
            typed.__name__, description, typed.schema, typed, needs_approval, timeout, strict
        )

    def as_legacy(self) -> dict[str, Any]:
        """An entry for `functions`."""
        parameters = to_jsonable_python(self.parameters)  # a copy, and far quicker than deepcopy
        return {"name": self.name, "description": self.description, "parameters": parameters}

    def as_chat(self, strict: bool | None = None) -> dict[str, Any]:
        """An entry for `tools` in Chat Completions."""
        function = self.as_legacy()
        if self.strict if strict is None else strict:
            parameters = strict_schema(self.parameters, self._validator.allows_null)
            function.update(parameters=parameters, strict=True)
        return {"type": "function", "function": function}

    def as_responses(self, strict: bool | None = None) -> dict[str, Any]:
        """An entry for `tools` in the Responses API, where leaving `strict` out may mean true."""
        function = self.as_chat(strict)["function"]
        return {"type": "function", **function, "strict": "strict" in function}

    def validate(self, arguments: str) -> dict[str, Any]:
        """Turn a model's arguments into keyword arguments, or raise ToolError naming the field."""
        values, problems = self._validator.check(parse_arguments(arguments))
        if not problems and isinstance(self.function, TypedFunction):
            problems = self.function.problems(values)
        if problems:
            listed = [
                shorten(f"{'.'.join(map(str, place)) or 'arguments'}: {reason}", 400)
                for place, reason in problems[:5]
            ]
            raise ToolError(f"Invalid arguments for {self.name}. " + "; ".join(listed))
        return values

    def run(self, arguments: str) -> Any:
        """Validate, then call the function. Approval and the timeout are the caller's job."""
        return self.function(**self.validate(arguments))

    @cached_property
    def _validator(self) -> "Validator":
        # Imported late: jsonschema is slow to load, and the first lessons have no use for it.
        from helpers.calling.validation import Validator

        return Validator(self.name, self.parameters, isinstance(self.function, TypedFunction))
