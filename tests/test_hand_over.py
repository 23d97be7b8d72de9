"""The hand-over page's examples, on scripted replies."""

import re

import pytest
from support.course import ROOT, execute
from support.loopback import Loopback

from toolcalling.testing import FakeModel, call

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def page():
    pytest.importorskip("anthropic", reason="install requirements-dev.txt")
    names = {}
    text = (ROOT / "docs/hand-over.md").read_text("utf-8")
    for source in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        execute(source, names)
    return names


def message(stop_reason, *content):
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason}


def use(id, number):
    return {"type": "tool_use", "id": id, "name": "order_status", "input": {"number": number}}


def on_anthropic(page, *script):
    import anthropic  # slow, and the quick tests only collect this file

    replies = iter(script)
    with Loopback(lambda request: next(replies)) as server:
        client = anthropic.Anthropic(api_key="none", base_url=server.url, max_retries=0)
        return page["ask_anthropic"](client, "scripted-example", "Where?"), server.requests


def test_anthropic_gets_every_result_and_its_thinking_back(page):
    thinking = {"type": "thinking", "thinking": "", "signature": "signed"}
    first = message("tool_use", thinking, use("a", 1001), use("b", 7), use("c", "seven"))
    text, requests = on_anthropic(page, first, message("end_turn", {"type": "text", "text": "Hi"}))
    _, said, results = requests[1].body["messages"]
    assert (text, said["content"]) == ("Hi", list(first["content"]))
    assert [(one["tool_use_id"], "is_error" in one) for one in results["content"]] == [
        ("a", False),
        ("b", True),
        ("c", True),
    ]
    assert requests[0].body["tools"][0]["input_schema"]["required"] == ["number"]


def test_nothing_runs_from_a_reply_that_anthropic_cut_off(page):
    text, requests = on_anthropic(page, message("max_tokens", use("a", 1001)))
    assert (text, len(requests)) == (None, 1)


def test_pydantic_ai_runs_the_same_function_and_passes_on_its_error(page):
    model = FakeModel([call("order_status", number=7), call("order_status", number=1001), "Sent."])
    assert page["ask_pydantic_ai"](model.async_client, model.model, "Where?") == "Sent."
    refused, found = (m["content"] for m in model.requests[2]["messages"] if m["role"] == "tool")
    assert "There is no such order." in refused
    assert found == "shipped"
