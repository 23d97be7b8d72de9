"""A tool is a function, and the description of it that a model reads."""

import inspect
import re
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import docstring_parser
import pydantic

from helpers.calling.arguments import parse_arguments
from helpers.calling.schemas import Schema, strict_schema, tidy, without_titles
from helpers.errors import CourseError, ToolError
from helpers.text import shorten

LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass
class Tool:
    name: str
    description: str
    parameters: Schema
    function: Callable[..., Any]
    needs_approval: bool = False

    def __post_init__(self) -> None:
        if not LEGAL_NAME.fullmatch(self.name):
            raise CourseError(f"Rename the tool {self.name!r}: use 1-64 letters, digits, _ or -.")
        if inspect.iscoroutinefunction(self.function):
            raise CourseError(f"{self.name} is async. Wrap it in a plain function.")
        self._validator  # noqa: B018  (a bad schema should fail now, not in mid-conversation)

    @classmethod
    def from_function(cls, function: Callable[..., Any], *, needs_approval: bool = False) -> "Tool":
        """Take the name from the function, types from its signature, words from its docstring."""
        name = getattr(function, "__name__", repr(function))
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise CourseError(f"A model passes arguments by name. Change {name}({parameter}).")
        try:
            adapter: Any = pydantic.TypeAdapter(function)  # type: ignore[arg-type]
            schema = without_titles(adapter.json_schema())
        except pydantic.PydanticUserError as error:
            cause = error.message.splitlines()[0]
            raise CourseError(f"Give {name} parameters that JSON can hold. {cause}") from None
        doc = docstring_parser.parse(inspect.getdoc(function) or "")
        for note in doc.params:
            if note.description and note.arg_name in schema["properties"]:
                schema["properties"][note.arg_name]["description"] = note.description
        # validate_call turns JSON into what the signature asks for: a date, an enum, a model.
        checked = pydantic.validate_call(function)
        return cls(name, (doc.description or "").strip(), schema, checked, needs_approval)

    def as_legacy(self) -> dict[str, Any]:
        """An entry for `functions`."""
        parameters = deepcopy(self.parameters)
        return {"name": self.name, "description": self.description, "parameters": parameters}

    def as_chat(self, strict: bool = False) -> dict[str, Any]:
        """An entry for `tools` in Chat Completions."""
        function = self.as_legacy()
        if strict:
            function.update(parameters=strict_schema(self.parameters), strict=True)
        return {"type": "function", "function": function}

    def as_responses(self, strict: bool = False) -> dict[str, Any]:
        """An entry for `tools` in the Responses API, where leaving `strict` out may mean true."""
        return {"type": "function", **self.as_chat(strict)["function"], "strict": strict}

    def validate(self, arguments: str) -> dict[str, Any]:
        """Turn a model's arguments into keyword arguments, or raise ToolError naming the field."""
        values: dict[str, Any] = tidy(parse_arguments(arguments), self.parameters, self.parameters)
        problems = [
            shorten(f"{'.'.join(map(str, e.absolute_path)) or 'arguments'}: {_reason(e)}", 400)
            for e in islice(self._validator.iter_errors(values), 5)
        ]
        if problems:
            raise ToolError(f"Invalid arguments for {self.name}. " + "; ".join(problems))
        return values

    def run(self, arguments: str) -> Any:
        """Validate, then call the function. Asking for approval is the caller's job."""
        return self.function(**self.validate(arguments))

    @cached_property
    def _validator(self) -> Any:
        # Imported late: it is slow to load, and the first lessons have no use for it.
        import jsonschema
        import referencing

        try:
            jsonschema.Draft202012Validator.check_schema(self.parameters)
        except jsonschema.SchemaError as error:
            raise CourseError(f"Fix the schema of {self.name}: {error.message}") from None
        # An empty registry means that a "$ref" to a URL is never fetched.
        return jsonschema.Draft202012Validator(self.parameters, registry=referencing.Registry())


def _reason(error: Any) -> str:
    """For "this or that", say what was wrong with each, not just that neither fitted."""
    return " and ".join(part.message for part in error.context[:3]) or str(error.message)
