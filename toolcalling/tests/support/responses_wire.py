"""The tests' scripts are in Chat's shape. This serves one on the Responses API, with its rules."""

import json
from itertools import count, pairwise

_numbers = count(1)


def thought():
    number = next(_numbers)
    return {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "x"}


def said(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content, **fields}


def called(name, arguments="{}", id="call_1", **fields):
    named = {"name": name, "arguments": arguments}
    return {"type": "function_call", "id": "fc_1", "call_id": id, **named, **fields}


def response(*items, status="completed", **fields):
    return {"id": "resp_1", "status": status, "error": None, "output": list(items), **fields}


def streamed(whole, ends=True):
    found = [{"type": "response.created", "response": response(status="in_progress")}]
    for item in whole["output"]:
        found.append({"type": "response.output_item.added", "item": {"type": item["type"]}})
        if item["type"] == "message":
            text = item["content"][0]["text"]
            found += [{"type": "response.output_text.delta", "delta": letter} for letter in text]
        found.append({"type": "response.output_item.done", "item": item})
    found += [{"type": f"response.{whole['status']}", "response": whole}] * ends
    return "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in found).encode()


def from_calls(calls, finish):
    """A reply that thinks, and then makes these calls, ending as a Chat reply would."""
    items = [thought(), *(called(**one["function"], id=one["id"]) for one in calls)]
    if finish in ("stop", "tool_calls", "dropped"):
        return response(*items)
    return response(*items, status="incomplete", incomplete_details={"reason": finish})


def assert_legal_items(body):
    assert body["store"] is False
    assert "messages" not in body
    items, waiting, seen = body["input"], [], set()
    for item, following in pairwise([*items, {}]):
        kind = item.get("type", "message")
        if kind == "reasoning":
            assert item["encrypted_content"]
            assert following.get("type") in ("reasoning", "function_call", "message")
        elif kind == "function_call":
            assert item["call_id"]
            assert item["call_id"] not in seen
            assert isinstance(json.loads(item["arguments"]), dict)
            assert "." not in item["name"]
            waiting.append(item["call_id"])
            seen.add(item["call_id"])
        elif kind == "function_call_output":
            assert item["call_id"] == waiting.pop(0)
        else:
            assert item["content"]
            assert not (waiting and item["role"] == "user")
    assert not waiting
