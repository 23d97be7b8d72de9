"""Customer messages for the liquor store, each labelled with the calls that would be right."""

import json
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal

from openai.types.chat import ChatCompletion
from pydantic import BaseModel, ConfigDict, Field, StrictInt, TypeAdapter

from helpers.replay.folder import data_file
from toolcalling.files import read_json

__all__ = ["is_right", "load_tool_cases", "other_tools"]

_Text = Annotated[str, Field(min_length=1)]


class _Entry(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid")


class _Call(_Entry):
    name: _Text
    arguments: dict[str, _Text | StrictInt]


class _Case(_Entry):
    kind: _Text
    message: _Text
    calls: list[_Call]  # empty where the right reply is in words


class _Tool(_Entry):
    name: _Text
    description: str
    parameters: dict[str, Literal["string", "integer"]]


class _CaseFile(BaseModel):
    format: Literal[1]
    cases: Annotated[list[_Case], Field(min_length=1)]


class _ToolFile(BaseModel):
    format: Literal[1]
    tools: list[_Tool]


def load_tool_cases(path: str | Path = "tool_cases.json") -> list[dict[str, Any]]:
    """Read the course's cases, or a file of your own. A relative path starts in `data`."""
    file = data_file(str(Path(path).expanduser()))
    return [case.model_dump() for case in read_json(file, TypeAdapter(_CaseFile)).cases]


def other_tools() -> list[dict[str, Any]]:
    """Tools that a store might have, and that none of the course's cases needs."""
    file = data_file("other_tools.json")
    return [tool.model_dump() for tool in read_json(file, TypeAdapter(_ToolFile)).tools]


def is_right(case: dict[str, Any], response: ChatCompletion) -> bool:
    """Whether a whole reply makes the labelled calls, in any order, and no others."""
    choice, labels = response.choices[0], case["calls"]
    made = choice.message.tool_calls or []
    # A call that the server's parser missed must not score as a decision not to call.
    is_garbled = not made and '"name"' in (choice.message.content or "")
    if is_garbled or choice.finish_reason == "length" or len(made) != len(labels):
        return False
    return any(all(map(_matches, order, labels)) for order in permutations(made))


def _matches(call: Any, label: dict[str, Any]) -> bool:
    """A number must equal the label's, and a text must contain the label's."""
    try:
        values = json.loads(call.function.arguments)
        return call.function.name == label["name"] and all(
            want.lower() in values[key].lower() if isinstance(want, str) else want == values[key]
            for key, want in label["arguments"].items()
        )
    except (ValueError, KeyError, TypeError, AttributeError):  # arguments of the wrong form
        return False
