"""The live transport's options, bridges, probes and streams, against stand-ins on loopback."""

import asyncio
import itertools
import json
import threading

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.chat_wire import HELLO, KEY, call, chunk, events, reply
from support.clients import by_async_sdk, by_sdk, live_clients
from support.loopback import polite_model

from toolcalling import Assistant, CourseError
from toolcalling.wire import guard
from toolcalling.wire.bodies import event_in
from toolcalling.wire.guard import KeyFilter

PAINT = {"name": "paint", "parameters": {"type": "object", "properties": {}}}
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("a", "b")]

either_sdk = pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])


@pytest.fixture
def live(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return live_clients()


@pytest.mark.parametrize(
    ("model", "base_model", "sent"),
    [
        ("gpt-6-luna", "", {"reasoning_effort": "none", "max_completion_tokens": 9}),
        ("gpt-4o-mini", "", {"max_completion_tokens": 9}),
        ("llama3.2", "", {"max_tokens": 9}),
        ("my-deployment", "gpt-6-luna", {"reasoning_effort": "none", "max_completion_tokens": 9}),
        ("gpt-6-luna-test", "gpt-4o", {"max_completion_tokens": 9}),
    ],
)
def test_each_model_gets_its_options(server, monkeypatch, model, base_model, sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_MODEL", model)
    monkeypatch.setenv("COURSE_BASE_MODEL", base_model)
    by_sdk(live_clients(), max_completion_tokens=9)
    assert server.requests[0].body == {"model": model, "messages": HELLO, **sent}
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_async_requests_overlap_and_survive_a_new_event_loop(server, live):
    together = threading.Barrier(3, timeout=60)
    server.answer = lambda request: reply(str(together.wait()))

    async def three():
        create = live.async_client.chat.completions.create
        answers = await asyncio.gather(*(create(model="m", messages=HELLO) for _ in range(3)))
        return sorted(answer.choices[0].message.content for answer in answers)

    assert asyncio.run(three()) == asyncio.run(three()) == ["0", "1", "2"]


def rejects_the_role(request):
    if any(message["role"] == "function" for message in request.body["messages"]):
        return 400, {"error": {"message": "role does not support 'function'"}}
    return polite_model(request)


@either_sdk
@pytest.mark.parametrize("behaviour", [polite_model, rejects_the_role])
def test_the_bridge_carries_a_legacy_round_trip(server, live, ask, behaviour):
    server.answer = behaviour
    choice = ask(live, functions=[PAINT], function_call={"name": "paint"})["choices"][0]
    assert choice["finish_reason"] == "function_call"
    assert choice["message"]["function_call"] == {"name": "paint", "arguments": "{}"}
    assert "tool_calls" not in choice["message"]

    result = {"role": "function", "name": "paint", "content": "done"}
    ask(live, functions=[PAINT], messages=[*HELLO, choice["message"], result])
    body = server.requests[-1].body
    _, asked, answered = body["messages"]
    assert "functions" not in body
    assert (answered["role"], answered["tool_call_id"]) == ("tool", asked["tool_calls"][0]["id"])


@either_sdk
def test_the_bridge_carries_a_stream(live, ask):
    first, *_ = ask(live, functions=[PAINT], stream=True)
    assert first["choices"][0]["delta"]["function_call"]["name"] == "paint"


def test_no_bridge_where_the_server_speaks_the_legacy_api(server, live):
    server.answer = lambda request: reply(None, function_call=call("paint")["function"])
    by_sdk(live, functions=[PAINT])
    assert server.requests[-1].body["functions"] == [PAINT]


def test_a_server_that_fails_during_a_probe_turns_no_bridge_on(server, live):
    server.answer = lambda request: (500, {"error": "Loading the model"})
    with pytest.raises(CourseError, match="Loading the model"):
        by_sdk(live, functions=[PAINT])
    server.answer = lambda request: reply(None, function_call=call("paint")["function"])
    by_sdk(live, functions=[PAINT])
    assert not any("tools" in request.body for request in server.requests)


@pytest.mark.parametrize(
    ("when_started", "added"),
    [
        (reply(None, call("paint")), [{"role": "assistant", "content": "<tool_call>"}]),
        (reply("What is that tag?"), []),
        ((500, {"error": "The template has no such turn"}), []),
    ],
)
def test_an_ignored_named_choice_is_required_and_if_possible_started(
    server, live, when_started, added
):
    def answer(request):
        started = request.body["messages"][-1]["role"] == "assistant"
        return when_started if started else reply("I would rather talk.")

    server.answer = answer
    by_sdk(live, tools=TOOLS, tool_choice=TOOLS[1])
    body = server.requests[-1].body
    assert (body["tools"], body["tool_choice"]) == (TOOLS[1:], "required")
    assert body["messages"] == HELLO + added


def test_a_stream_is_passed_on_before_it_ends(server, live):
    heard = threading.Event()

    def slowly():
        yield events(chunk(content="One"), done=False)
        yield events(chunk("stop", content="heard" if heard.wait(60) else "held back"))

    server.answer = lambda request: slowly()
    stream = live.client.chat.completions.create(model="m", messages=HELLO, stream=True)
    assert next(stream).choices[0].delta.content == "One"
    heard.set()
    assert next(stream).choices[0].delta.content == "heard"


@either_sdk
@pytest.mark.parametrize(
    ("piece", "stream", "cause"),
    [
        (b": keep-alive\n\n", True, "nothing new"),
        (b'event: ping\ndata: {"type": "ping"}\n\n', True, "nothing new"),
        (b"\n", False, "nothing new"),
        (events(chunk(content="la "), done=False), True, "had not ended"),
        (b"data: " * 50, True, "nothing new"),
    ],
)
def test_a_reply_that_never_ends_is_stopped(server, live, monkeypatch, ask, piece, stream, cause):
    monkeypatch.setattr(guard, "monotonic", itertools.count(step=10).__next__)
    pace = threading.Event()
    kind = {"content-type": "text/event-stream" if stream else "application/json"}
    server.answer = lambda request: (200, iter(lambda: pace.wait(0.001) or piece, None), kind)
    with pytest.raises(CourseError, match=cause) as caught:
        ask(live, stream=stream)
    assert isinstance(caught.value, openai.APITimeoutError)


@either_sdk
def test_a_key_that_is_split_over_deltas_is_hidden(server, live, ask):
    pieces = ["It is ", KEY[:1], KEY[1:9], KEY[9:], ", yes"]
    server.answer = lambda request: events(*(chunk(content=p) for p in pieces), chunk("stop"))
    deltas = [event["choices"][0]["delta"] for event in ask(live, stream=True)]
    assert "".join(delta.get("content", "") for delta in deltas) == "It is [hidden], yes"


FIELDS = [
    lambda text: chunk(content=text),
    lambda text: chunk(reasoning_content=text),
    lambda text: chunk(tool_calls=[{"index": 1, "function": {"arguments": text}}]),
    lambda text: {"type": "response.output_text.delta", "delta": text},
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(range(len(FIELDS))), st.sets(st.integers(1, 40)), st.booleans())
def test_however_it_is_cut_only_a_stream_with_the_key_is_changed(field, cuts, leaks):
    text = f"yes {KEY if leaks else KEY[:-1]} sk-s"
    pieces = [text[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), None])]
    lines = events(*map(FIELDS[field], pieces)).splitlines(keepends=True)
    hider = KeyFilter(KEY)
    passed = (b"".join(hider.add(line, event_in(line)) for line in lines) + hider.rest()).decode()
    if leaks:
        before, after = json.dumps(FIELDS[field]("@")).split("@")
        data = [line[6:] for line in passed.splitlines() if line.startswith("data: {")]
        texts = (line.removeprefix(before).removesuffix(after) for line in data)
        assert "".join(texts) == "yes [hidden] sk-s"
    else:
        assert passed == b"".join(lines).decode()


@pytest.mark.parametrize("stream", [False, True])
def test_a_placeholder_key_leaves_replies_alone(server, monkeypatch, stream):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    text = "Is there anything else?"
    server.answer = lambda request: events(chunk("stop", content=text)) if stream else reply(text)
    live = live_clients()
    assert Assistant(live.client, live.model, []).ask("Hi", stream=stream).text == text


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])
def test_the_shells_own_headers_do_not_go_to_the_server_in_dotenv(
    tmp_path, server, monkeypatch, ask
):
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={server.url}/v1\nOPENAI_API_KEY=class-key")
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-personal")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer personal\napi-key: personal")
    ask(live_clients())
    headers = server.requests[0].headers
    assert "personal" not in str(headers)
    assert headers["authorization"] == "Bearer class-key"
