from typing import Any

from helpers.teaching.checks.samples import FUNCTIONS, call, tidied
from helpers.teaching.expectations import attempt, expect, same

ITEM = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "double",
    "arguments": '{"n": 4}',
}


def outputs_for(answer: Any) -> None:
    expected = [{"type": "function_call_output", "call_id": "c1", "output": '{"answer": 8}'}]
    for output, hint in [
        ([ITEM], "The result names the call_id, not the id."),
        ([{"type": "reasoning", "id": "rs_1"}, ITEM], "Pick out the calls by their type."),
        ([ITEM, {"type": "message", "content": []}], "Pick out the calls by their type."),
    ]:
        got = [tidied(item, "output") for item in attempt(answer, output, FUNCTIONS, hint=hint)]
        same(got, expected, given=repr(output), hint=hint)


def mcp_to_chat(answer: Any) -> None:
    schema = {"type": "object"}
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
        expect(answer, form, gives=("c1", "double", {"n": 4}), hint=hint)


CHECKS = [outputs_for, mcp_to_chat, read_call]
