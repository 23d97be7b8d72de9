"""The plain loop that learners copy, and `Assistant`, on the same scripts."""

import json

import pytest
from support import assert_legal

from helpers import Assistant, Tool, ToolError, loop
from helpers.testing import FakeModel, call, cut_off, refusal

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}
SCRIPTS = {
    "an answer": ["Hello."],
    "two rounds": [[call("count", n=1), call("count", n=2.0)], call("count", ""), "Done."],
    "bad arguments": [
        [call("count", text) for text in ('{"n": ', "[1]", '{"n": 10}', '{"n": NaN}', '{"m": 1}')],
        "Sorry.",
    ],
    "an unknown tool": [call("shop.count", n=1), "Sorry."],
    "tools that raise": [[call("count", n=7), call("count", n=8), call("count", n=1)], "Sorry."],
    "a cut-off call": [cut_off(call("count", n=1)), "Sorry."],
    "a cut-off answer": [cut_off("Hel")],
    "a refusal": [refusal("No.")],
    "no end": [call("count", n=1)] * 8,
}


def counter(ran, refuse):
    def count(n=0):
        ran.append(repr(n))
        if n > 6:
            raise refuse("Too many.") if n == 7 else OSError("hunter2")
        return {"n": n}

    return count


def outline(messages):
    """The words of an error may differ, but not which calls get one."""
    assert_legal(messages)
    assert "hunter2" not in str(messages)
    results = [json.loads(m["content"]) for m in messages if m["role"] == "tool"]
    return [m["role"] for m in messages], [r.get("n", "Too many" in str(r)) for r in results]


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_they_run_the_same_calls_and_end_alike(script):
    plain_ran, messages = [], [{"role": "user", "content": "Count."}]
    tools = {"count": ("", SCHEMA, counter(plain_ran, loop.Refused))}
    text = loop.finish_turn(FakeModel(script).client, "a-model", messages, tools)

    ran = []
    tool = Tool("count", "", SCHEMA, counter(ran, ToolError))
    assistant = Assistant(FakeModel(script).client, "a-model", [tool])
    reply = assistant.ask("Count.")

    assert (text, plain_ran) == (reply.text if reply.stop == "done" else None, ran)
    assert outline(messages) == outline(assistant.messages)
