"""The loop that lessons 06 and 07 build. Copy this file and make it yours.

It needs `openai` and the course's library. To install both, run `pip install ./toolcalling` in a
clone of the course.

It asks nobody, so it never runs a call that needs approval, and it ignores a tool's `timeout`.
The library's `Assistant` keeps the same rules, and adds those two, streaming and saving.
"""

import json
import logging
import re
from typing import Any
from uuid import uuid4

from openai import OpenAI, omit

from toolcalling import Tool, ToolError

Json = dict[str, Any]


def finish_turn(
    client: OpenAI, model: str, messages: list[Any], tools: list[Tool], max_steps: int = 8
) -> str | None:
    """Add the model's turn to `messages`. Return its answer, or None if there is no whole one."""
    for _ in range(max_steps):
        choice = ask_model(client, model, messages, tools)
        message = choice["message"]
        if not message.get("tool_calls"):
            text = message.get("content")
            said = text or message.get("refusal") or "(no answer)"  # servers refuse an empty one
            messages.append({"role": "assistant", "content": said})
            return text if is_whole(choice) else None
        results = answer_calls(choice, tools)
        messages += [message, *results]
    return None


def ask_model(client: OpenAI, model: str, messages: list[Any], tools: list[Tool]) -> Json:
    offered: Any = [tool.as_chat() for tool in tools] or omit  # servers refuse an empty list
    response = client.chat.completions.create(model=model, messages=messages, tools=offered)
    return response.choices[0].to_dict()


def answer_calls(choice: Json, tools: list[Tool]) -> list[Json]:
    results = []
    for call in choice["message"]["tool_calls"]:
        if is_whole(choice):
            content = result_of(call, tools)
        else:
            content = json.dumps({"error": "Not run: your reply was cut off."})
        make_legal(call)
        results.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return results


def is_whole(choice: Json) -> bool:
    return choice["finish_reason"] in ("stop", "tool_calls")


def result_of(call: Json, tools: list[Tool]) -> str:
    try:
        return json.dumps(run_call(call, tools), ensure_ascii=False)
    except ToolError as error:
        return json.dumps({"error": str(error)}, ensure_ascii=False)
    except Exception:  # its text may hold a password, so it is for the log alone
        logging.exception("The tool %r failed", call["function"]["name"])
        return json.dumps({"error": "The tool failed. It may or may not have taken effect."})


def run_call(call: Json, tools: list[Tool]) -> Any:
    by_name = {tool.name: tool for tool in tools}
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    if name not in by_name:
        raise ToolError(f"Unknown tool {name!r}. The tools are: {', '.join(by_name)}.")
    return by_name[name].run(arguments or "{}")


def make_legal(call: Json) -> None:
    """Repair a call in place, so that a server will accept it in the history."""
    function = call["function"]
    if not call.get("id"):
        call["id"] = uuid4().hex[:9]  # a short random id, because servers limit its length
    name = re.sub(r"[^A-Za-z0-9_-]", "_", function["name"])  # shop.lookup becomes shop_lookup
    function["name"] = name[:64] or "unnamed"
    if not is_json_object(function["arguments"]):
        function["arguments"] = "{}"


def is_json_object(text: str) -> bool:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN, but JSON has no such number
    except Exception:  # not text, not JSON, or nested too deeply
        return False
    return isinstance(value, dict)
