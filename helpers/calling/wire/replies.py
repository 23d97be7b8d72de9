"""Whatever a server sent, read it into a message that is legal to send back."""

import json
import re
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from helpers.calling.arguments import parse_arguments
from helpers.errors import CourseError, ToolError
from helpers.text import encodable, redact, shorten

Message = dict[str, Any]
Stop = Literal["done", "length", "refusal", "max_steps"]

_REBUILT = ("role", "content", "refusal", "tool_calls", "function_call", "annotations")
_STOPS: dict[str, Stop] = {"length": "length", "max_tokens": "length", "content_filter": "refusal"}


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str
    problem: str | None = None  # set where we already know that it must not run


@dataclass(frozen=True)
class Turn:
    message: Message
    calls: list[Call]
    stop: Stop
    tokens: int | None


def read_turn(body: Any, used_ids: set[str]) -> Turn:
    choice = first_choice(body)
    raw = choice.get("message") or choice.get("delta")
    stop = _STOPS.get(str(choice.get("finish_reason")).lower(), "done")
    if not isinstance(raw, dict) and not choice.get("finish_reason"):
        sent = shorten(redact(json.dumps(body)), 300)
        raise CourseError(f"The server's reply holds no message. Try again. It sent: {sent}")
    raw = encodable(as_dict(raw))

    # Vendor fields such as reasoning_content go back as they came: some servers insist.
    message = {k: v for k, v in raw.items() if k not in _REBUILT and v is not None}
    refusal = text_of(raw.get("refusal")) or text_of(raw.get("content"), "refusal")
    message = {"role": "assistant", "content": text_of(raw.get("content")) or refusal, **message}

    calls: list[Call] = []
    for entry in _distinct(call_entries(raw)):
        function = as_dict(entry.get("function")) or entry
        name, arguments = str(function.get("name") or ""), as_json(function.get("arguments"))
        cut_off = stop == "length" and not arguments.strip()
        call = Call(
            _usable_id(entry.get("id"), used_ids | {call.id for call in calls}),
            name,
            arguments,
            "The call was cut off before its arguments." if cut_off else None,
        )
        calls.append(call)
        message.setdefault("tool_calls", []).append(_for_history(call, entry))
    if calls:
        message["content"] = message["content"] or None
    return Turn(message, calls, "refusal" if refusal else stop, _tokens(as_dict(body.get("usage"))))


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


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_json(arguments: Any) -> str:
    """Arguments should be a string of JSON. Some servers send the object, or nothing."""
    if isinstance(arguments, str | None):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def _distinct(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The same call under the same id is an echo, and must not run twice."""
    kept: dict[str, dict[str, Any]] = {}
    for place, entry in enumerate(entries):
        kept.setdefault(repr((entry.get("id") or place, entry.get("function", entry))), entry)
    return list(kept.values())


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


def _tokens(usage: dict[str, Any]) -> int | None:
    for keys in (["total_tokens"], ["prompt_tokens", "completion_tokens"]):
        counts = [re.fullmatch(r"([0-9]+)(\.0)?", str(usage.get(key))) for key in keys]
        if all(counts) and (total := sum(int(found[1]) for found in counts if found)):
            return total
    return None
