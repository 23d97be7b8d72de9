"""Made-up messages and functions that several checks share."""

import json
from typing import Any


def call(id: str, name: str, arguments: str) -> dict[str, Any]:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def asks(*calls: dict[str, Any]) -> dict[str, Any]:
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def says(text: str, role: str = "assistant") -> dict[str, Any]:
    return {"role": role, "content": text}


def result(id: str, content: str = "{}") -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": id, "content": content}


def decoded(message: Any, key: str = "content") -> Any:
    """A message with its JSON read, so that spacing and escapes do not count against an answer."""
    try:
        return {**message, key: json.loads(message[key])}
    except (TypeError, KeyError, ValueError):
        return {"not a message with a string of JSON in it": message}


class Functions(dict[str, Any]):
    def __repr__(self) -> str:
        return f"functions ({', '.join(self)})"


FUNCTIONS = Functions(double=lambda n: {"answer": 2 * n}, divide=lambda a, b: {"answer": a / b})
