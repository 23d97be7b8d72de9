"""What to ask the model, and how Chat Completions wants it said."""

from dataclasses import dataclass
from typing import Any, Literal

from toolcalling.history.messages import ITEMS, Message
from toolcalling.tools.tool import Tool

Api = Literal["chat", "responses"]


@dataclass
class Prompt:
    """In Chat Completions' terms, as the history is."""

    api: Api
    model: str
    messages: list[Message]
    tools: list[Tool]
    tool_choice: str | dict[str, Any] | None
    options: dict[str, Any]
    stream: bool
    answer_format: dict[str, Any] | None = None  # for an `output_type`
    asks_for_usage: bool = True  # in a stream

    @property
    def all_options(self) -> dict[str, Any]:
        ours = {"response_format": self.answer_format} if self.answer_format else {}
        return self.options | ours


def chat_request(prompt: Prompt) -> dict[str, Any]:
    messages = [
        {key: value for key, value in m.items() if key != ITEMS} if ITEMS in m else m
        for m in prompt.messages
    ]
    request = {**prompt.all_options, "model": prompt.model, "messages": messages}
    if prompt.stream:
        request = {"stream_options": {"include_usage": True}, **request, "stream": True}
    if not prompt.asks_for_usage:
        request.pop("stream_options", None)
    return offering(request, [tool.as_chat() for tool in prompt.tools], prompt.tool_choice)


def offering(request: dict[str, Any], tools: list[Any], tool_choice: Any) -> dict[str, Any]:
    request.pop("tool_choice", None)
    extra_body = request.get("extra_body") or {}
    # The options may offer more, such as the server's own web search.
    tools = [*tools, *(request.pop("tools", None) or []), *(extra_body.get("tools") or [])]
    if tools:
        # The same JSON as `tools=`, but the SDK does not walk it against its types each time.
        request["extra_body"] = extra_body | {"tools": tools}
    if tools and tool_choice:
        request["tool_choice"] = tool_choice
    return request
