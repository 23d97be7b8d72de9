"""Customer messages for the liquor store, each labelled with the calls that would be right."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, TypeAdapter

from helpers.files import data_file
from toolcalling.files import read_json

__all__ = ["load_tool_cases", "other_tools"]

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
