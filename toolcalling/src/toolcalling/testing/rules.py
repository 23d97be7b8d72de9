"""The requests that OpenAI answers with a 400. The rules are its own, and the words are ours."""

import json
import re
from collections.abc import Iterator
from typing import Any

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_MOST_TOOLS = 128


class BadRequest(Exception):
    pass


def check_chat(body: dict[str, Any]) -> None:
    _need(body.get("model"), "The request names no 'model'.")
    messages = _objects(body.get("messages"), "messages")
    _need(messages, "'messages' must hold at least one message.")
    for index, message in enumerate(messages):
        _check_message(message, f"messages[{index}]")
    _check_results_follow_calls(messages)

    tools = [_unwrapped(tool, "function") for tool in _objects(body.get("tools") or [], "tools")]
    functions = _objects(body.get("functions") or [], "functions")
    _need(body.get("tools") != [], "'tools' must not be an empty list. Leave it out.")
    uses_tools = tools or any(message["role"] == "tool" for message in messages)
    _need(not (functions and uses_tools), "Legacy 'functions' cannot be mixed with tools.")
    _check_functions(tools or functions)
    for option, offer in [
        ("tool_choice", "tools"),
        ("parallel_tool_calls", "tools"),
        ("function_call", "functions"),
        ("stream_options", "stream"),
    ]:
        _need(body.get(option) is None or body.get(offer), f"'{option}' needs '{offer}'.")
    _field(body, "stream_options", dict)
    choice = body.get("tool_choice")
    is_named = isinstance(choice, dict) and choice.get("type") != "allowed_tools"
    _check_choice(_unwrapped(choice, "function") if is_named else choice, tools)
    _check_choice(body.get("function_call"), functions)

    form = body.get("response_format")
    if isinstance(form, dict) and form.get("type") == "json_schema":
        form = {**_unwrapped(form, "json_schema"), "type": "json_schema"}
    _check_format(form, [message.get("content") for message in messages])


def check_responses(body: dict[str, Any], items: list[Any]) -> None:
    """`items` is the input, after whatever `previous_response_id` stands for."""
    _need(body.get("model"), "The request names no 'model'.")
    _need(_objects(items, "input") or body.get("instructions"), "The request has no 'input'.")
    called, answered = [], []
    for index, item in enumerate(items):
        kind, place = item.get("type", "message"), f"input[{index}]"
        if kind == "function_call":
            called.append(item.get("call_id"))
        elif kind == "function_call_output":
            id = item.get("call_id")
            _need(id in called, f"{place} answers {id!r}, but no function_call has that call_id.")
            _need(_is_text(item.get("output")), f"{place}.output must be a string.")
            answered.append(id)
        elif kind == "message":
            _need(item.get("role") in _ROLES[:4], f"{place} cannot have that 'role' in this API.")
            _need(_is_text(item.get("content")), f"{place}.content must be a string.")
    missing = [id for id in called if id not in answered]
    _need(not missing, f"These calls have no function_call_output: {missing}.")

    tools = [t for t in _objects(body.get("tools") or [], "tools") if t.get("type") == "function"]
    _need(all("function" not in tool for tool in tools), "In this API, a tool has no wrapper.")
    _check_functions(tools)
    _check_choice(body.get("tool_choice"), tools)
    texts = [item.get("content") for item in items]
    _check_format(_field(body, "text", dict).get("format"), texts)


def _check_message(message: dict[str, Any], place: str) -> None:
    role, content = message.get("role"), message.get("content")
    _need(role in _ROLES, f"{place}.role must be one of {', '.join(_ROLES)}, not {role!r}.")
    _need(message.get("tool_calls") != [], f"{place}.tool_calls must not be an empty list.")
    calls = _objects(message.get("tool_calls") or [], f"{place}.tool_calls")
    _need(all(call.get("id") for call in calls), f"Each of {place}.tool_calls needs an 'id'.")
    functions = [_unwrapped(call, "function") for call in calls]
    if legacy := message.get("function_call"):
        functions += _objects([legacy], f"{place}.function_call")
    for function in functions:
        _check_name(function.get("name"))
        _need(isinstance(function.get("arguments"), str), f"{place}: 'arguments' must be a string.")
    may_be_null = functions or message.get("refusal") or role == "function"
    is_legal = _is_text(content) or (content is None and may_be_null)
    _need(is_legal, f"{place}.content must be a string, not {json.dumps(content):.60}.")
    _need(role != "function" or message.get("name"), f"{place}, a function's result, needs 'name'.")


def _check_results_follow_calls(messages: list[dict[str, Any]]) -> None:
    waiting: list[Any] = []
    for index, message in enumerate([*messages, {"role": "the end"}]):
        if message["role"] == "tool":
            id = message.get("tool_call_id")
            _need(
                id in waiting,
                f"messages[{index}] has the tool_call_id {id!r}, but no such call is waiting. A "
                "'tool' message must follow the assistant message that holds its 'tool_calls'.",
            )
            waiting.remove(id)
        else:
            _need(
                not waiting,
                "An assistant message with 'tool_calls' must be followed by one 'tool' message "
                f"for each tool_call_id. These have none: {', '.join(map(str, waiting))}.",
            )
            waiting = [call["id"] for call in message.get("tool_calls") or []]


def _check_functions(functions: list[dict[str, Any]]) -> None:
    _need(len(functions) <= _MOST_TOOLS, f"A request may offer at most {_MOST_TOOLS} tools.")
    for function in functions:
        _check_name(function.get("name"))
        if schema := function.get("parameters"):
            _check_schema(schema, function["name"], function.get("strict"))


def _check_choice(choice: Any, offered: list[dict[str, Any]]) -> None:
    if isinstance(choice, dict):
        name = choice.get("name")
        is_offered = any(function["name"] == name for function in offered)
        is_named = choice.get("type", "function") == "function"
        _need(is_offered or not is_named, f"The function to force, {name!r}, is not offered.")
    else:
        _need(choice in (None, "none", "auto", "required"), f"{choice!r} is not a form of choice.")


def _check_format(form: Any, texts: list[Any]) -> None:
    if form is None:
        return
    kind = form.get("type") if isinstance(form, dict) else None
    kinds = ("text", "json_object", "json_schema")
    _need(kind in kinds, f"A format is an object whose 'type' is one of {', '.join(kinds)}.")
    if kind == "json_object":
        says_json = "json" in json.dumps(texts).lower()
        _need(says_json, "To use 'json_object', the messages must contain the word 'json'.")
    elif kind == "json_schema":
        _check_name(form.get("name"))
        _check_schema(form.get("schema"), form["name"], form.get("strict"))


def _check_schema(schema: Any, name: str, strict: Any) -> None:
    is_object = isinstance(schema, dict) and schema.get("type") == "object"
    _need(is_object, f"The schema of {name!r} must have the type 'object'.")
    for part in _object_schemas(schema) if strict else []:
        rule = f"The schema of {name!r} is strict, so every object needs"
        _need(part.get("additionalProperties") is False, f"{rule} 'additionalProperties': false.")
        required = _field(part, "required", list)
        optional = [key for key in _field(part, "properties", dict) if key not in required]
        _need(not optional, f"{rule} all of its properties in 'required'. Missing: {optional}.")


def _object_schemas(schema: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(schema, dict):
        return
    if "properties" in schema or schema.get("type") == "object":
        yield schema
    named = [*_field(schema, "properties", dict).values(), *_field(schema, "$defs", dict).values()]
    for part in [*named, *_field(schema, "anyOf", list), schema.get("items")]:
        yield from _object_schemas(part)


def _check_name(name: Any) -> None:
    is_legal = isinstance(name, str) and re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name)
    _need(is_legal, f"A 'name' is 1 to 64 letters, digits, _ or -, which {name!r} is not.")


def _unwrapped(value: Any, kind: str) -> dict[str, Any]:
    is_wrapped = value.get("type") == kind and isinstance(value.get(kind), dict)
    wrapper = f'{{"type": "{kind}", "{kind}": {{...}}}}'
    _need(is_wrapped, f"Expected {wrapper}, but got the keys {list(value)}.")
    return dict(value[kind])


def _objects(value: Any, place: str) -> list[dict[str, Any]]:
    _need(isinstance(value, list), f"'{place}' must be a list.")
    _need(all(isinstance(one, dict) for one in value), f"Each of '{place}' must be an object.")
    return list(value)


def _field(parent: dict[str, Any], key: str, kind: type) -> Any:
    """An optional object or list, which is empty if it was left out."""
    value = kind() if parent.get(key) is None else parent[key]
    _need(isinstance(value, kind), f"{key!r} must be {'a list' if kind is list else 'an object'}.")
    return value


def _is_text(content: Any) -> bool:
    """A string, or a list of typed parts."""
    if isinstance(content, list) and content:
        return all(isinstance(part, dict) and "type" in part for part in content)
    return isinstance(content, str)


def _need(condition: object, message: str) -> None:
    if not condition:
        raise BadRequest(message)
