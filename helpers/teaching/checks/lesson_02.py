import json
from typing import Any

from helpers.liquor import get_categories, get_products
from helpers.teaching.checks.samples import FUNCTIONS, says, texts_sent, tidied
from helpers.teaching.expectations import attempt, expect, require, same, schema_says
from helpers.teaching.scenes import results_sent, scene
from helpers.testing import call


def stock_parameters(answer: Any) -> None:
    hint = 'Give only the schema: the part that would go under "parameters".'
    require("parameters" not in answer, given="the keys", got=list(answer), hint=hint)
    for value, valid, hint in [
        ({"product": "gin", "quantity": 2}, True, "Both of these are allowed."),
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
    hint = "arguments is a string of JSON. Parse it before you unpack it."
    expect(answer, message, FUNCTIONS, gives={"answer": 8}, hint=hint)
    message = {"function_call": {"name": "double", "arguments": '{"n": 4, "note": null}'}}
    hint = "This is JSON, not Python. Use json.loads, and never eval a model's text."
    expect(answer, message, FUNCTIONS, gives={"answer": 8}, hint=hint)
    message = {"content": "Hm.", "function_call": {"name": "divide", "arguments": '{"b":2,"a":6}'}}
    hint = "Look the function up by its name, and pass its arguments by theirs. Text may come too."
    expect(answer, message, FUNCTIONS, gives={"answer": 3}, hint=hint)
    hint = "With no call, function_call is missing or None."
    expect(answer, says("Hello!"), FUNCTIONS, gives=None, hint=hint)
    expect(answer, {**says("Hello!"), "function_call": None}, FUNCTIONS, gives=None, hint=hint)


def result_message(answer: Any) -> None:
    hint = "It needs the role function, the name, and content made with json.dumps."
    for name, result in [("get_categories", ["Beer"]), ("get_products", {"next_offset": None})]:
        got = tidied(attempt(answer, name, result, hint=hint))
        expected = {"role": "function", "name": name, "content": json.dumps(result)}
        same(got, expected, given=f"{name!r}, {result!r}", hint=hint)


def ask_store(answer: Any) -> None:
    def ask(model: Any, hint: str) -> Any:
        return attempt(answer, model.client, model.model, "Any rum?", hint=hint)

    for step, result in [
        (call("get_products", search="rum"), get_products("rum")),
        (call("get_categories"), get_categories()),
    ]:
        with scene(f"a model that calls {step.name}, and then answers", step, "Yes.") as model:
            text = ask(model, "Run the function that the model names, with its arguments.")
            hint = "Send the function's result back as JSON, with the role function and its name."
            same(results_sent(model), {step.name: result}, hint=hint)
            first, second = model.requests
            offered = sorted(function["name"] for function in first.get("functions", []))
            hint = "Offer STORE_FUNCTIONS as functions in the first request."
            same(offered, ["get_categories", "get_products"], hint=hint)
            roles = [message["role"] for message in second["messages"]]
            hint = (
                "The server remembers nothing. Send the question, then the call, then the result."
            )
            same(roles[-3:], ["user", "assistant", "function"], hint=hint)
            asked = second["messages"][-2]
            require(asked.get("function_call"), got=asked, hint=hint)
            hint = "Send the question that you are given as the user message."
            require("Any rum?" in texts_sent(second, "user"), got=second["messages"], hint=hint)
            same(text, "Yes.", hint="Return the content of the second reply.")
    with scene("a model that answers with no call", "Good morning!") as model:
        hint = "With no call there is nothing to run. Return the content of the first reply."
        same(ask(model, hint), "Good morning!", hint=hint)


CHECKS = [stock_parameters, run_call, result_message, ask_store]
