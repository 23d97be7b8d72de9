"""A scripted reply in the shape of the Responses API, whole or streamed."""

from collections.abc import Iterator
from typing import Any

from toolcalling.scripted import MODEL
from toolcalling.testing.events import event, pieces
from toolcalling.testing.steps import Speech

_Events = Iterator[tuple[str, dict[str, Any]]]


def response(speech: Speech, body: dict[str, Any], number: int) -> dict[str, Any]:
    status = "incomplete" if speech.is_cut_off else "completed"
    parts: list[dict[str, Any]] = []
    if speech.text is not None:
        parts.append({"type": "output_text", "text": speech.text, "annotations": []})
    if speech.refusal is not None:
        parts.append({"type": "refusal", "refusal": speech.refusal})
    message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": parts}
    items: list[dict[str, Any]] = [message] if parts else []
    items += [
        {
            "type": "function_call",
            "id": call.id.replace("call", "fc"),
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }
        for call in speech.calls
    ]
    return {
        "id": f"resp_scripted_{number}",
        "object": "response",
        "created_at": 0,
        "model": MODEL,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if speech.is_cut_off else None,
        "output": [
            {**item, "status": status if item is items[-1] else "completed"} for item in items
        ],
        "tools": body.get("tools") or [],
        "tool_choice": body.get("tool_choice", "auto"),
        "parallel_tool_calls": body.get("parallel_tool_calls", True),
    }


def stream(whole: dict[str, Any]) -> Iterator[str]:
    for number, (kind, fields) in enumerate(_events(whole)):
        yield event({"type": f"response.{kind}", "sequence_number": number, **fields})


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
        is_call = item["type"] == "function_call"
        empty: dict[str, Any] = {"arguments": ""} if is_call else {"content": []}
        opening = {**item, **empty, "status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": opening}
        for kind, fields in _call_events(item) if is_call else _message_events(item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}


def _call_events(item: dict[str, Any]) -> _Events:
    for piece in pieces(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": piece}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}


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
