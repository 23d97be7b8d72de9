"""The steps of a script, and the reply that each one becomes on each API, whole or streamed.

The id of a Responses item says which reasoning item it followed: `fc_1_rs_1_1`. So any FakeModel
can judge a history, even one that was saved while another was playing.
"""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from pydantic import BaseModel

from toolcalling.tracing import SCRIPTED_MODEL

_Events = Iterator[tuple[str, dict[str, Any]]]

_REASONING = r"rs_\d+_\d+.*"


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str
    id: str = ""  # given when it is sent, so that one step can be played many times


@dataclass(frozen=True)
class Reasoning:
    summary: str


@dataclass(frozen=True)
class Commentary:
    text: str


@dataclass(frozen=True)
class ScriptedReply:
    """All that the model says in one reply, in no API's shape yet."""

    text: str | None = None
    calls: tuple[ScriptedCall, ...] = ()
    refusal: str | None = None
    is_cut_off: bool = False
    lead_in: tuple[Reasoning | Commentary, ...] = ()  # comes before the text and the calls


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str
    code: str | None = None


Part: TypeAlias = str | BaseModel | ScriptedCall | Reasoning | Commentary
Said: TypeAlias = Part | Sequence[Part] | ScriptedReply
Step: TypeAlias = Said | HttpError | Callable[[dict[str, Any]], Said | HttpError]


def call(name: str, raw: str | None = None, /, **arguments: Any) -> ScriptedCall:
    """A call, as in `call("add", a=1)`. Broken arguments go as raw text: `call("add", "{")`."""
    if raw is None:
        return ScriptedCall(name, json.dumps(arguments, ensure_ascii=False))
    if arguments or not isinstance(raw, str):
        raise TypeError("Give a call's arguments as keywords, or else as one string of raw text.")
    return ScriptedCall(name, raw)


def reasoning(summary: str = "") -> Reasoning:
    """A reasoning item, as in `[reasoning("Look it up."), call("find")]`. Chat shows none."""
    return Reasoning(summary)


def commentary(text: str) -> Commentary:
    """A message whose `phase` says that it is not the answer. On Chat it is plain text."""
    return Commentary(text)


def cut_off(step: Said) -> ScriptedReply:
    """This reply, ending as one does when it reaches the token cap."""
    return replace(as_reply(step), is_cut_off=True)


def refusal(text: str) -> ScriptedReply:
    """A reply with no content, and these words as its refusal."""
    return ScriptedReply(refusal=text)


def http_error(
    status: int, message: str = "A scripted error.", code: str | None = None
) -> HttpError:
    """A failed request, for which the SDK raises its own error: 429 is a `RateLimitError`."""
    if not 400 <= status <= 599:
        raise ValueError(f"An HTTP error has a status from 400 to 599, not {status}.")
    return HttpError(status, message, code)


def pieces(text: str | None) -> list[str]:
    """Each about a token long, so that code which takes a fragment for the whole is caught."""
    return [text[start : start + 4] for start in range(0, len(text), 4)] if text else []


def as_reply(step: Said) -> ScriptedReply:
    if isinstance(step, ScriptedReply):
        return step
    given = step if isinstance(step, list | tuple) else [step]
    if not all(isinstance(part, Part) for part in given):
        raise TypeError(
            "A step is a text, a pydantic object, call(...), reasoning(...), commentary(...) "
            f"or a list of those, not {step!r}."
        )
    parts = [_as_json(part) if isinstance(part, BaseModel) else part for part in given]
    texts = [part for part in parts if isinstance(part, str)]
    calls = tuple(part for part in parts if isinstance(part, ScriptedCall))
    lead_in = tuple(part for part in parts if isinstance(part, Reasoning | Commentary))
    return ScriptedReply("".join(texts) if texts else None, calls, lead_in=lead_in)


def _as_json(answer: BaseModel) -> str:
    """With the keys that its schema asks a model for: aliases, and no computed fields."""
    return answer.model_dump_json(by_alias=True, round_trip=True)


def completion(reply: ScriptedReply, body: dict[str, Any], number: int) -> dict[str, Any]:
    asides = [part.text for part in reply.lead_in if isinstance(part, Commentary)]
    texts = asides if reply.text is None else [*asides, reply.text]
    message: dict[str, Any] = {
        "role": "assistant",
        "content": "\n\n".join(texts) if texts else None,
        "refusal": reply.refusal,
    }
    functions = [{"name": call.name, "arguments": call.arguments} for call in reply.calls]
    finish = "stop"
    if functions and body.get("functions"):
        if len(functions) > 1:
            raise ValueError("The request offers legacy `functions`, whose reply holds one call.")
        finish, message["function_call"] = "function_call", functions[0]
    elif functions:
        finish = "tool_calls"
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": function}
            for call, function in zip(reply.calls, functions, strict=True)
        ]
    finish = "length" if reply.is_cut_off else finish
    return {
        "id": f"chatcmpl-scripted-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": SCRIPTED_MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }


def chat_stream(whole: dict[str, Any], body: dict[str, Any]) -> Iterator[Any]:
    def chunk(*choices: dict[str, Any]) -> dict[str, Any]:
        return {**whole, "object": "chat.completion.chunk", "choices": choices}

    [choice] = whole["choices"]
    for delta in _deltas(choice["message"]):
        yield chunk({"index": 0, "delta": delta, "finish_reason": None})
    yield chunk({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    if (body.get("stream_options") or {}).get("include_usage"):
        yield chunk()  # where a real model's token count would be
    yield "[DONE]"


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    for key in ("content", "refusal"):
        yield from ({key: piece} for piece in pieces(message[key]))
    if function := message.get("function_call"):
        yield {"function_call": {**function, "arguments": ""}}
        for piece in pieces(function["arguments"]):
            yield {"function_call": {"arguments": piece}}
    for index, call in enumerate(message.get("tool_calls", [])):
        opening = {**call, "function": {**call["function"], "arguments": ""}}
        yield {"tool_calls": [{"index": index, **opening}]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def response(
    reply: ScriptedReply, body: dict[str, Any], history: list[dict[str, Any]], number: int
) -> dict[str, Any]:
    status = "incomplete" if reply.is_cut_off else "completed"
    items = [_lead_in(part, f"{number}_{place}") for place, part in enumerate(reply.lead_in, 1)]
    parts = [] if reply.text is None else [_text(reply.text)]
    if reply.refusal is not None:
        parts.append({"type": "refusal", "refusal": reply.refusal})
    if parts:
        phase = {"phase": "final_answer"} if any("phase" in item for item in items) else {}
        items.append(_message(str(number), parts) | phase)
    items += map(_call, reply.calls)
    tie_together(items, history)
    if items and "status" in items[-1]:
        items[-1]["status"] = status
    return {
        "id": f"resp_scripted_{number}",
        "object": "response",
        "created_at": 0,
        "model": SCRIPTED_MODEL,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.is_cut_off else None,
        "output": items,
        "tools": body.get("tools") or [],
        "tool_choice": body.get("tool_choice", "auto"),
        "parallel_tool_calls": body.get("parallel_tool_calls", True),
    }


def _lead_in(part: Reasoning | Commentary, number: str) -> dict[str, Any]:
    if isinstance(part, Commentary):
        return _message(number, [_text(part.text)]) | {"phase": "commentary"}
    summary = [{"type": "summary_text", "text": part.summary}] if part.summary else []
    return {"type": "reasoning", "id": f"rs_{number}", "summary": summary, "content": []}


def _text(text: str) -> dict[str, Any]:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _message(number: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "type": "message",
        "id": f"msg_{number}",
        "role": "assistant",
        "content": parts,
        "status": "completed",
    }


def _call(call: ScriptedCall) -> dict[str, Any]:
    return {
        "type": "function_call",
        "id": call.id.replace("call", "fc"),
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
        "status": "completed",
    }


def response_stream(whole: dict[str, Any]) -> Iterator[Any]:
    for number, (kind, fields) in enumerate(_events(whole)):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _events(whole: dict[str, Any]) -> _Events:
    begun: dict[str, Any] = {
        **whole,
        "status": "in_progress",
        "incomplete_details": None,
        "output": [],
    }
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(whole["output"]):
        yield "output_item.added", {"output_index": index, "item": _opening(item)}
        for kind, fields in _ITEM_EVENTS[item["type"]](item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}


def _opening(item: dict[str, Any]) -> dict[str, Any]:
    if item["type"] == "reasoning":  # only the finished item has content that can be sent back
        return {**item, "summary": [], "encrypted_content": item["encrypted_content"][:8]}
    empty: dict[str, Any] = {"arguments": ""} if "arguments" in item else {"content": []}
    return {**item, **empty, "status": "in_progress"}


def _reasoning_events(item: dict[str, Any]) -> _Events:
    for index, part in enumerate(item["summary"]):
        place = {"summary_index": index}
        yield "reasoning_summary_part.added", {**place, "part": {**part, "text": ""}}
        for piece in pieces(part["text"]):
            yield "reasoning_summary_text.delta", {**place, "delta": piece}
        yield "reasoning_summary_text.done", {**place, "text": part["text"]}
        yield "reasoning_summary_part.done", {**place, "part": part}


def _call_events(item: dict[str, Any]) -> _Events:
    for piece in pieces(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": piece}
    yield "function_call_arguments.done", {"arguments": item["arguments"]}


def _message_events(item: dict[str, Any]) -> _Events:
    for index, part in enumerate(item["content"]):
        kind, place = part["type"], {"content_index": index}
        key = "text" if kind == "output_text" else "refusal"
        extra: dict[str, Any] = {"logprobs": []} if key == "text" else {}
        yield "content_part.added", {**place, "part": {**part, key: ""}}
        for piece in pieces(part[key]):
            yield f"{kind}.delta", {**place, **extra, "delta": piece}
        yield f"{kind}.done", {**place, **extra, key: part[key]}
        yield "content_part.done", {**place, "part": part}


_ITEM_EVENTS = {
    "reasoning": _reasoning_events,
    "function_call": _call_events,
    "message": _message_events,
}


def tie_together(output: list[dict[str, Any]], history: list[dict[str, Any]]) -> None:
    """Give the items of a reply their final ids, none of which is in the history."""
    taken = {item.get("id") for item in history}
    suffix = ""
    for item in output:
        item["id"] += suffix
        while item["id"] in taken:
            item["id"] = item["id"].replace("_", "_0", 1)
        suffix = ""
        if item["type"] == "reasoning":
            item["encrypted_content"], suffix = seal(item["id"]), f"_{item['id']}"


def seal(id: str) -> str:
    """The `encrypted_content` of the reasoning item that has this id."""
    return b64encode(f"scripted reasoning {id}".encode()).decode()


def is_scripted_reasoning(id: Any) -> bool:
    return isinstance(id, str) and bool(re.fullmatch(_REASONING, id))


def reasoning_before(id: str) -> str | None:
    found = re.search(f"_({_REASONING})", id)
    return found[1] if found else None
