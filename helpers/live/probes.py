"""Small requests that show what a server really does. Many accept a field and then ignore it."""

import json
from collections.abc import Callable
from typing import Any

from helpers.live.failures import Unsupported
from helpers.replay.exchanges import Response

Post = Callable[[str, dict[str, Any]], Response]

_SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string", "enum": ["teal", "ochre"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
_PAINT = {"name": "paint", "description": "Paint the wall.", "parameters": _SCHEMA}
_TOOLS = [{"type": "function", "function": _PAINT}]
_ASK = "Paint the wall teal."
_HELLO = "What is the capital of Peru? Do not call any function."


def works(feature: str, post: Post) -> bool:
    try:
        return bool(PROBES[feature](post))
    except (Unsupported, LookupError, TypeError, ValueError, AttributeError):
        return False  # an error, or a reply in some other shape


def _chat(post: Post, text: str, *earlier: dict[str, Any], **fields: Any) -> Any:
    messages = [*earlier, {"role": "user", "content": text}]
    body = {"messages": messages, "max_completion_tokens": 100, **fields}
    return post("/chat/completions", body).body


def _message(post: Post, text: str, *earlier: dict[str, Any], **fields: Any) -> Any:
    return _chat(post, text, *earlier, **fields)["choices"][0]["message"]


def _functions(post: Post) -> Any:
    # Some models take `functions` and reject only the role, so send an earlier result too.
    call = {"name": "paint", "arguments": '{"colour": "ochre"}'}
    earlier: list[dict[str, Any]] = [
        {"role": "user", "content": "Paint the wall ochre."},
        {"role": "assistant", "content": None, "function_call": call},
        {"role": "function", "name": "paint", "content": "done"},
    ]
    message = _message(post, _ASK, *earlier, functions=[_PAINT], function_call={"name": "paint"})
    return message["function_call"]


def _named_choice(post: Post) -> Any:
    choice = {"type": "function", "function": {"name": "paint"}}
    return _message(post, _HELLO, tools=_TOOLS, tool_choice=choice)["tool_calls"]


def _json_mode(post: Post) -> Any:
    text = "Say hello in one plain sentence, without any JSON."
    content = _message(post, text, response_format={"type": "json_object"})["content"]
    return isinstance(json.loads(content), dict)


def _strict(post: Post) -> Any:
    schema = {"name": "wall", "strict": True, "schema": _SCHEMA}
    form = {"type": "json_schema", "json_schema": schema}
    content = _message(post, "Say hello.", response_format=form)["content"]
    return json.loads(content) in ({"colour": "teal"}, {"colour": "ochre"})


def _streaming(post: Post) -> Any:
    events = _chat(post, "Say hello.", stream=True)
    return isinstance(events, list) and any("delta" in json.dumps(event) for event in events)


def _responses(post: Post) -> Any:
    request = {"input": _ASK, "tools": [{"type": "function", **_PAINT}], "store": False}
    output = post("/responses", request).body["output"]
    return any(item["type"] == "function_call" for item in output)


PROBES: dict[str, Callable[[Post], Any]] = {
    "functions": _functions,
    "tools": lambda post: _message(post, _ASK, tools=_TOOLS)["tool_calls"],
    "named_choice": _named_choice,
    "json_mode": _json_mode,
    "strict": _strict,
    "streaming": _streaming,
    "responses": _responses,
}
