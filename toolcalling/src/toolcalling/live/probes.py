"""Small requests that show what a server really does. Many accept a field and then ignore it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from toolcalling.live.bridges import start_the_call
from toolcalling.wire.replies import as_dict, first_choice, text_of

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
    forces_a_call: bool = False  # so any talk is an answer, even if it is cut off
    provokes: bool = False  # it is odd enough that a sound server may fail on it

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
        provokes=True,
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
