"""Seeded random tests. A failure names its seed."""

import json
import random
from contextlib import suppress

import httpx2
import openai
import pytest
from support.chat_wire import assert_legal, call, chunk, events, reply
from support.drivers import client_for

from toolcalling import Assistant, CourseError, Tool


def echo(text: str = ""):
    if text == "boom":
        raise ValueError(text)
    return text


ECHO = Tool.from_function(echo)


def split(rng, whole):
    cuts = sorted(rng.choices(range(len(whole) + 1), k=rng.randint(0, 9)))
    return [whole[a:b] for a, b in zip([0, *cuts], [*cuts, len(whole)], strict=True)]


def words(rng):
    return "".join(rng.choices('aa {}"\\\n上ñ🍷\u2028', k=rng.randint(0, 12)))


def history(response, stream):
    assistant = Assistant(client_for(Assistant, [response])[0], "a-model", [ECHO], max_steps=1)
    assistant.ask("?", stream)
    return assistant.messages


@pytest.mark.parametrize("seed", range(100))
def test_any_split_of_a_stream_gives_the_same_message(seed):
    rng = random.Random(seed)
    text, thought = words(rng), words(rng)
    arguments = [json.dumps({"text": words(rng)}) for _ in range(rng.randint(0, 3))]
    lanes = [
        [chunk(content=piece) for piece in split(rng, text)],
        [chunk(reasoning_content=piece) for piece in split(rng, thought)],
    ]
    chunks = [chunk(tool_calls=[call("echo", "", f"c{n}", index=n)]) for n in range(len(arguments))]
    for n, whole in enumerate(arguments):
        repeats = rng.choice([{}, {"id": f"c{n}"}, {"id": ""}, {"id": None, "type": "function"}])
        parts = [{"index": n, **repeats, "function": {"arguments": p}} for p in split(rng, whole)]
        lanes.append([chunk(tool_calls=[part]) for part in parts])
    while lanes := [lane for lane in lanes if lane]:
        chunks.append(rng.choice(lanes).pop(0))
    lines = [f"data: {json.dumps(c, ensure_ascii=False)}\r\n\r\n" for c in [*chunks, chunk("stop")]]
    packets = iter(split(rng, "".join(lines).encode()))

    calls = [call("echo", whole, f"c{n}") for n, whole in enumerate(arguments)]
    expected = history(reply(text, *calls, reasoning_content=thought), stream=False)
    assert history(httpx2.Response(200, content=packets), stream=True) == expected


JUNK = [None, "", " ", 0, 7, True, [], [None], {}, {"a": 1}, "\ud800", "a.b", "x" * 99, '{"text']


def mangle(rng, value):
    if rng.random() < 0.07:
        return rng.choice(JUNK)
    if isinstance(value, dict):
        return {k: mangle(rng, v) for k, v in value.items() if rng.random() > 0.05}
    return [mangle(rng, item) for item in value] if isinstance(value, list) else value


def unruly_server(rng, stream):
    while True:
        texts = rng.choices(["hi", "boom"], k=rng.randint(0, 3))
        calls = [call("echo", json.dumps({"text": t}), rng.choice("ab"), index=0) for t in texts]
        usage = {"total_tokens": 3}
        if rng.random() < 0.1:
            yield rng.choice([httpx2.Response(429), httpx2.ReadError("gone"), KeyboardInterrupt()])
        elif stream:
            chunks = [chunk(content="Hi"), *(chunk(tool_calls=[c]) for c in calls), chunk("stop")]
            yield events(*(mangle(rng, c) for c in chunks), done=rng.random() < 0.8)
        else:
            yield mangle(rng, reply("Hi", *calls, usage=usage, refusal=None))


@pytest.mark.parametrize("seed", range(100))
def test_any_sequence_of_replies_leaves_a_legal_history(seed):
    rng, stream = random.Random(seed), bool(seed % 2)
    assistant = Assistant(client_for(Assistant, [])[0], "a-model", [ECHO], max_steps=3)
    server = unruly_server(rng, stream)
    for _ in range(4):
        assistant.client, _ = client_for(Assistant, [next(server) for _ in range(3)])
        with suppress(
            CourseError, openai.RateLimitError, openai.APIConnectionError, KeyboardInterrupt
        ):
            assert isinstance(assistant.ask("?", stream).text, str)
        assert_legal(assistant.messages)
