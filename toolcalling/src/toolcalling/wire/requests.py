"""What to ask the model, and how Chat Completions wants it said."""

from dataclasses import dataclass
from typing import Any, Literal

from toolcalling.history.messages import ITEMS, Message
from toolcalling.tools.tool import Tool

Api = Literal["chat", "responses"]


@dataclass
class Prompt:
    """In Chat Completions' terms, as the history is."""

    model: str
    messages: list[Message]
    tools: list[Tool]
    tool_choice: str | dict[str, Any] | None
    options: dict[str, Any]
    stream: bool


def chat_request(prompt: Prompt) -> dict[str, Any]:
    messages = [
        {key: value for key, value in m.items() if key != ITEMS} if ITEMS in m else m
        for m in prompt.messages
    ]
    request = {**prompt.options, "model": prompt.model, "messages": messages}
    if prompt.stream:
        request = {"stream_options": {"include_usage": True}, **request, "stream": True}
    return offering(request, [tool.as_chat() for tool in prompt.tools], prompt.tool_choice)


def offering(request: dict[str, Any], tools: list[Any], tool_choice: Any) -> dict[str, Any]:
    request.pop("tool_choice", None)
    if tools:
        # The same JSON as `tools=`, but the SDK does not walk it against its types each time.
        request["extra_body"] = {"tools": tools, **(request.get("extra_body") or {})}
    if tools and tool_choice:
        request["tool_choice"] = tool_choice
    return request
