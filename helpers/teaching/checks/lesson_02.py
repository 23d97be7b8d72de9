import json
from typing import Any

from helpers.liquor import get_categories, get_products
from helpers.teaching import rules
from helpers.teaching.checks.samples import FUNCTIONS, says, tidied
from helpers.teaching.expectations import attempt, expect, require, same, schema_says
from helpers.teaching.scripts import ends_in_stop
from helpers.teaching.watching import Play, Seen, planned, scenario, watch
from helpers.testing import call


def stock_parameters(answer: Any) -> None:
    hint = 'Give only the schema: the part that would go under "parameters".'
    require("parameters" not in answer, given="the keys", got=list(answer), hint=hint)
    for value, valid, hint in [
        ({"product": "gin", "quantity": 2}, True, ""),
        ({"product": "gin"}, True, "quantity is optional, so leave it out of required."),
        ({"quantity": 2}, False, "List product in required."),
        ({"product": 7}, False, 'Give product the type "string".'),
        ({"product": "gin", "quantity": 1.5}, False, 'A whole number is an "integer".'),
        ({"product": "gin", "quantity": "2"}, False, 'A whole number is an "integer".'),
        ("gin", False, 'The arguments as a whole have the type "object".'),
    ]:
        schema_says(answer, value, valid=valid, hint=hint)


def run_call(answer: Any) -> None:
    message: dict[str, Any] = {"function_call": {"name": "double", "arguments": '{"n": 4}'}}
    expect(answer, message, FUNCTIONS, gives={"answer": 8})
    message = {"function_call": {"name": "double", "arguments": '{"n": 4, "note": null}'}}
    hint = "This is JSON, not Python. Use json.loads, and never eval a model's text."
    expect(answer, message, FUNCTIONS, gives={"answer": 8}, hint=hint)
    message = {"content": "Hm.", "function_call": {"name": "divide", "arguments": '{"b":2,"a":6}'}}
    hint = "Look the function up by its name, and pass its arguments by theirs. Text may come too."
    expect(answer, message, FUNCTIONS, gives={"answer": 3}, hint=hint)
    for message in (says("Hello!"), {**says("Hello!"), "function_call": None}):
        given, hint = repr(message), "With no call, function_call is missing or None."
        got = attempt(answer, message, FUNCTIONS, given=given, hint=hint)
        same(got, None, given=given, hint="If the model made no call, return None.")


def result_message(answer: Any) -> None:
    hint = "It needs the role function, the name, and content made with json.dumps."
    for name, result in [("get_categories", ["Beer"]), ("get_products", {"next_offset": None})]:
        got = tidied(attempt(answer, name, result))
        expected = {"role": "function", "name": name, "content": json.dumps(result)}
        same(got, expected, given=f"{name!r}, {result!r}", hint=hint)


def ask_store(answer: Any) -> None:
    def act(play: Play) -> None:
        play.ask(answer, question=play.random.choice(["Any rum?", "What do you sell?", "Hola."]))

    rum = planned(call("get_products", search="rum"), gives=get_products("rum"))
    gin = planned(call("get_products", limit=1, search="gin"), gives=get_products("gin", limit=1))
    scenarios = [
        scenario("a call", rum),
        scenario(
            "a call with no arguments", planned(call("get_categories"), gives=get_categories())
        ),
        scenario("words beside a call", ["Let me look.", gin]),
        scenario("a call that ends in stop", ends_in_stop(rum)),
        scenario("an answer with no call", "Good morning!"),
    ]
    its_rules = [
        _offers_the_functions,
        rules.lets_the_model_choose,
        rules.sends_the_question,
        rules.makes_one_round_trip,
        _keeps_the_order,
        rules.keeps_the_calls,
        rules.sends_results,
        rules.returns_the_text,
    ]
    watch(act, its_rules, scenarios)


def _offers_the_functions(seen: Seen) -> None:
    offered = sorted(function["name"] for function in seen.rounds[0].request.get("functions", []))
    hint = "Offer STORE_FUNCTIONS as functions in the first request."
    same(offered, ["get_categories", "get_products"], of="the functions on offer", hint=hint)


def _keeps_the_order(seen: Seen) -> None:
    for round in seen.rounds[1:]:
        roles = [message["role"] for message in round.messages]
        hint = "The server remembers nothing. Send the question, then the call, then the result."
        of = "the last roles in the second request"
        same(roles[-3:], ["user", "assistant", "function"], of=of, hint=hint)


CHECKS = [stock_parameters, run_call, result_message, ask_store]
