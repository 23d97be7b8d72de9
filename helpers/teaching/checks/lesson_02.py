import json
from typing import Any

from helpers.teaching.checks.samples import FUNCTIONS, says, tidied
from helpers.teaching.expectations import attempt, expect, require, same, schema_says


def stock_parameters(answer: Any) -> None:
    hint = 'Give only the schema: the part that would go under "parameters".'
    require("parameters" not in answer, given="the keys", got=list(answer), hint=hint)
    for value, valid, hint in [
        ({"product": "gin", "quantity": 2}, True, "Both of these are allowed."),
        ({"product": "gin"}, True, "quantity is optional, so leave it out of required."),
        ({"quantity": 2}, False, "List product in required."),
        ({"product": 7}, False, 'Give product the type "string".'),
        ({"product": "gin", "quantity": 1.5}, False, 'A whole number is an "integer".'),
        ("gin", False, 'The arguments as a whole have the type "object".'),
    ]:
        schema_says(answer, value, valid=valid, hint=hint)


def run_call(answer: Any) -> None:
    message = {"function_call": {"name": "double", "arguments": '{"n": 4}'}}
    hint = "arguments is a string of JSON. Parse it before you unpack it."
    expect(answer, message, FUNCTIONS, gives={"answer": 8}, hint=hint)
    message = {"function_call": {"name": "double", "arguments": '{"n": 4, "note": null}'}}
    hint = "This is JSON, not Python. Use json.loads, and never eval a model's text."
    expect(answer, message, FUNCTIONS, gives={"answer": 8}, hint=hint)
    hint = "With no call, function_call is missing or None."
    expect(answer, says("Hello!"), FUNCTIONS, gives=None, hint=hint)
    expect(answer, {**says("Hello!"), "function_call": None}, FUNCTIONS, gives=None, hint=hint)


def result_message(answer: Any) -> None:
    hint = "It needs the role function, the name, and content made with json.dumps."
    for name, result in [("get_categories", ["Beer"]), ("get_products", {"next_offset": None})]:
        got = tidied(attempt(answer, name, result, hint=hint))
        expected = {"role": "function", "name": name, "content": json.dumps(result)}
        same(got, expected, given=f"{name!r}, {result!r}", hint=hint)


CHECKS = [stock_parameters, run_call, result_message]
