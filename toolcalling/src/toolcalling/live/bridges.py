"""Say the same thing in words that the server understands.

"functions": the 2023 API as `tools`, and the reply back again.
"named_choice": a named `tool_choice` as "required", with only that tool on offer.
"started_call": after that, the call's first word is given, so that the model cannot talk first.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import httpx2

from toolcalling.wire.bodies import body_of, is_stream, response_with, type_of
from toolcalling.wire.replies import as_dict

Body = dict[str, Any]
Bridge = Literal["functions", "named_choice", "started_call"]


@dataclass(frozen=True)
class Origin:
    """What a recording needs to know about a response. It is in `extensions["origin"]`."""

    server: str
    untranslated: httpx2.Response
    bridges: list[Bridge] = field(default_factory=list)


def is_legacy(body: Body) -> bool:
    roles = (as_dict(message).get("role") for message in body.get("messages") or [])
    return "functions" in body or "function" in roles


def names_a_tool(body: Body) -> bool:
    choice = body.get("tool_choice")
    return isinstance(choice, dict) and "function" in choice


def functions_to_tools(body: Body) -> Body:
    modern = {k: v for k, v in body.items() if k not in ("functions", "function_call")}
    choice = body.get("function_call")
    # Offering nothing is the one way to say "none" that every server obeys.
    if body.get("functions") and choice != "none":
        modern["tools"] = [{"type": "function", "function": f} for f in body["functions"]]
        modern["parallel_tool_calls"] = False
        if isinstance(choice, dict):
            modern["tool_choice"] = {"type": "function", "function": choice}

    modern["messages"], call_id = [], ""
    for number, message in enumerate(body.get("messages") or []):
        if function := message.get("function_call"):
            call_id = f"call{number:05}"
            call = {"id": call_id, "type": "function", "function": function}
            message = {"role": "assistant", "content": message.get("content"), "tool_calls": [call]}
        elif message.get("role") == "function":
            message = {"role": "tool", "tool_call_id": call_id, "content": message.get("content")}
        modern["messages"].append(message)
    return modern


def named_to_required(body: Body) -> Body:
    name = body["tool_choice"]["function"].get("name")
    tools = [tool for tool in body.get("tools", []) if tool["function"]["name"] == name]
    if not tools:
        return body  # a mistake, which is for the server to report
    return {**body, "tools": tools, "tool_choice": "required", "parallel_tool_calls": False}


def can_be_started(body: Body) -> bool:
    last = as_dict((body.get("messages") or [None])[-1])
    return body.get("tool_choice") == "required" and last.get("role") in ("user", "tool")


def start_the_call(body: Body) -> Body:
    """llama.cpp continues a last message from the assistant. Many models open a call this way."""
    return {
        **body,
        "messages": [*body["messages"], {"role": "assistant", "content": "<tool_call>"}],
    }


def tools_to_functions(response: httpx2.Response) -> httpx2.Response:
    """The legacy reply has room for one call, so only the first is passed on."""
    body = body_of(response)
    for chunk in body if is_stream(response) else [body]:
        for choice in (chunk.get("choices") or []) if isinstance(chunk, dict) else []:
            message = choice.get("message") or choice.get("delta") or {}
            calls = message.pop("tool_calls", None) or []
            if calls and not ("delta" in choice and calls[0].get("index")):
                message["function_call"] = calls[0].get("function")
            if choice.get("finish_reason") == "tool_calls":
                choice["finish_reason"] = "function_call"
    return response_with(response.status_code, type_of(response), body)
