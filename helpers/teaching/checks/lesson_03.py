import json
from typing import Any

from helpers import testing
from helpers.teaching.checks.samples import FUNCTIONS, asks, call, result, says, texts_sent, tidied
from helpers.teaching.expectations import attempt, expect, require, same, schema_says
from helpers.teaching.scenes import results_sent, scene

FIRST, SECOND = call("a1", "double", '{"n": 1}'), call("b2", "double", '{"n": 5}')


def answer_all(answer: Any) -> None:
    third = call("a0", "divide", '{"b": 2, "a": 5}')
    calls, answers = [FIRST, SECOND, third], [2, 10, 2.5]
    for count, hint in [
        (2, "Each call needs a tool message of its own, with that call's id."),
        (3, "Each call names its own function. Keep the results in the order of the calls."),
    ]:
        message = asks(*calls[:count])
        given = "the calls " + ", ".join(map(_brief, calls[:count]))
        got = attempt(answer, message, FUNCTIONS, hint=hint, given=given) or []
        expected = [
            result(one["id"], json.dumps({"answer": value}))
            for one, value in zip(calls[:count], answers, strict=False)
        ]
        same([tidied(one) for one in got], expected, given=given, hint=hint)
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
        ([{**says("Hello!"), "tool_calls": None}], [], "tool_calls may be None."),
        ([both], ["a1", "b2"], "Neither call has a result."),
        ([asks(SECOND, FIRST)], ["b2", "a1"], "Keep the order in which they were called."),
        ([both, result("b2")], ["a1"], "Match by id, not by position."),
        ([both, result("b2"), result("a1")], [], "Results may come in any order."),
        ([asks(FIRST), asks(SECOND), result("b2")], ["a1"], "Look at every message."),
        ([asks(FIRST), asks(SECOND)], ["a1", "b2"], "Look at every message."),
    ]:
        expect(answer, messages, gives=ids, hint=hint)


def convert(answer: Any) -> None:
    def ask(model: Any, hint: str) -> Any:
        return attempt(answer, model.client, model.model, "What is 9 °C?", hint=hint)

    nine, frost = (testing.call("to_fahrenheit", celsius=degrees) for degrees in (9, -7.5))
    with scene("a model that makes one call, and then answers", nine, "48.2 °F.") as model:
        text = ask(model, "Parse the call's arguments, and run to_fahrenheit with them.")
        hint = "Send back what to_fahrenheit returns, as JSON, in a tool message."
        same(results_sent(model), {"call_1": {"fahrenheit": 48.2}}, hint=hint)
        _declares_the_tool(model.requests[0])
        hint = "The server remembers nothing, so both requests need the question."
        for body in model.requests:
            require("What is 9 °C?" in texts_sent(body, "user"), got=body["messages"], hint=hint)
        same(text, "48.2 °F.", hint="Return the content of the second reply.")
    with scene("a model that makes two calls at once", [nine, frost], "Done.") as model:
        hint = "Run each call with its own arguments, and answer them all in one request."
        same(ask(model, hint), "Done.", hint=hint)
        expected = {"call_1": {"fahrenheit": 48.2}, "call_2": {"fahrenheit": 18.5}}
        same(results_sent(model), expected, hint=hint)
    with scene("a model that answers with no call", "Quite cold.") as model:
        hint = "With no calls there is nothing to send. Return the content of the first reply."
        same(ask(model, hint), "Quite cold.", hint=hint)


def _declares_the_tool(body: dict[str, Any]) -> None:
    offered = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", [])}
    hint = "Offer a tool called to_fahrenheit. A real model calls only what it is offered."
    require("to_fahrenheit" in offered, got=list(offered), hint=hint)
    function = offered["to_fahrenheit"]
    hint = "Give the tool a description, so that a model can tell when to use it."
    require(function.get("description"), got=function, hint=hint)
    for value, valid, hint in [
        ({"celsius": -7.5}, True, 'celsius may have a fraction, so its type is "number".'),
        ({"celsius": "nine"}, False, 'Give the parameter celsius the type "number".'),
        ({}, False, "List celsius in required."),
    ]:
        schema_says(function.get("parameters", {}), value, valid=valid, hint=hint)


def _brief(one: dict[str, Any]) -> str:
    return f"{one['id']}: {one['function']['name']} {one['function']['arguments']}"


CHECKS = [answer_all, to_tool_choice, unanswered, convert]
