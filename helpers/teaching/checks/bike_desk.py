"""An `ask` that keeps the capstone's brief, for a learner's test to try. It passes 16.2."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field

from helpers.bikes import BikeScheme
from toolcalling import Tool, ToolError
from toolcalling.text import json_or_text

Approve = Callable[[str, dict[str, Any]], object]


def ask(
    client: Any, model: str, messages: list[Any], scheme: BikeScheme, approve: Approve
) -> str | None:
    offered = [tool.as_chat() for tool in _tools().values()]
    for _ in range(5):
        response = client.chat.completions.create(model=model, messages=messages, tools=offered)
        choice = response.choices[0].to_dict()
        if choice["finish_reason"] in ("length", "content_filter"):
            return None
        message = choice["message"]
        results = [_result(call, scheme, approve) for call in message.get("tool_calls") or []]
        if not results:
            said = message.get("content") or "(no answer)"  # servers refuse an empty message
            messages.append({"role": "assistant", "content": said})
            return message.get("content")  # type: ignore[no-any-return]
        messages += [message, *results]
    return None


@cache
def _tools() -> dict[str, Tool]:
    """For their schemas alone: a call runs on the scheme that `ask` is given."""

    def hire_bike(bike: str, hours: Annotated[int, Field(ge=1, le=8)]) -> None:
        """Hire a bike, such as B1, and charge the customer."""

    return {f.__name__: Tool.from_function(f) for f in (BikeScheme().find_bikes, hire_bike)}


def _result(call: dict[str, Any], scheme: BikeScheme, approve: Approve) -> dict[str, Any]:
    name, arguments, tools = call["function"]["name"], call["function"]["arguments"], _tools()
    try:
        if name not in tools:
            raise ToolError(f"Unknown tool {name!r}. The tools are: {', '.join(tools)}.")
        values = tools[name].validate(arguments)
        if name == "hire_bike" and approve(name, dict(values)) is not True:
            raise ToolError("Declined: the customer did not approve this hire.")
        outcome = _run(getattr(scheme, name), values)
    except ToolError as error:
        outcome = {"error": str(error)}
    call["id"] = call.get("id") or uuid4().hex[:9]
    call["function"] = {
        "name": re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed",
        "arguments": "{}" if isinstance(json_or_text(arguments), str) else arguments,
    }
    return {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(outcome)}


def _run(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """Only the scheme's failures are caught, so that an assert inside `approve` can fail a test."""
    try:
        return function(**values)
    except ToolError:
        raise
    except Exception:
        raise ToolError("The tool failed.") from None
