from typing import Any

from helpers.teaching.checks.samples import FUNCTIONS, asks, call, result, says, tidied
from helpers.teaching.expectations import attempt, expect, same

FIRST, SECOND = call("a1", "double", '{"n": 1}'), call("b2", "double", '{"n": 5}')


def answer_all(answer: Any) -> None:
    hint = "Each call needs a tool message of its own, with that call's id."
    message = asks(FIRST, SECOND)
    got = [tidied(m) for m in attempt(answer, message, FUNCTIONS, hint=hint) or []]
    expected = [result("a1", '{"answer": 2}'), result("b2", '{"answer": 10}')]
    same(got, expected, given=repr(message), hint=hint)
    hint = "With no calls, tool_calls is missing or None."
    expect(answer, says("Hello!"), FUNCTIONS, gives=[], hint=hint)
    expect(answer, {**says("Hello!"), "tool_calls": None}, FUNCTIONS, gives=[], hint=hint)


def to_tool_choice(answer: Any) -> None:
    for word in ("auto", "none"):
        expect(answer, word, gives=word, hint="The two strings are the same in both APIs.")
    for name in ("get_products", "get_categories"):
        named = {"type": "function", "function": {"name": name}}
        expect(answer, {"name": name}, gives=named, hint="The name goes inside a wrapper.")


def unanswered(answer: Any) -> None:
    both = asks(FIRST, SECOND)
    for messages, ids, hint in [
        ([says("Hi", "user"), says("Hello!")], [], "Most messages have no tool_calls."),
        ([both], ["a1", "b2"], "Neither call has a result."),
        ([asks(SECOND, FIRST)], ["b2", "a1"], "Keep the order in which they were called."),
        ([both, result("b2")], ["a1"], "Match by id, not by position."),
        ([both, result("b2"), result("a1")], [], "Results may come in any order."),
        ([asks(FIRST), asks(SECOND), result("b2")], ["a1"], "Look at every message."),
    ]:
        expect(answer, messages, gives=ids, hint=hint)


CHECKS = [answer_all, to_tool_choice, unanswered]
