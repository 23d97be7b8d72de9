"""What Chat Completions refuses."""

from typing import Any

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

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

_PARTS_BY_ROLE = {
    "system": ["text"],
    "developer": ["text"],
    "user": ["text", "image_url", "input_audio", "file"],
    "assistant": ["text", "refusal"],
    "tool": ["text"],
    "function": [],
}
_MOST_TOOLS = 128


def check(body: dict[str, Any]) -> None:
    need(body.get("model"), "The request names no 'model'.")
    check_keys(body, "The request", CompletionCreateParamsStreaming)
    messages = objects(body.get("messages"), "messages")
    need(messages, "'messages' must hold at least one message.")
    for index, message in enumerate(messages):
        _check_message(message, f"messages[{index}]")
    _check_results_follow_calls(messages)

    tools = [_named(tool) for tool in objects(body.get("tools") or [], "tools")]
    functions = objects(body.get("functions") or [], "functions")
    need(body.get("tools") != [], "'tools' must not be an empty list. Leave it out.")
    uses_tools = tools or any(message["role"] == "tool" for message in messages)
    need(not (functions and uses_tools), "Legacy 'functions' cannot be mixed with tools.")
    need(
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
        need(body.get(option) is None or body.get(offer), f"'{option}' needs '{offer}'.")
    field(body, "stream_options", dict)
    check_ranges(body)
    for key in ("max_tokens", "max_completion_tokens"):
        check_token_cap(body, key, least=1)


def _check_message(message: dict[str, Any], place: str) -> None:
    role, content, roles = message.get("role"), message.get("content"), list(_PARTS_BY_ROLE)
    need(role in roles, f"{place}.role must be one of {', '.join(roles)}, not {role!r}.")
    need(message.get("tool_calls") != [], f"{place}.tool_calls must not be an empty list.")
    calls = objects(message.get("tool_calls") or [], f"{place}.tool_calls")
    need(all(call.get("id") for call in calls), f"Each of {place}.tool_calls needs an 'id'.")
    asked = [(_named(call), "input" if call["type"] == "custom" else "arguments") for call in calls]
    if legacy := message.get("function_call"):
        asked += [(one, "arguments") for one in objects([legacy], f"{place}.function_call")]
    for function, key in asked:
        check_name(function.get("name"))
        need(isinstance(function.get(key), str), f"{place}: {key!r} must be a string.")
    may_be_null = asked or message.get("refusal") or message.get("audio") or role == "function"
    if content is not None or not may_be_null:
        for part in check_content(content, f"{place}.content", _PARTS_BY_ROLE[message["role"]]):
            if part["type"] not in ("text", "refusal"):
                _unwrapped(part, part["type"])
    need(role != "function" or message.get("name"), f"{place}, a function's result, needs 'name'.")


def _check_results_follow_calls(messages: list[dict[str, Any]]) -> None:
    waiting: list[Any] = []
    for index, message in enumerate([*messages, {"role": "the end"}]):
        if message["role"] == "tool":
            id = message.get("tool_call_id")
            need(
                id in waiting,
                f"messages[{index}] has the tool_call_id {id!r}, but no such call is waiting. A "
                "'tool' message must follow the assistant message that holds its 'tool_calls'.",
            )
            waiting.remove(id)
        else:
            need(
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
    need(is_wrapped, f"Expected {wrapper}, but got the keys {list(value)}.")
    return dict(value[kind])
