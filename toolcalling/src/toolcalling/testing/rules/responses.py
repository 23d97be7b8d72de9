"""What the Responses API refuses."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_type_hints

from openai.types import responses as sdk
from openai.types.responses import response_create_params as params
from openai.types.responses.response_input_item_param import FunctionCallOutput

from toolcalling.testing.item_ids import is_scripted_reasoning, reasoning_before, seal
from toolcalling.testing.rules.schemas import check_format, check_function
from toolcalling.testing.rules.shapes import (
    check_choice,
    check_content,
    check_keys,
    check_name,
    check_ranges,
    check_token_cap,
    field,
    need,
    objects,
)

_LONGEST_NAME = 128
_LONGEST_CALL_ID = 64
_INPUT_PARTS = ("input_text", "input_image", "input_file")
_OUTPUT_PARTS = ("output_text", "refusal")
_ID_PREFIXES = {"message": "msg", "function_call": "fc", "reasoning": "rs"}


def check(body: dict[str, Any], items: list[dict[str, Any]]) -> None:
    """`items` is the input, after whatever `previous_response_id` or `conversation` stands for."""
    need(body.get("model") or body.get("prompt"), "The request names no 'model'.")
    check_keys(body, "The request", params.ResponseCreateParamsStreaming)
    need(items or body.get("instructions") or body.get("prompt"), "The request has no 'input'.")
    for index, item in enumerate(items):
        _check_item(item, f"input[{index}]")
    _check_ids(items)
    # A conversation may have begun elsewhere, with calls that we never saw.
    _check_results(items, has_unseen_calls=bool(body.get("conversation")))
    _check_reasoning_is_in_place(items, is_stateless=body.get("store") is False)
    _check_tools(body)
    check_ranges(body)
    check_token_cap(body, "max_output_tokens", least=16)
    check_keys(field(body, "stream_options", dict), "'stream_options'", params.StreamOptions)
    check_keys(text := field(body, "text", dict), "'text'", sdk.ResponseTextConfigParam)
    check_format(text.get("format"), [item.get("content") for item in items])


def _check_item(item: dict[str, Any], place: str) -> None:
    match item.get("type", "message"):
        case "message":
            _check_message(item, place)
        case "function_call":
            check_keys(item, place, sdk.ResponseFunctionToolCallParam)
            check_name(item.get("name"), _LONGEST_NAME)
            need(isinstance(item.get("arguments"), str), f"{place}: 'arguments' must be a string.")
            id = item.get("call_id")
            is_legal = isinstance(id, str) and 0 < len(id) <= _LONGEST_CALL_ID
            need(is_legal, f"{place} needs a 'call_id' of 1 to {_LONGEST_CALL_ID} characters.")
        case "function_call_output":
            check_keys(item, place, FunctionCallOutput)
            _check_parts(item.get("output"), f"{place}.output", _INPUT_PARTS)
        case "reasoning":
            _check_reasoning(item, place)
        case kind:
            is_known = kind in _kinds(sdk.ResponseInputItemParam)
            need(is_known, f"{place} has the type {kind!r}, which this API does not know.")


def _check_message(item: dict[str, Any], place: str) -> None:
    role, roles = item.get("role"), ("system", "developer", "user", "assistant")
    need(role in roles, f"{place} cannot have that 'role' in this API.")
    kinds = _OUTPUT_PARTS if role == "assistant" else _INPUT_PARTS
    _check_parts(item.get("content"), f"{place}.content", kinds)
    check_keys(item, place, sdk.EasyInputMessageParam, sdk.ResponseOutputMessageParam)
    is_legal = item.get("phase") in (None, "commentary", "final_answer")
    need(is_legal, f"{place}.phase must be commentary or final_answer.")


def _check_parts(content: Any, place: str, kinds: tuple[str, ...]) -> None:
    for part in [] if content == [] else check_content(content, place, kinds):
        if part["type"] == "input_image":
            source = part.get("image_url") or part.get("file_id")
            need(isinstance(source, str), f"{place}: 'image_url' or 'file_id' must be a string.")


def _check_reasoning(item: dict[str, Any], place: str) -> None:
    check_keys(item, place, sdk.ResponseReasoningItemParam)
    objects(item.get("summary"), f"{place}.summary")
    need(item.get("status", "") is not None, f"{place}.status cannot be null. Leave it out.")
    if is_scripted_reasoning(item.get("id")) and item.get("encrypted_content") is not None:
        need(
            item["encrypted_content"] == seal(item["id"]),
            f"{place}.encrypted_content is not as it was sent. In a stream, take the item from "
            "'response.output_item.done'.",
        )


def _check_ids(items: list[dict[str, Any]]) -> None:
    seen = set()
    for index, item in enumerate(items):
        if (id := item.get("id")) is not None:
            prefix = _ID_PREFIXES.get(item.get("type", "message"), "")
            is_legal = isinstance(id, str) and id.startswith(prefix)
            need(is_legal, f"input[{index}].id must be a string that begins with {prefix!r}.")
            need(id not in seen, f"The item {id!r} is in the history twice.")
            seen.add(id)


def _check_results(items: list[dict[str, Any]], has_unseen_calls: bool) -> None:
    for kind in ("function_call", "custom_tool_call"):
        called, answered = [], []
        for index, item in enumerate(items):
            id = item.get("call_id")
            if item.get("type") == kind:
                called.append(id)
            elif item.get("type") == f"{kind}_output":
                is_called = id in called or (id and has_unseen_calls)
                need(is_called, f"input[{index}] answers {id!r}, but no {kind} has that call_id.")
                answered.append(id)
        missing = [id for id in called if id not in answered]
        need(not missing, f"These calls have no {kind}_output: {missing}.")


def _check_reasoning_is_in_place(items: list[dict[str, Any]], is_stateless: bool) -> None:
    """A reasoning item and the item that followed it go back together, or not at all."""
    for before, item in zip([{}, *items], [*items, {}], strict=True):
        id, before_id = item.get("id"), before.get("id")
        needed = reasoning_before(id or "")
        need(
            needed in (None, before_id),
            f"The item {id!r} was sent without the reasoning item before it, {needed!r}.",
        )
        if before.get("type") != "reasoning" or not before_id:
            continue
        if not id:
            follows = is_stateless and item.get("type") == "function_call"
        elif is_scripted_reasoning(before_id):
            follows = needed == before_id
        else:
            follows = item.get("role", "assistant") == "assistant"
        need(
            follows,
            f"The reasoning item {before_id!r} was sent without the item that followed it, "
            "which must keep its 'id'.",
        )


def _check_tools(body: dict[str, Any]) -> None:
    tools = objects(body.get("tools") or [], "tools")
    named = list(_named_tools(tools))
    choice = body.get("tool_choice")
    need(tools or choice != "required", "A 'tool_choice' of 'required' needs 'tools'.")
    chosen: list[Any] = [choice]
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        chosen = objects(choice.get("tools"), "tool_choice.tools")
    for one in chosen:
        if not isinstance(one, dict) or one.get("type", "function") in ("function", "custom"):
            check_choice(one, named)


def _named_tools(tools: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Checks every tool, and yields those that are the program's own."""
    for tool in tools:
        match tool.get("type"):
            case "function" | "custom" as kind:
                need(kind not in tool, "In this API, a tool has no wrapper.")
                check_function(tool, _LONGEST_NAME)
                yield tool
            case "namespace":
                yield from _named_tools(objects(tool.get("tools"), "tools"))
            case kind:
                need(kind in _kinds(sdk.ToolParam), f"A tool cannot have the 'type' {kind!r}.")


@cache
def _kinds(union: Any) -> list[str]:
    """Every `type` that the members of one of the SDK's unions can have."""
    return [kind for member in get_args(union) for kind in _words(get_type_hints(member)["type"])]


def _words(hint: Any) -> list[str]:
    return [hint] if isinstance(hint, str) else [w for arg in get_args(hint) for w in _words(arg)]
