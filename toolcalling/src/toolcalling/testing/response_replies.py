"""A scripted reply in the shape of the Responses API, whole or streamed."""

from collections.abc import Iterator
from typing import Any

from toolcalling.scripted import MODEL
from toolcalling.testing.item_ids import tie_together
from toolcalling.testing.steps import Commentary, Reasoning, ScriptedCall, Speech, pieces

_Events = Iterator[tuple[str, dict[str, Any]]]


def response(
    speech: Speech, body: dict[str, Any], history: list[dict[str, Any]], number: int
) -> dict[str, Any]:
    status = "incomplete" if speech.is_cut_off else "completed"
    items = [_lead_in(part, f"{number}_{place}") for place, part in enumerate(speech.lead_in, 1)]
    parts = [] if speech.text is None else [_text(speech.text)]
    if speech.refusal is not None:
        parts.append({"type": "refusal", "refusal": speech.refusal})
    if parts:
        phase = {"phase": "final_answer"} if any("phase" in item for item in items) else {}
        items.append(_message(str(number), parts) | phase)
    items += map(_call, speech.calls)
    tie_together(items, history)
    if items and "status" in items[-1]:
        items[-1]["status"] = status
    return {
        "id": f"resp_scripted_{number}",
        "object": "response",
        "created_at": 0,
        "model": MODEL,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if speech.is_cut_off else None,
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


def stream(whole: dict[str, Any]) -> Iterator[Any]:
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
