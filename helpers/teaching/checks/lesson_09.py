import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import httpx2
import openai

from helpers.teaching.checks.samples import says
from helpers.teaching.checks.shop import QUESTION, Shop
from helpers.teaching.expectations import attempt, expect, require, same
from helpers.teaching.scenes import scene
from helpers.teaching.views import plain
from helpers.testing import call, cut_off

USAGE = {"choices": [], "usage": {"total_tokens": 9}}


def _chunk(finish_reason: str | None = None, **delta: Any) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def _fragment(index: int, arguments: str, **id: str) -> dict[str, Any]:
    return {"index": index, **id, "function": {"arguments": arguments}}


def text_of(answer: Any) -> None:
    words = [_chunk(content="Ho"), _chunk(content="la")]
    for chunks, hint in [
        (words, "Join the pieces in order."),
        ([_chunk(content=None), *words], "content may be None."),
        ([*words, _chunk("stop")], "content may be missing."),
        ([*words, USAGE], "The chunk with the token count has no choices."),
        ([USAGE, *words], "A chunk with no choices may come anywhere."),
        ([words[0], _chunk("stop", content="la")], "The last chunk may bring text too."),
    ]:
        expect(answer, chunks, gives="Hola", hint=hint)
    spaced = [_chunk(content=piece) for piece in ("ja", " ", "ja")]
    expect(answer, spaced, gives="ja ja", hint="Keep every piece just as it came.")


def arguments_by_id(answer: Any) -> None:
    a, b = _fragment(0, "[1", id="a"), _fragment(0, "[2", id="b")
    end, both = _fragment(0, "]"), {"a": "[1]", "b": "[2]"}
    expect(answer, [a, end, b, end], gives=both, hint="A new id starts a new call.")
    interleaved = [a, _fragment(1, "[2", id="b"), end, _fragment(1, "]")]
    expect(answer, interleaved, gives=both, hint="With no id, go by the index.")
    opener = {"index": 0, "id": "a", "function": {"name": "f"}}
    hint = "A first fragment may have no arguments."
    expect(answer, [opener, _fragment(0, "{}")], gives={"a": "{}"}, hint=hint)
    expect(answer, [a, _fragment(0, "]", id="a")], gives={"a": "[1]"}, hint="An id may repeat.")


def finished(answer: Any) -> None:
    for chunks, safe, hint in [
        ([_chunk(), _chunk("tool_calls")], True, "This one finished properly."),
        ([_chunk("stop")], True, "A forced call may finish with stop."),
        ([_chunk("tool_calls"), USAGE], True, "The token count comes after the finish reason."),
        ([_chunk("length")], False, "This one was cut off."),
        ([_chunk("content_filter")], False, "Only those two reasons are safe."),
        ([], False, "Nothing came at all."),
        ([_chunk(), _chunk()], False, "No finish reason came, so the stream broke."),
    ]:
        expect(answer, chunks, gives=safe, hint=hint)


def stream_reply(answer: Any) -> None:
    messages, tools = [says(QUESTION, "user")], [Shop().tools["stock"].as_chat()]
    heard: list[Any] = []

    def ask(client: openai.OpenAI) -> Any:
        heard.clear()
        hint = "Any part of a chunk may be missing, even its choices."
        inputs = deepcopy([messages, tools])
        return plain(
            attempt(
                answer,
                client,
                "scripted-example",
                *inputs,
                heard.append,
                hint=hint,
                given="a streamed reply",
            )
        )

    words = "There are nine bottles."
    with scene("a model that answers in words", words) as model:
        got = ask(model.client)
        request = model.requests[0] if model.requests else {}
        require(request.get("stream"), got=request, hint="Ask for a stream, with stream=True.")
        hint = "Send the model, the messages and the tools that you are given."
        sent = [request.get(key) for key in ("model", "messages", "tools")]
        same(sent, [model.model, messages, tools], hint=hint)
        hint = "Give on_text each new piece of text, and nothing else."
        require(None not in heard and "".join(heard) == words, got=heard, hint=hint)
        same(
            _gist(got),
            ("assistant", words, None),
            hint="Return the whole message, and leave out tool_calls if there are none.",
        )

    gin, rum = call("stock", product="gin"), call("stock", product="rum")
    calls = [(f"call_{n}", "function", c.name, c.arguments) for n, c in enumerate([gin, rum], 1)]
    with scene("a model that says a word with two calls", ["Let me look.", gin, rum]) as model:
        hint = "Keep the text, and join each call's id, type, name and arguments."
        same(_gist(ask(model.client)), ("assistant", "Let me look.", calls), hint=hint)
    with scene("a whole-looking call in a reply that was cut off", cut_off(gin)) as model:
        same(ask(model.client), None, hint="This one ended in length, so return None.")

    start = [_chunk(role="assistant", content="Ho"), _chunk(content="la")]
    given = "a stream whose connection drops before any finish_reason"
    same(ask(_dripping(start, [])), None, given=given, hint="It never finished, so return None.")
    given = "a slow stream of Ho and la, with a token count at the end"
    got = ask(_dripping([*start, _chunk("stop"), USAGE], heard))
    same(_gist(got), ("assistant", "Hola", None), given=given, hint="This one finished properly.")
    hint = "Call on_text inside the loop over the stream, not once it is over."
    require("Ho" in heard[:2], given=given, got=heard, hint=hint)


def _gist(message: Any) -> Any:
    """What matters in a message, whatever else an answer has kept."""
    if not isinstance(message, dict):
        return message
    calls = message.get("tool_calls")
    return (
        message.get("role"),
        message.get("content"),
        calls
        and [
            (one.get("id"), one.get("type"), one["function"]["name"], one["function"]["arguments"])
            for one in calls
        ],
    )


def _dripping(chunks: list[dict[str, Any]], log: list[Any]) -> openai.OpenAI:
    """A client that is sent these chunks one at a time, each noted in the log as it goes."""

    def events() -> Iterator[bytes]:
        for chunk in chunks:
            log.append("(a chunk arrives)")
            envelope = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": ""}
            yield f"data: {json.dumps(envelope | chunk)}\n\n".encode()

    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, content=events()))
    http = httpx2.Client(transport=transport, trust_env=False)
    return openai.OpenAI(api_key="none", base_url="https://scripted.invalid", http_client=http)


CHECKS = [text_of, arguments_by_id, finished, stream_reply]
