"""Made-up requests and replies in Chat Completions' shape, and its rules for a history."""

import json
import re

KEY = "sk-test-0123456789abcdefghij"


def call(name, arguments="{}", id="call_1", **extra):
    return {
        "id": id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
        **extra,
    }


def reply(content=None, *calls, finish=None, usage=None, **fields):
    message = {"role": "assistant", "content": content, **fields}
    if calls:
        message["tool_calls"] = list(calls)
    finish = finish or ("tool_calls" if calls else "stop")
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def events(*chunks, done=True):
    lines = [f"data: {json.dumps(one)}\n\n" for one in chunks] + ["data: [DONE]\n\n"] * done
    return "".join(lines).encode()


def assert_legal(messages):
    """The rules that servers enforce with a 400."""
    json.dumps(messages, ensure_ascii=False).encode()
    waiting, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        assert message["role"] == "tool" or not waiting
        assert isinstance(message["content"], str | list) or message["tool_calls"]
        assert message.get("tool_calls") != []
        for one in message.get("tool_calls", []):
            assert isinstance(one["id"], str)
            assert one["id"]
            assert one["id"] not in seen
            assert re.fullmatch(r"[\w-]{1,64}", one["function"]["name"], re.ASCII)
            assert isinstance(json.loads(one["function"]["arguments"]), dict)
            waiting.append(one["id"])
            seen.add(one["id"])
    assert not waiting


HELLO = [{"role": "user", "content": "Hello"}]
