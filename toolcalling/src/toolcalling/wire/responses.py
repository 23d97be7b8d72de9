"""The Responses API, to and from Chat Completions' shapes, so that one loop serves both.

A message in the history keeps the output items that it was made from, under `ITEMS`. They go
back as they came: a reasoning model needs its own reasoning, and the server checks it.
"""

from collections.abc import Callable, Iterator
from typing import Any

from toolcalling.history import ITEMS, Message
from toolcalling.text import as_dict
from toolcalling.wire.chat import Prompt, distinct, for_responses, text_of, with_tools

Item = dict[str, Any]


def responses_request(prompt: Prompt) -> dict[str, Any]:
    items = [item for message in prompt.messages for item in _as_items(message)]
    options = _options(prompt.all_options)
    request = {"store": False, **options, "model": prompt.model, "input": items}
    if prompt.stream:
        request["stream"] = True
    tools = [tool.as_responses() for tool in prompt.tools]
    return with_tools(request, tools, for_responses(prompt.tool_choice))


def options_for_chat_alone(options: dict[str, Any]) -> list[str]:
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase
    from openai.types.responses.response_create_params import ResponseCreateParamsBase

    chat, responses = CompletionCreateParamsBase, ResponseCreateParamsBase
    chat_alone = chat.__annotations__.keys() - responses.__annotations__.keys()
    return sorted(chat_alone.intersection(_options(options)))


def as_completion(body: Any, cap: int | None) -> Any:
    """`cap` is the request's max_output_tokens."""
    output = as_dict(body).get("output")
    if not isinstance(output, list):
        return body  # which `read_output` will refuse, as a reply with no message
    items = [item for item in output if isinstance(item, dict)]
    entries = distinct([_as_entry(item) for item in items if _is_call(item)])
    kept = [id(entry.pop("item")) for entry in entries]
    items = _only(items, lambda item: not _is_call(item) or id(item) in kept)
    message = {
        "content": _said(items, "text"),
        "refusal": _said(items, "refusal"),
        "tool_calls": entries,
        ITEMS: items,
    }
    choice = {"message": message, "finish_reason": _finish_reason(body, items, cap)}
    return {"choices": [choice], **{key: body.get(key) for key in ("id", "model", "usage")}}


def without_reasoning(message: Message) -> Message:
    """An item's id ties it to the reasoning before it, so the ids go too."""
    if ITEMS not in message:
        return message
    others = [item for item in message[ITEMS] if not _is_reasoning(item)]
    return message | {ITEMS: [{k: v for k, v in item.items() if k != "id"} for item in others]}


def _only(items: list[Item], is_kept: Callable[[Item], bool] = lambda item: True) -> list[Item]:
    """A server takes reasoning back only with the item that followed it, and that item's id.

    A message has no id if its stream ended before it did.
    """
    kept: list[Item] = []
    is_followed = False
    for item in reversed(items):
        if _is_reasoning(item):
            if is_followed:
                kept.append(item)
        elif is_kept(item):
            kept.append(item)
            is_followed = _is_call(item) or "id" in item
        else:
            is_followed = False
    return kept[::-1]


def _finish_reason(body: dict[str, Any], items: list[Item], cap: int | None) -> str:
    if as_dict(body.get("incomplete_details")).get("reason") == "content_filter":
        return "content_filter"
    if (status := body.get("status") or "completed") not in ("completed", "incomplete"):
        return str(status)  # such as "cancelled", which `read_output` does not take for a finish
    # llama.cpp and Ollama say "completed" of a reply that was cut off.
    written = as_dict(body.get("usage")).get("output_tokens")
    cap = cap or body.get("max_output_tokens")
    is_capped = isinstance(written, int) and isinstance(cap, int) and written >= cap
    finished = "tool_calls" if any(map(_is_call, items)) else "stop"
    statuses = {status, *(item.get("status") for item in items)}
    return "length" if is_capped or statuses & {"incomplete", "in_progress"} else finished


def _said(items: list[Item], kind: str) -> str:
    """The answer, without any commentary that led up to it."""
    messages = [item for item in items if item.get("type") == "message"]
    answers = [item for item in messages if item.get("phase") != "commentary"]
    return text_of([item.get("content") for item in answers or messages], kind)


def _is_call(item: Item) -> bool:
    return item.get("type") == "function_call"


def _is_reasoning(item: Item) -> bool:
    return item.get("type") == "reasoning"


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
        yield from (item | calls.pop(0) if _is_call(item) else item for item in _only(items))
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
