"""The whole loop, on the OpenAI SDK and jsonschema alone. Copy this file and make it yours.

`tools` holds each tool by name, as (description, JSON Schema, function). The library's `Assistant`
keeps the same rules, and adds approval, streaming, saving and the Responses API.
"""

import json
import logging
import re
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import jsonschema
from openai import OpenAI

Json = dict[str, Any]
Tools = dict[str, tuple[str, Json, Callable[..., Any]]]


class Refused(Exception):
    """Raise this in a tool, with words that the model can act on."""


def finish_turn(
    client: OpenAI, model: str, messages: list[Any], tools: Tools, max_steps: int = 8
) -> str | None:
    """Add the model's turn to `messages`. Return its answer, or None if there is no whole one."""
    offered: Any = [
        {"type": "function", "function": {"name": name, "description": words, "parameters": schema}}
        for name, (words, schema, _) in tools.items()
    ]
    for _ in range(max_steps):
        response = client.chat.completions.create(model=model, messages=messages, tools=offered)
        choice: Json = response.choices[0].to_dict()
        message, is_whole = choice["message"], choice["finish_reason"] in ("stop", "tool_calls")
        if not message.get("tool_calls"):
            text = message.get("content")
            said = text or message.get("refusal") or "(no answer)"
            messages.append({"role": "assistant", "content": said})
            return text if is_whole else None
        results = [answer(call, is_whole, tools) for call in message["tool_calls"]]
        messages += [message, *results]
    return None


def answer(call: Json, is_whole: bool, tools: Tools) -> Json:
    """Every call gets a result, and an error is a result."""
    function, values = call["function"], {}
    try:
        values = parse(function["arguments"])
        if not is_whole:
            raise Refused("Not run: your reply was cut off.")
        content = json.dumps(run(function["name"], values, tools), ensure_ascii=False)
    except Refused as error:
        content = json.dumps({"error": str(error)}, ensure_ascii=False)
    except Exception:  # its text may hold a password, so it is for the log alone
        logging.exception("The tool %r failed", function["name"])
        content = json.dumps({"error": "The tool failed. It may or may not have taken effect."})
    # The call goes back too, and servers reject their own model's mistakes.
    call["id"] = call.get("id") or uuid4().hex[:9]
    name = re.sub(r"[^A-Za-z0-9_-]", "_", function["name"])[:64] or "unnamed"
    call["function"] = {"name": name, "arguments": json.dumps(values, ensure_ascii=False)}
    return {"role": "tool", "tool_call_id": call["id"], "content": content}


def run(name: str, values: Json, tools: Tools) -> Any:
    if name not in tools:
        raise Refused(f"Unknown tool {name!r}. The tools are: {', '.join(tools)}.")
    _, schema, function = tools[name]
    try:
        jsonschema.validate(values, {"additionalProperties": False, **schema})
    except jsonschema.ValidationError as error:
        raise Refused(f"Invalid {error.json_path}: {error.message}.") from None
    return function(**values)


def parse(text: str) -> Json:
    def number(digits: str) -> float:  # JSON Schema takes 2.0 for an integer, and Python does not
        return int(value) if (value := float(digits)).is_integer() else value

    try:
        values = json.loads(text or "{}", parse_float=number)
        json.dumps(values, allow_nan=False)  # NaN would slip past every minimum and maximum
        return {**values}
    except (ValueError, TypeError):
        raise Refused(f"The arguments are not one JSON object. You sent: {text[:200]}") from None
