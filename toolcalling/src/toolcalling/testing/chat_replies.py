"""A scripted reply in the shape of Chat Completions, whole or streamed."""

from collections.abc import Iterator
from typing import Any

from toolcalling.scripted import MODEL
from toolcalling.testing.steps import Commentary, Speech, pieces


def completion(speech: Speech, body: dict[str, Any], number: int) -> dict[str, Any]:
    asides = [part.text for part in speech.lead_in if isinstance(part, Commentary)]
    texts = asides if speech.text is None else [*asides, speech.text]
    message: dict[str, Any] = {
        "role": "assistant",
        "content": "\n\n".join(texts) if texts else None,
        "refusal": speech.refusal,
    }
    functions = [{"name": call.name, "arguments": call.arguments} for call in speech.calls]
    finish = "stop"
    if functions and body.get("functions"):
        if len(functions) > 1:
            raise ValueError("The request offers legacy `functions`, whose reply holds one call.")
        finish, message["function_call"] = "function_call", functions[0]
    elif functions:
        finish = "tool_calls"
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": function}
            for call, function in zip(speech.calls, functions, strict=True)
        ]
    finish = "length" if speech.is_cut_off else finish
    return {
        "id": f"chatcmpl-scripted-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }


def stream(whole: dict[str, Any], body: dict[str, Any]) -> Iterator[Any]:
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
