import json
from collections.abc import Callable, Iterator
from typing import Any

from helpers.teaching import rules
from helpers.teaching.checks import shop
from helpers.teaching.checks.samples import says
from helpers.teaching.expectations import Wrong, expect, require, same
from helpers.teaching.scripts import altered
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import cut_off
from toolcalling.plumbing import plain
from toolcalling.testing import Said

USAGE = {"choices": [], "usage": {"total_tokens": 9}}


def _chunk(finish_reason: str | None = None, **delta: Any) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def _fragment(index: int, arguments: str, **id: str) -> dict[str, Any]:
    return {"index": index, **id, "function": {"arguments": arguments}}


def text_of(answer: Any) -> None:
    words = [_chunk(content="Ho"), _chunk(content="la")]
    for chunks, hint in [
        (words, ""),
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
    expect(answer, [a, end], gives={"a": "[1]"})
    expect(answer, [a, end, b, end], gives=both, hint="A new id starts a new call.")
    interleaved = [a, _fragment(1, "[2", id="b"), end, _fragment(1, "]")]
    expect(answer, interleaved, gives=both, hint="With no id, go by the index.")
    opener = {"index": 0, "id": "a", "function": {"name": "f"}}
    hint = "A first fragment may have no arguments."
    expect(answer, [opener, _fragment(0, "{}")], gives={"a": "{}"}, hint=hint)
    expect(answer, [a, _fragment(0, "]", id="a")], gives={"a": "[1]"}, hint="An id may repeat.")


def finished(answer: Any) -> None:
    for chunks, safe, hint in [
        ([_chunk(), _chunk("tool_calls")], True, ""),
        ([_chunk("stop")], True, "A forced call may finish with stop."),
        ([_chunk("tool_calls"), USAGE], True, "The token count comes after the finish reason."),
        ([_chunk("length")], False, "This one was cut off."),
        ([_chunk("content_filter")], False, "Only those two reasons are safe."),
        ([], False, "Nothing came at all."),
        ([_chunk(), _chunk()], False, "No finish reason came, so the stream broke."),
    ]:
        expect(answer, chunks, gives=safe, hint=hint)


def stream_reply(answer: Any) -> None:
    heard: list[Any] = []
    late: list[str] = []

    def act(play: Play) -> None:
        heard.clear()
        late.clear()
        messages = [says("Be brief.", "system"), says(play.random.choice(shop.QUESTIONS), "user")]
        tools = [tool.as_chat() for tool in shop.tools("stock").values()]
        play.ask(answer, messages=messages, tools=tools, on_text=heard.append)

    def streamed(step: Said, edit: Callable[[list[Any]], list[Any]] = list, note: str = "") -> Any:
        """One chunk at a time, noting any text that on_text has not had by the next."""

        def drip(body: str) -> Iterator[bytes]:
            events = [line.removeprefix("data: ") for line in body.splitlines()]
            chunks = [json.loads(event) for event in events if event.startswith("{")]
            sent = ""
            for chunk in edit(chunks):
                if "".join(map(str, heard)) != sent:
                    late.append(sent)
                yield f"data: {json.dumps(chunks[0] | chunk)}\n\n".encode()
                sent += "".join(one["delta"].get("content") or "" for one in chunk["choices"])

        return altered(step, note, lambda sent, body: drip(body) if sent.get("stream") else body)

    def passes_on_the_text(seen: Seen) -> None:
        if not seen.raised:
            is_text = all(isinstance(piece, str) for piece in heard)
            hint = "Give on_text each new piece of text, and nothing else."
            is_whole = is_text and "".join(heard) == (seen.last.text or "")
            require(is_whole, of="what on_text was given", got=heard, hint=hint)
            if late:
                raise Wrong("Call on_text inside the loop over the stream, not once it is over.")

    words, calls = "There are nine bottles. ", [shop.GIN, shop.RUM]
    counted = "with chunks that have no choices"
    scenarios = [
        scenario("an answer in words", streamed(words)),
        scenario("one call", streamed(shop.GIN)),
        scenario("words beside two calls", streamed(["Let me look.", *calls])),
        scenario("a token count", streamed(words, lambda c: [c[0], USAGE, *c[1:], USAGE], counted)),
        scenario("a chunk after the finish", streamed(words, lambda c: [*c, _chunk()])),
        scenario(
            "a forced call", streamed(calls, lambda c: [*c[:-1], _chunk("stop")], "ends in stop")
        ),
        scenario(
            "text in the last chunk",
            streamed("Hola", lambda c: [c[0], _chunk("stop", content="Hola")]),
        ),
        scenario("a reply that is cut off", streamed(cut_off(calls), note="ends in length")),
        *(
            scenario("a reply that does not finish", streamed(cut_off(step), edit, note))
            for step in (words, shop.GIN)
            for edit, note in [
                (lambda c: c[:-1], "never finished"),
                (lambda c: [*c[:-1], _chunk("content_filter")], "ends in content_filter"),
            ]
        ),
    ]
    its_rules = [rules.makes_one_request, _asks_for_a_stream, passes_on_the_text]
    watch(act, [*its_rules, _returns_the_message], scenarios)


def _asks_for_a_stream(seen: Seen) -> None:
    request = seen.rounds[0].request
    same(request.get("stream"), True, of="stream", hint="Ask for a stream, with stream=True.")
    for key in ("messages", "tools"):
        hint = "Send the messages and the tools that you are given."
        same(request.get(key), seen.given[key], of=key, hint=hint)


def _returns_the_message(seen: Seen) -> None:
    if seen.last.is_cut_off:
        hint = "A stream has finished properly only if it ends in stop or tool_calls. Return None."
        return same(seen.returned, None, hint=hint)
    message = plain(seen.returned)
    require(
        isinstance(message, dict), got=message, hint="It finished properly, so return a message."
    )
    same(message.get("role"), "assistant", of="its role", hint="The message is the assistant's.")
    hint = "Keep the text in the message, whether or not there are calls."
    same(message.get("content") or None, seen.last.text, of="its content", hint=hint)
    calls = [(one.id, "function", one.name, one.plan.arguments) for one in seen.calls]
    hint = (
        "Join each call's id, type, name and arguments, and leave out tool_calls if there are none."
    )
    same(_calls(message), calls or None, of="its calls", hint=hint)


def _calls(message: dict[str, Any]) -> Any:
    """What matters in them, whatever else an answer has kept."""
    calls = message.get("tool_calls")
    return calls and [
        (one.get("id"), one.get("type"), one["function"]["name"], one["function"]["arguments"])
        for one in calls
    ]


CHECKS = [text_of, arguments_by_id, finished, stream_reply]
