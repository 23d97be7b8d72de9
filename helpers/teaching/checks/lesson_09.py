from typing import Any

from helpers.teaching.expectations import expect

USAGE = {"choices": [], "usage": {"total_tokens": 9}}


def _chunk(finish_reason: str | None = None, **delta: Any) -> dict[str, Any]:
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def _fragment(index: int, arguments: str, **id: str) -> dict[str, Any]:
    return {"index": index, **id, "function": {"arguments": arguments}}


def text_of(answer: Any) -> None:
    words = [_chunk(content="Ho"), _chunk(content="la")]
    for chunks, hint in [
        (words, "Join the pieces in order."),
        ([_chunk(content=None), *words], "content may be None."),
        ([*words, _chunk("stop")], "content may be missing."),
        ([*words, USAGE], "The chunk with the token count has no choices."),
    ]:
        expect(answer, chunks, gives="Hola", hint=hint)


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
        ([_chunk(), _chunk()], False, "No finish reason came, so the stream broke."),
    ]:
        expect(answer, chunks, gives=safe, hint=hint)


CHECKS = [text_of, arguments_by_id, finished]
