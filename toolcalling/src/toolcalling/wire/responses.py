"""The Responses API, to and from Chat Completions' shapes, so that one core serves both.

A message in the history keeps the output items that it was made from, under `ITEMS`. They go
back as they came: a reasoning model needs its own reasoning, and the server checks it.
"""

from collections.abc import Iterator
from typing import Any

from toolcalling.history.messages import ITEMS, Message
from toolcalling.wire.choice import for_responses
from toolcalling.wire.replies import as_dict, distinct, text_of
from toolcalling.wire.requests import Prompt, offering

Item = dict[str, Any]


def responses_request(prompt: Prompt) -> dict[str, Any]:
    items = [item for message in prompt.messages for item in _as_items(message)]
    request = {"store": False, **_options(prompt.options), "model": prompt.model, "input": items}
    if prompt.stream:
        request["stream"] = True
    tools = [tool.as_responses() for tool in prompt.tools]
    return offering(request, tools, for_responses(prompt.tool_choice))


def as_completion(body: Any, cap: int | None) -> Any:
    """`cap` is the request's max_output_tokens."""
    if not isinstance(output := as_dict(body).get("output"), list):
        return body  # which the core will refuse, as a reply with no message
    items = [item for item in output if isinstance(item, dict)]
    while items and items[-1].get("type") == "reasoning":
        items.pop()  # the server takes one back only with the item that followed it
    entries = distinct([_as_entry(item) for item in items if _is_call(item)])
    kept = [id(entry.pop("item")) for entry in entries]
    items = [item for item in items if not _is_call(item) or id(item) in kept]
    message = {
        "content": _said(items, "text"),
        "refusal": _said(items, "refusal"),
        "tool_calls": entries,
        ITEMS: items,
    }
    choice = {"message": message, "finish_reason": _finish_reason(body, items, cap)}
    return {"choices": [choice], **{key: body.get(key) for key in ("id", "model", "usage")}}


def _finish_reason(body: dict[str, Any], items: list[Item], cap: int | None) -> str:
    if as_dict(body.get("incomplete_details")).get("reason") == "content_filter":
        return "content_filter"
    if (status := body.get("status") or "completed") not in ("completed", "incomplete"):
        return str(status)  # such as "cancelled", which the core does not take for a finish
    # llama.cpp and Ollama say "completed" of a reply that was cut off.
    written = as_dict(body.get("usage")).get("output_tokens")
    cap = cap or body.get("max_output_tokens")
    is_capped = isinstance(written, int) and isinstance(cap, int) and written >= cap
    statuses = {status, *(item.get("status") for item in items)}
    return "length" if is_capped or statuses & {"incomplete", "in_progress"} else "stop"


def _said(items: list[Item], kind: str) -> str:
    """The answer, without any commentary that led up to it."""
    messages = [item for item in items if item.get("type") == "message"]
    answers = [item for item in messages if item.get("phase") != "commentary"]
    return text_of([item.get("content") for item in answers or messages], kind)


def _is_call(item: Item) -> bool:
    return item.get("type") == "function_call"


def _as_entry(item: Item) -> dict[str, Any]:
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"id": item.get("call_id"), "function": function, "item": item}


def _as_items(message: Message) -> Iterator[Item]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        output = _content(content)
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": output}
        return
    if role != "assistant":
        yield {"role": role, "content": _content(content)}
        return
    # The history's own calls, whose ids, names and arguments are legal to send.
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or []
    ]
    items, text = message.get(ITEMS) or [], text_of(content) or message.get("refusal") or ""
    said = _said(items, "text") or _said(items, "refusal")
    if (said, sum(map(_is_call, items))) == (text, len(calls)):
        yield from (item | calls.pop(0) if _is_call(item) else item for item in items)
        return
    # It came from Chat Completions, or it has been edited since.
    if text:
        yield {"type": "message", "role": "assistant", "content": text}
    yield from calls


def _content(content: Any) -> Any:
    return list(map(_part, content)) if isinstance(content, list) else content


def _part(part: dict[str, Any]) -> dict[str, Any]:
    match part:
        case {"type": "text"}:
            return {**part, "type": "input_text"}
        case {"type": "image_url", "image_url": image}:
            detail = image.get("detail", "auto")
            return {"type": "input_image", "image_url": image["url"], "detail": detail}
        case {"type": "file", "file": file}:
            return {"type": "input_file", **file}
    return part


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """Chat Completions' names are taken too, so that `api` is all that a program has to change."""
    options = dict(given)
    options.pop("stream_options", None)
    for name in ("max_tokens", "max_completion_tokens"):
        if name in options:
            options["max_output_tokens"] = options.pop(name)
    if effort := options.pop("reasoning_effort", None):
        options["reasoning"] = {"effort": effort, **options.get("reasoning", {})}
    if verbosity := options.pop("verbosity", None):
        options["text"] = {**options.get("text", {}), "verbosity": verbosity}
    if form := options.pop("response_format", None):
        flat = {"type": form["type"], **form.get("json_schema", {})}
        options["text"] = {**options.get("text", {}), "format": flat}
    return options
