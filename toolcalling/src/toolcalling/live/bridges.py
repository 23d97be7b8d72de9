"""Bridges rewrite a request for a server that lacks a feature. Probes find out which it lacks.

"functions": the 2023 API as `tools`, and the reply back again.
"named_choice": a named `tool_choice` as "required", with only that tool on offer.
"started_call": after that, the call's first word is given, so that the model cannot talk first.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import httpx2

from toolcalling.text import as_dict
from toolcalling.wire.bodies import body_of, is_stream, response_with, type_of
from toolcalling.wire.chat import first_choice, text_of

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


Finding = Literal["works", "missing", "cut off"]

CAP = 100
_SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string", "enum": ["teal", "ochre"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
_PAINT = {"name": "paint", "description": "Paint the wall.", "parameters": _SCHEMA}
_TOOLS = [{"type": "function", "function": _PAINT}]
_ASK = "Paint the wall teal."
_NO_CALL = "What is the capital of Peru? Do not call any function."
_EARLIER = {"role": "user", "content": "Paint the wall ochre."}
_CALL = {"name": "paint", "arguments": '{"colour": "ochre"}'}


@dataclass(frozen=True)
class Probe:
    body: dict[str, Any]
    passes: Callable[[Any], object]  # given the body of the response
    endpoint: str = "/chat/completions"
    forces_a_call: bool = False  # so text in place of a call is a failure, even if cut off
    may_fail: bool = False  # it is unusual, so an error only means that the feature is missing

    def judge(self, body: Any) -> Finding:
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # some other shape
            if self.passes(body):
                return "works"
        choice = first_choice(body)
        text = text_of(as_dict(choice.get("message")).get("content")).strip()
        talked = self.forces_a_call and text and not text.startswith("<think>")
        return "cut off" if choice.get("finish_reason") == "length" and not talked else "missing"


def chat(*messages: str | dict[str, Any], **fields: Any) -> dict[str, Any]:
    said = [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]
    return {"messages": said, "max_completion_tokens": CAP, **fields}


def _painted(id: str) -> list[dict[str, Any]]:
    call = {"id": id, "type": "function", "function": _CALL}
    return [
        _EARLIER,
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": "done"},
    ]


def _message(body: Any) -> Any:
    return body["choices"][0]["message"]


PROBES = {
    # Some models take `functions` and reject only the role, so this holds an earlier result too.
    "functions": Probe(
        chat(
            _EARLIER,
            {"role": "assistant", "content": None, "function_call": _CALL},
            {"role": "function", "name": "paint", "content": "done"},
            _ASK,
            functions=[_PAINT],
            function_call={"name": "paint"},
        ),
        lambda body: _message(body)["function_call"],
        forces_a_call=True,
    ),
    "tools": Probe(chat(_ASK, tools=_TOOLS), lambda body: _message(body)["tool_calls"]),
    # What a hand-made loop may send: ids of its own, no vendor's fields, a question after a result.
    "plain_history": Probe(
        chat(*_painted("call_1"), *_painted("call_2"), tools=_TOOLS, max_completion_tokens=32),
        _message,
    ),
    "named_choice": Probe(
        chat(
            _NO_CALL,
            tools=_TOOLS,
            tool_choice={"type": "function", "function": {"name": "paint"}},
        ),
        lambda body: _message(body)["tool_calls"],
        forces_a_call=True,
    ),
    "started_call": Probe(
        start_the_call(chat(_NO_CALL, tools=_TOOLS, tool_choice="required")),
        lambda body: _message(body)["tool_calls"] and not _message(body).get("content"),
        may_fail=True,
    ),
    "json_mode": Probe(
        chat(
            "Say hello in one plain sentence, without any JSON.",
            response_format={"type": "json_object"},
        ),
        lambda body: isinstance(json.loads(_message(body)["content"]), dict),
    ),
    "strict": Probe(
        chat(
            "Say hello.",
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "wall", "strict": True, "schema": _SCHEMA},
            },
        ),
        lambda body: (
            json.loads(_message(body)["content"]) in ({"colour": "teal"}, {"colour": "ochre"})
        ),
    ),
    "streaming": Probe(
        chat("Say hello.", stream=True),
        lambda events: isinstance(events, list) and "delta" in json.dumps(events),
    ),
    "responses": Probe(
        {"input": _ASK, "tools": [{"type": "function", **_PAINT}], "store": False},
        lambda body: any(item["type"] == "function_call" for item in body["output"]),
        "/responses",
    ),
}
