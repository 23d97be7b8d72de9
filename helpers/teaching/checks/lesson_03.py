import json
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from helpers import testing
from helpers.teaching import rules
from helpers.teaching.checks.samples import FUNCTIONS, all_tidied, asks, call, result, says
from helpers.teaching.expectations import attempt, expect, require, same, schema_says
from helpers.teaching.scripts import ends_in_stop
from helpers.teaching.watching import Play, Seen, planned, scenario, watch

FIRST, SECOND = call("a1", "double", '{"n": 1}'), call("b2", "double", '{"n": 5}')


def answer_all(answer: Any) -> None:
    third = call("a0", "divide", '{"b": 2, "a": 5}')
    calls, answers = [FIRST, SECOND, third], [2, 10, 2.5]
    for count, hint in [
        (1, ""),
        (2, "Each call needs a tool message of its own, with that call's id."),
        (3, "Each call names its own function. Keep the results in the order of the calls."),
    ]:
        message = deepcopy(asks(*calls[:count]))
        given = "the calls " + ", ".join(map(_brief, calls[:count]))
        got = attempt(answer, message, FUNCTIONS, hint=hint, given=given)
        expected = [
            result(one["id"], json.dumps({"answer": value}))
            for one, value in zip(calls[:count], answers, strict=False)
        ]
        same(all_tidied(got), expected, given=given, hint=hint)
    hint = "With no calls, tool_calls is missing or None."
    expect(answer, says("Hello!"), FUNCTIONS, gives=[], hint=hint)
    expect(answer, {**says("Hello!"), "tool_calls": None}, FUNCTIONS, gives=[], hint=hint)


def to_tool_choice(answer: Any) -> None:
    for word in ("auto", "none"):
        expect(answer, word, gives=word)
    for name in ("get_products", "get_categories"):
        named = {"type": "function", "function": {"name": name}}
        expect(answer, {"name": name}, gives=named, hint="The name goes inside a wrapper.")


def unanswered(answer: Any) -> None:
    both = asks(FIRST, SECOND)
    for messages, ids, hint in [
        ([asks(FIRST)], ["a1"], ""),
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
    def act(play: Play) -> None:
        play.ask(answer, question=f"What is {play.random.randint(1, 40)} °C?")

    scenarios = [
        scenario("one call", _converts(9)),
        scenario("three calls at once", _converts(-7.5, 0, 9)),
        scenario("words beside a call", _converts(100, words="Let me see.")),
        scenario("a call that ends in stop", lambda request: ends_in_stop(_converts(9)(request))),
        scenario("an answer with no call", "Quite cold."),
    ]
    its_rules = [
        _declares_the_tool,
        rules.lets_the_model_choose,
        rules.sends_the_question,
        rules.makes_one_round_trip,
        rules.keeps_the_calls,
        rules.sends_results,
        rules.returns_the_text,
    ]
    watch(act, its_rules, scenarios)


def _converts(*degrees: float, words: str = "") -> Callable[[dict[str, Any]], Any]:
    """Like a real model, it uses whatever name the parameter was declared with."""

    def reply(request: dict[str, Any]) -> Any:
        function = (request.get("tools") or [{}])[0].get("function", {})
        [name, *_] = function.get("parameters", {}).get("properties") or ["celsius"]
        calls = [
            planned(
                testing.call("to_fahrenheit", **{name: celsius}),
                gives={"fahrenheit": round(celsius * 1.8 + 32, 1)},
            )
            for celsius in degrees
        ]
        return [words, *calls] if words else calls

    return reply


def _declares_the_tool(seen: Seen) -> None:
    offered = seen.rounds[0].tools
    hint = (
        "Offer a tool called to_fahrenheit, in tools. A real model calls only what it is offered."
    )
    is_offered = list(offered) == ["to_fahrenheit"] and "tools" in seen.rounds[0].request
    require(is_offered, of="the tools on offer", got=list(offered), hint=hint)
    function = offered["to_fahrenheit"]
    hint = "Give the tool a description, so that a model can tell when to use it."
    require(function.get("description"), got=function, hint=hint)
    schema = function.get("parameters") or {}
    names = list(schema.get("properties") or {})
    require(len(names) == 1, of="the parameters", got=names, hint="Declare its one parameter.")
    for value, valid, hint in [
        ({names[0]: -7.5}, True, 'The degrees may have a fraction, so their type is "number".'),
        ({names[0]: "nine"}, False, 'Give the parameter the type "number".'),
        ({}, False, "List the parameter in required."),
    ]:
        schema_says(schema, value, valid=valid, hint=hint)


def _brief(one: dict[str, Any]) -> str:
    return f"{one['id']}: {one['function']['name']} {one['function']['arguments']}"


CHECKS = [answer_all, to_tool_choice, unanswered, convert]
