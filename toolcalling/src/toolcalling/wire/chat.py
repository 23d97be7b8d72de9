"""Chat Completions: write a request, and read the reply into a message that is legal to send back.

The loop and the history use these shapes on both APIs. `responses.py` translates.
"""

import json
import re
from collections.abc import Sized
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

import httpx2

from toolcalling.errors import CourseError, ToolError
from toolcalling.history import ITEMS, NO_ANSWER, Ending, Message, Usage
from toolcalling.secrets import hide_in_bytes, redact
from toolcalling.text import as_dict, encodable, shorten
from toolcalling.tools.arguments import parse_arguments
from toolcalling.tools.tool import Tool
from toolcalling.wire.bodies import parsed
from toolcalling.wire.errors import ServerError

Api = Literal["chat", "responses"]

MAX_CALLS = 100  # in one reply

_REBUILT = ("role", "content", "refusal", "tool_calls", "function_call", "annotations")
# Any other finish reason means that the reply may not be whole.
_FINISHED = re.compile(r"|stop\w*|(tool|function)_(calls?|use)|end(_turn)?|eos\w*|completed?")
_REFUSED = re.compile(r"content_filter|refusal|safety|recitation|prohibited_content|sensitive")
_CAPPED = re.compile(r"(model_)?length|max_tokens")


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
    return with_tools(request, [tool.as_chat() for tool in prompt.tools], prompt.tool_choice)


def with_tools(request: dict[str, Any], tools: list[Any], tool_choice: Any) -> dict[str, Any]:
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


def allows(tool_choice: Any, name: str) -> bool:
    choice = for_responses(tool_choice)
    if not isinstance(choice, dict):
        return bool(choice != "none")
    named = choice.get("tools", []) if choice.get("type") == "allowed_tools" else [choice]
    return any(tool.get("name") == name for tool in named)


def for_responses(choice: Any) -> Any:
    """Chat Completions nests the details under the type's name, and Responses does not."""
    if not isinstance(choice, dict):
        return choice
    kind = choice.get("type", "function")
    flat = {"type": kind, **choice.get(kind, choice)}
    return flat | {"tools": list(map(for_responses, flat["tools"]))} if "tools" in flat else flat


def for_chat(choice: Any) -> Any:
    flat = for_responses(choice)
    if not isinstance(flat, dict):
        return flat
    kind = flat.pop("type")
    if "tools" in flat:
        flat["tools"] = list(map(for_chat, flat["tools"]))
    return {"type": kind, kind: flat}


@dataclass
class Call:
    id: str
    name: str
    arguments: str
    problem: str | None = None  # set where we already know that it must not run


@dataclass
class Output:
    """What the model said in one request."""

    message: Message
    text: str
    calls: list[Call]
    ending: Ending
    usage: Usage
    # As the server gave them, for a trace.
    finish_reason: str
    id: str | None
    model: str | None


def json_or_raise(response: httpx2.Response, key: str | None) -> Any:
    """A whole reply as plain JSON, without the key. The SDK's types assume a tidier server."""
    return parse_or_raise(hide_in_bytes(response.content, key), response, key)


def parse_or_raise(data: bytes, response: httpx2.Response, key: str | None) -> Any:
    body = parsed(data)
    if isinstance(body, str):
        raise CourseError(
            "The server's reply is not JSON. Check its address, which usually ends in /v1."
        )
    if error := _error_in(as_dict(body)):
        advice = "The server failed while replying."
        raise ServerError.read(200, error).as_error(advice, response, key)
    return body


def _error_in(body: dict[str, Any]) -> Any:
    """An error can arrive with status 200. The Responses API has two more places for one."""
    inner = body.get("error") or as_dict(body.get("response")).get("error")
    return inner or (body if body.get("type") == "error" else None)


def read_output(body: Any, used_ids: set[str]) -> Output:
    choice = first_choice(body)
    raw = choice.get("message") or choice.get("delta")
    # Gemini adds its own word after a colon.
    reason = str(choice.get("finish_reason") or "").partition(":")[0].lower()
    is_finished, is_refused = _FINISHED.fullmatch(reason), _REFUSED.fullmatch(reason)
    is_explained = is_finished or is_refused or _CAPPED.fullmatch(reason)
    is_missing = not isinstance(raw, dict) and not reason
    raw = encodable(as_dict(raw))
    refusal = text_of(raw.get("refusal")) or text_of(raw.get("content"), "refusal")
    text, entries = text_of(raw.get("content")) or refusal, distinct(call_entries(raw))
    if is_missing or not (is_explained or text.strip() or entries):
        sent = shorten(redact(json.dumps(choice or body)), 300)
        raise CourseError(f"The server's reply holds no message. Try again. It sent: {sent}")

    ending: Ending = "done" if is_finished else "length"
    if refusal or is_refused:
        ending = "refusal"
    check_count(entries)
    calls: list[Call] = []
    for entry in entries:
        calls.append(_read_call(entry, ending, used_ids | {call.id for call in calls}))

    # Vendor fields such as reasoning_content go back as they came: some servers insist.
    extras = {k: v for k, v in raw.items() if k not in _REBUILT and v is not None}
    message = {"role": "assistant", "content": text if text.strip() else NO_ANSWER, **extras}
    if calls:
        message.update(content=text or None, tool_calls=list(map(_for_history, calls, entries)))
    usage = Usage.read(as_dict(body.get("usage")))
    return Output(message, text, calls, ending, usage, reason, body.get("id"), body.get("model"))


def read_rejection(error: dict[str, Any], used_ids: set[str]) -> Output:
    """Groq answers its own model's bad call with a 400. Let the model hear that and try again."""
    message = {"tool_calls": [{"function": {"name": "rejected_call"}}]}
    output = read_output({"choices": [{"message": message}]}, used_ids)
    problem = f"{error.get('message')} You sent: {error.get('failed_generation')}"
    return replace(output, calls=[replace(output.calls[0], problem=problem)])


def check_count(calls: Sized) -> None:
    if len(calls) > MAX_CALLS:
        raise CourseError(f"The reply holds more than {MAX_CALLS} calls. None of them was run.")


def first_choice(body: Any) -> dict[str, Any]:
    choices = as_dict(body).get("choices")
    return as_dict(choices[0]) if isinstance(choices, list) and choices else {}


def call_entries(message: Message) -> list[dict[str, Any]]:
    """Go by the message, never by finish_reason: a forced call may end with "stop"."""
    entries = message.get("tool_calls")
    if not entries and message.get("function_call"):
        entries = {"function": message["function_call"]}
    entries = entries if isinstance(entries, list) else [entries]
    return [entry for entry in entries if isinstance(entry, dict) and entry]


def text_of(content: Any, kind: str = "text") -> str:
    """Content is a string, or a list of typed parts."""
    if isinstance(content, list):
        return "".join(text_of(part, kind) for part in content)
    if isinstance(content, dict):
        return text_of(content.get(kind))
    return str(content) if content is not None and kind == "text" else ""


def as_json(arguments: Any) -> str:
    """Arguments should be a string of JSON. Some servers send the object, or nothing."""
    if isinstance(arguments, str | None):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def distinct(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Some servers repeat a call under the same id. It must not run twice."""
    if len(entries) < 2:
        return entries
    kept: dict[str, dict[str, Any]] = {}
    for place, entry in enumerate(entries):
        kept.setdefault(repr((entry.get("id") or place, entry.get("function", entry))), entry)
    return list(kept.values())


def _read_call(entry: dict[str, Any], ending: Ending, taken: set[str]) -> Call:
    function = as_dict(entry.get("function")) or entry
    name, arguments = str(function.get("name") or ""), as_json(function.get("arguments"))
    problem = None if ending == "done" else _why_not_whole(arguments)
    return Call(_usable_id(entry.get("id"), taken), name, arguments, problem)


def _why_not_whole(arguments: str) -> str:
    """A call may look complete, but it was part of a reply that we have not seen the end of."""
    if not arguments.strip():
        return "The call was cut off before its arguments."
    try:
        parse_arguments(arguments)
    except ToolError as error:
        return str(error)
    return "Not run: the reply was cut off, so this call may not be whole."


def _usable_id(given: Any, taken: set[str]) -> str:
    if isinstance(given, str) and given.strip() and given not in taken:
        return given
    # Nine letters and digits, the one form that the strictest servers accept.
    return next(new for n in count(1) if (new := f"call{n:05}") not in taken)


def _for_history(call: Call, entry: dict[str, Any]) -> dict[str, Any]:
    """Servers reject an illegal name or broken arguments even in their own earlier message."""
    try:
        arguments = call.arguments if parse_arguments(call.arguments) else "{}"
    except ToolError:
        arguments = "{}"  # the error result quotes what was really sent
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    ours = ("id", "type", "function", "index", "name", "arguments")
    extras = {key: value for key, value in entry.items() if key not in ours and value is not None}
    function = {"name": name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function, **extras}
