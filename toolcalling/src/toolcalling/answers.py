"""A typed answer: check the model's text against it, and say what was wrong.

The format is not on every request, because on many servers that stops all tool calls. The model
works freely, and is held to the format only once it has given an answer that does not fit.
"""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationError

from toolcalling.errors import CourseError, ToolError
from toolcalling.history import Correction
from toolcalling.tools.arguments import listed, parse_arguments
from toolcalling.tools.schemas import explicit_schema, strict_schema, trimmed_schema

_FENCED = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)


class AnswerType:
    def __init__(self, model: type[BaseModel]) -> None:
        from toolcalling.tools.validation import Validator  # late, as in `Tool`

        schema = trimmed_schema(model.model_json_schema())
        if schema.get("type", "object") != "object":
            raise CourseError(f"An answer is a JSON object, so give {model.__name__} named fields.")
        self._model, self._validator = model, Validator(model.__name__, schema, is_typed=True)
        self._schema = json.dumps(schema, ensure_ascii=False)
        offer = {"name": "answer", "schema": explicit_schema(schema), "strict": False}
        with suppress(CourseError):  # it has a shape that strict mode cannot state
            offer |= {"schema": strict_schema(schema, self._validator.allows_null), "strict": True}
        self.response_format = {"type": "json_schema", "json_schema": offer}

    def read(self, text: str) -> BaseModel:
        """The answer, or a ToolError that says why this text is not one."""
        if fenced := _FENCED.fullmatch(text):
            text = fenced[1]
        if not text.strip():
            raise ToolError("it is empty")
        try:
            values = parse_arguments(text)
        except ToolError:
            raise ToolError("it is not one JSON object") from None
        values, problems = self._validator.check(values)
        if not problems:
            try:
                return self._model.model_validate_json(json.dumps(values))
            except ValidationError as error:
                problems = [(problem["loc"], problem["msg"]) for problem in error.errors()]
        raise ToolError(listed(problems))

    def correction(self, reason: ToolError) -> Correction:
        # The schema is in the words too, since a server may ignore the format.
        text = (
            f"The program cannot use that answer: {reason}. Give your answer again as one JSON "
            f"object, with nothing around it. It must fit this JSON Schema: {self._schema}"
        )
        return Correction(role="user", content=text)


def answer_type(model: Any) -> AnswerType:
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise CourseError(f"output_type must be a pydantic model's class, not {model!r:.80}.")
    return _cached_answer_type(model)


_cached_answer_type = lru_cache(maxsize=64)(
    AnswerType
)  # a service makes an assistant for each request
