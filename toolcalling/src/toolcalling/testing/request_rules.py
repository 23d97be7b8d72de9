"""The requests that OpenAI refuses, on each API. The rules are its own, and the words are ours."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_type_hints

from openai.types import responses as sdk
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses import response_create_params as params
from openai.types.responses.response_input_item_param import FunctionCallOutput

from toolcalling.testing.field_rules import (
    check_choice,
    check_content,
    check_format,
    check_function,
    check_keys,
    check_name,
    check_ranges,
    check_token_cap,
    field,
    objects,
    require,
)
from toolcalling.testing.script import is_scripted_reasoning, reasoning_before, seal

_PARTS_BY_ROLE = {
    "system": ["text"],
    "developer": ["text"],
    "user": ["text", "image_url", "input_audio", "file"],
    "assistant": ["text", "refusal"],
    "tool": ["text"],
    "function": [],
}
_MOST_TOOLS = 128

_LONGEST_NAME = 128
_LONGEST_CALL_ID = 64
_INPUT_PARTS = ("input_text", "input_image", "input_file")
_OUTPUT_PARTS = ("output_text", "refusal")
_ID_PREFIXES = {"message": "msg", "function_call": "fc", "reasoning": "rs"}


def check_chat(body: dict[str, Any]) -> None:
    require(body.get("model"), "The request names no 'model'.")
    check_keys(body, "The request", CompletionCreateParamsStreaming)
    messages = objects(body.get("messages"), "messages")
    require(messages, "'messages' must hold at least one message.")
    for index, message in enumerate(messages):
        _check_chat_message(message, f"messages[{index}]")
    _check_results_follow_calls(messages)

    tools = [_named(tool) for tool in objects(body.get("tools") or [], "tools")]
    functions = objects(body.get("functions") or [], "functions")
    require(body.get("tools") != [], "'tools' must not be an empty list. Leave it out.")
    uses_tools = tools or any(message["role"] == "tool" for message in messages)
    require(not (functions and uses_tools), "Legacy 'functions' cannot be mixed with tools.")
    require(
        len(tools or functions) <= _MOST_TOOLS, f"A request may offer at most {_MOST_TOOLS} tools."
    )
    for function in tools or functions:
        check_function(function)
    _check_options(body)
    for choice in _choices(body.get("tool_choice")):
        check_choice(choice, tools)
    check_choice(body.get("function_call"), functions)

    form = body.get("response_format")
    if isinstance(form, dict) and form.get("type") == "json_schema":
        form = {**_unwrapped(form, "json_schema"), "type": "json_schema"}
    check_format(form, [message.get("content") for message in messages])


def _check_options(body: dict[str, Any]) -> None:
    for option, offer in [
        ("tool_choice", "tools"),
        ("parallel_tool_calls", "tools"),
        ("function_call", "functions"),
        ("stream_options", "stream"),
    ]:
        require(body.get(option) is None or body.get(offer), f"'{option}' needs '{offer}'.")
    field(body, "stream_options", dict)
    check_ranges(body)
    for key in ("max_tokens", "max_completion_tokens"):
        check_token_cap(body, key, least=1)


def _check_chat_message(message: dict[str, Any], place: str) -> None:
    role, content, roles = message.get("role"), message.get("content"), list(_PARTS_BY_ROLE)
    require(role in roles, f"{place}.role must be one of {', '.join(roles)}, not {role!r}.")
    require(message.get("tool_calls") != [], f"{place}.tool_calls must not be an empty list.")
    calls = objects(message.get("tool_calls") or [], f"{place}.tool_calls")
    require(all(call.get("id") for call in calls), f"Each of {place}.tool_calls needs an 'id'.")
    asked = [(_named(call), "input" if call["type"] == "custom" else "arguments") for call in calls]
    if legacy := message.get("function_call"):
        asked += [(one, "arguments") for one in objects([legacy], f"{place}.function_call")]
    for function, key in asked:
        check_name(function.get("name"))
        require(isinstance(function.get(key), str), f"{place}: {key!r} must be a string.")
    may_be_null = asked or message.get("refusal") or message.get("audio") or role == "function"
    if content is not None or not may_be_null:
        for part in check_content(content, f"{place}.content", _PARTS_BY_ROLE[message["role"]]):
            if part["type"] not in ("text", "refusal"):
                _unwrapped(part, part["type"])
    require(
        role != "function" or message.get("name"), f"{place}, a function's result, needs 'name'."
    )


def _check_results_follow_calls(messages: list[dict[str, Any]]) -> None:
    waiting: list[Any] = []
    for index, message in enumerate([*messages, {"role": "the end"}]):
        if message["role"] == "tool":
            id = message.get("tool_call_id")
            require(
                id in waiting,
                f"messages[{index}] has the tool_call_id {id!r}, but no such call is waiting. A "
                "'tool' message must follow the assistant message that holds its 'tool_calls'.",
            )
            waiting.remove(id)
        else:
            require(
                not waiting,
                "An assistant message with 'tool_calls' must be followed by one 'tool' message "
                f"for each tool_call_id. These have none: {', '.join(map(str, waiting))}.",
            )
            waiting = [call["id"] for call in message.get("tool_calls") or []]


def _choices(choice: Any) -> list[Any]:
    if not isinstance(choice, dict):
        return [choice]
    if choice.get("type") != "allowed_tools":
        return [_named(choice)]
    allowed = _unwrapped(choice, "allowed_tools").get("tools")
    return [_named(tool) for tool in objects(allowed, "allowed_tools.tools")]


def _named(value: dict[str, Any]) -> dict[str, Any]:
    """The inside of a tool, a call or a choice, each of which is a function's or a custom one."""
    return _unwrapped(value, "custom" if value.get("type") == "custom" else "function")


def _unwrapped(value: dict[str, Any], kind: str) -> dict[str, Any]:
    is_wrapped = value.get("type") == kind and isinstance(value.get(kind), dict)
    wrapper = f'{{"type": "{kind}", "{kind}": {{...}}}}'
    require(is_wrapped, f"Expected {wrapper}, but got the keys {list(value)}.")
    return dict(value[kind])


def check_responses(body: dict[str, Any], items: list[dict[str, Any]]) -> None:
    """`items` is the input, after whatever `previous_response_id` or `conversation` stands for."""
    require(body.get("model") or body.get("prompt"), "The request names no 'model'.")
    check_keys(body, "The request", params.ResponseCreateParamsStreaming)
    require(items or body.get("instructions") or body.get("prompt"), "The request has no 'input'.")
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
    text = field(body, "text", dict)
    check_keys(text, "'text'", sdk.ResponseTextConfigParam)
    check_format(text.get("format"), [item.get("content") for item in items])


def _check_item(item: dict[str, Any], place: str) -> None:
    match item.get("type", "message"):
        case "message":
            _check_message(item, place)
        case "function_call":
            check_keys(item, place, sdk.ResponseFunctionToolCallParam)
            check_name(item.get("name"), _LONGEST_NAME)
            require(
                isinstance(item.get("arguments"), str), f"{place}: 'arguments' must be a string."
            )
            id = item.get("call_id")
            is_legal = isinstance(id, str) and 0 < len(id) <= _LONGEST_CALL_ID
            require(is_legal, f"{place} needs a 'call_id' of 1 to {_LONGEST_CALL_ID} characters.")
        case "function_call_output":
            check_keys(item, place, FunctionCallOutput)
            _check_parts(item.get("output"), f"{place}.output", _INPUT_PARTS)
        case "reasoning":
            _check_reasoning(item, place)
        case kind:
            is_known = kind in _kinds(sdk.ResponseInputItemParam)
            require(is_known, f"{place} has the type {kind!r}, which this API does not know.")


def _check_message(item: dict[str, Any], place: str) -> None:
    role, roles = item.get("role"), ("system", "developer", "user", "assistant")
    require(role in roles, f"{place} cannot have that 'role' in this API.")
    kinds = _OUTPUT_PARTS if role == "assistant" else _INPUT_PARTS
    _check_parts(item.get("content"), f"{place}.content", kinds)
    check_keys(item, place, sdk.EasyInputMessageParam, sdk.ResponseOutputMessageParam)
    is_legal = item.get("phase") in (None, "commentary", "final_answer")
    require(is_legal, f"{place}.phase must be commentary or final_answer.")


def _check_parts(content: Any, place: str, kinds: tuple[str, ...]) -> None:
    for part in [] if content == [] else check_content(content, place, kinds):
        if part["type"] == "input_image":
            source = part.get("image_url") or part.get("file_id")
            require(isinstance(source, str), f"{place}: 'image_url' or 'file_id' must be a string.")


def _check_reasoning(item: dict[str, Any], place: str) -> None:
    check_keys(item, place, sdk.ResponseReasoningItemParam)
    objects(item.get("summary"), f"{place}.summary")
    require(item.get("status", "") is not None, f"{place}.status cannot be null. Leave it out.")
    if is_scripted_reasoning(item.get("id")) and item.get("encrypted_content") is not None:
        require(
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
            require(is_legal, f"input[{index}].id must be a string that begins with {prefix!r}.")
            require(id not in seen, f"The item {id!r} is in the history twice.")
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
                require(
                    is_called, f"input[{index}] answers {id!r}, but no {kind} has that call_id."
                )
                answered.append(id)
        missing = [id for id in called if id not in answered]
        require(not missing, f"These calls have no {kind}_output: {missing}.")


def _check_reasoning_is_in_place(items: list[dict[str, Any]], is_stateless: bool) -> None:
    """A reasoning item and the item that followed it go back together, or not at all."""
    for before, item in zip([{}, *items], [*items, {}], strict=True):
        id, before_id = item.get("id"), before.get("id")
        needed = reasoning_before(id or "")
        require(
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
        require(
            follows,
            f"The reasoning item {before_id!r} was sent without the item that followed it, "
            "which must keep its 'id'.",
        )


def _check_tools(body: dict[str, Any]) -> None:
    tools = objects(body.get("tools") or [], "tools")
    named = list(_named_tools(tools))
    choice = body.get("tool_choice")
    require(tools or choice != "required", "A 'tool_choice' of 'required' needs 'tools'.")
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
                require(kind not in tool, "In this API, a tool has no wrapper.")
                check_function(tool, _LONGEST_NAME)
                yield tool
            case "namespace":
                yield from _named_tools(objects(tool.get("tools"), "tools"))
            case kind:
                require(kind in _kinds(sdk.ToolParam), f"A tool cannot have the 'type' {kind!r}.")


@cache
def _kinds(union: Any) -> list[str]:
    """Every `type` that the members of one of the SDK's unions can have."""
    return [kind for member in get_args(union) for kind in _words(get_type_hints(member)["type"])]


def _words(hint: Any) -> list[str]:
    return [hint] if isinstance(hint, str) else [w for arg in get_args(hint) for w in _words(arg)]
