from copy import deepcopy
from typing import Any

from helpers import testing
from helpers.teaching.checks.samples import FUNCTIONS, call, tidied
from helpers.teaching.checks.shop import (
    QUESTION,
    Shop,
    plays_two_rounds,
    stops_after_five,
    unlogged,
)
from helpers.teaching.expectations import attempt, expect, same
from helpers.teaching.scenes import scene

ITEM = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "double",
    "arguments": '{"n": 4}',
}


def outputs_for(answer: Any) -> None:
    other = {
        **ITEM,
        "id": "fc_2",
        "call_id": "c2",
        "name": "divide",
        "arguments": '{"a": 6, "b": 2}',
    }
    eight = {"type": "function_call_output", "call_id": "c1", "output": '{"answer": 8}'}
    three = {**eight, "call_id": "c2", "output": '{"answer": 3.0}'}
    reasoning, message = {"type": "reasoning", "id": "rs_1"}, {"type": "message", "content": []}
    cases: list[tuple[list[Any], list[Any], str]] = [
        ([ITEM], [eight], "The result names the call_id, not the id."),
        ([reasoning, ITEM], [eight], "Pick out the calls by their type."),
        ([ITEM, message], [eight], "Pick out the calls by their type."),
        ([ITEM, message, other], [eight, three], "Answer every call, not only the first."),
        ([{"type": "web_search_call", "id": "ws_1"}], [], "Only a function_call needs a result."),
    ]
    for output, expected, hint in cases:
        got = attempt(answer, deepcopy(output), FUNCTIONS, hint=hint)
        got = [tidied(item, "output") for item in got] if isinstance(got, list) else got
        same(got, expected, given=repr(output), hint=hint)


def mcp_to_chat(answer: Any) -> None:
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    for extra, description, hint in [
        ({"description": "Add."}, "Add.", "inputSchema becomes parameters, inside a wrapper."),
        ({}, "", "The description may be missing."),
        ({"title": "Adder"}, "", "Pass on only the three fields that a model's API knows."),
    ]:
        function = {"name": "add", "description": description, "parameters": schema}
        tool = {"name": "add", "inputSchema": schema, **extra}
        expect(answer, tool, gives={"type": "function", "function": function}, hint=hint)


def read_call(answer: Any) -> None:
    for form, hint in [
        (call("c1", "double", '{"n": 4}'), "In Tools, the name and arguments are under function."),
        (ITEM, "In Responses, the result names the call_id."),
        ({"type": "tool_use", "id": "c1", "name": "double", "input": {"n": 4}}, "input is parsed."),
    ]:
        got = attempt(answer, deepcopy(form), hint=hint)
        got = tuple(got) if isinstance(got, list) else got
        same(got, ("c1", "double", {"n": 4}), given=repr(form), hint=hint)
    empty = {"type": "tool_use", "id": "c2", "name": "now", "input": {}}
    got = attempt(answer, empty, hint=(hint := "A call may have no arguments. Go by its type."))
    same(tuple(got), ("c2", "now", {}), given=repr(empty), hint=hint)


@unlogged()
def respond(answer: Any) -> None:
    shop = Shop()

    def ask(model: testing.FakeModel) -> Any:
        shop.ran.clear()
        hint = "Use client.responses.create, and pick out the calls by their type."
        return attempt(answer, model.client, model.model, QUESTION, shop.tools["stock"], hint=hint)

    requests = plays_two_rounds(ask, shop)
    for request in requests:
        hint = "Use client.responses.create, with store=False."
        same(
            ("input" in request, request.get("store")),
            (True, False),
            given="each request",
            hint=hint,
        )
    kinds = [item.get("type") for item in requests[1]["input"] if item.get("role") == "assistant"]
    hint = "Send back every output item, not only the calls."
    same(kinds, ["message"], given="a reply with a message beside its calls", hint=hint)
    stops_after_five(ask)

    cut = testing.cut_off(testing.call("stock", product="gin"))
    with scene("a whole-looking call in a reply that is incomplete", cut) as model:
        text = ask(model)
        same(shop.ran, [], hint="Look at the status before you run anything.")
        same(text, None, hint="Return None for a reply that is incomplete.")
    with scene("an answer that is incomplete", testing.cut_off("There are ni")) as model:
        same(ask(model), None, hint="Return None for a reply that is incomplete.")


CHECKS = [outputs_for, mcp_to_chat, read_call, respond]
