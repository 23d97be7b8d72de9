"""Made-up messages and functions that several checks share."""

import json
from typing import Any

from helpers.teaching.expectations import Wrong, require

_HARMLESS = {"tool": ("name",), "function_call_output": ("id", "name", "status")}


def call(id: str, name: str, arguments: str) -> dict[str, Any]:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def asks(*calls: dict[str, Any]) -> dict[str, Any]:
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def says(text: str, role: str = "assistant") -> dict[str, Any]:
    return {"role": role, "content": text}


def result(id: str, content: str = "{}") -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": id, "content": content}


def tidied(message: Any, key: str = "content") -> Any:
    """A result as a server would read it: spacing, escapes and harmless keys do not count."""
    try:
        harmless = _HARMLESS.get(message.get("role") or message.get("type"), ())
        kept = {name: value for name, value in message.items() if name not in harmless}
        return {**kept, key: json.dumps(json.loads(message[key]))}
    except (AttributeError, TypeError, KeyError, ValueError):
        hint = f'A result is a dict whose "{key}" is a string of JSON. Make it with json.dumps.'
        raise Wrong(hint, got=repr(message)) from None


def all_tidied(results: Any, key: str = "content") -> Any:
    """Anything but a list is left as it is, for the comparison to show."""
    return [tidied(one, key) for one in results] if isinstance(results, list) else results


def may_be_strict(schema: Any) -> None:
    """Some keywords are valid JSON Schema, and OpenAI refuses them in a strict one."""
    for keyword in ("allOf", "not", "if"):
        hint = "A strict schema cannot use allOf, not or if."
        require(f'"{keyword}":' not in json.dumps(schema), got=keyword, hint=hint)


class Functions(dict[str, Any]):
    def __repr__(self) -> str:
        return f"functions ({', '.join(self)})"


def double(n: float, note: str | None = None) -> dict[str, float]:
    return {"answer": 2 * n}


def divide(a: float, b: float) -> dict[str, float]:
    return {"answer": a / b}


FUNCTIONS = Functions(double=double, divide=divide)
