"""The output says so when a server breaks `tool_choice`, and only then."""

import pytest
from support.chat_wire import HELLO, call, chunk, events, reply
from support.clients import by_async_sdk, by_sdk, live_clients

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("a", "b")]
SAID = "ignored tool_choice"


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])
def test_every_client_is_told(server, capsys, ask):
    server.answer = lambda request: reply("I would rather talk.")
    ask(live_clients(), tools=TOOLS, tool_choice="required")
    assert f"{SAID}: a call was required" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("choice", "calls", "is_ignored"),
    [
        ("required", [], True),
        ("required", [call("a")], False),
        ("none", [call("a")], True),
        ("none", [], False),
        ("auto", [], False),
    ],
)
def test_a_stream_is_judged_at_its_end(server, capsys, choice, calls, is_ignored):
    server.answer = lambda request: events(chunk(content="Hi", tool_calls=calls), chunk("stop"))
    stream = live_clients().client.chat.completions.create(
        model="m", messages=HELLO, tools=TOOLS, tool_choice=choice, stream=True
    )
    assert next(stream)
    assert SAID not in capsys.readouterr().out
    assert list(stream)
    assert (SAID in capsys.readouterr().out) == is_ignored


@pytest.mark.parametrize(("called", "is_ignored"), [("a", False), ("b", True), ("", True)])
def test_a_named_choice_on_responses(server, capsys, called, is_ignored):
    output = [{"type": "function_call", "name": name, "arguments": "{}"} for name in called]
    server.answer = lambda request: {"status": "completed", "output": output}
    live_clients().client.responses.create(
        model="m", input="Hi", tool_choice={"type": "function", "name": "a"}
    )
    assert (SAID in capsys.readouterr().out) == is_ignored


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_cut_off_before_its_call_has_ignored_nothing(server, capsys, stream):
    whole = {"choices": [{"message": {"content": "Let me"}, "finish_reason": "length"}]}
    pieces = events(chunk(content="Let me"), chunk("length"))
    server.answer = lambda request: pieces if stream else whole
    answer = live_clients().client.chat.completions.create(
        model="m", messages=HELLO, tools=TOOLS, tool_choice="required", stream=stream
    )
    assert list(answer)
    assert SAID not in capsys.readouterr().out
