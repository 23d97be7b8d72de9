from dataclasses import replace

import pytest
from openai.types.responses import Response

from helpers import Tool
from helpers.commands.model.front import CAP
from helpers.testing import FakeModel, call, cut_off

WRONG = {
    "10.1": [
        ('item["call_id"]', 'item["id"]'),
        ("    return results", "    return results[:1]", "every call"),
        ("for item in output:", "for item in output[-1:]:"),
        ('== "function_call"', '!= "reasoning"'),
        ('== "function_call"', 'not in ("reasoning", "message")'),
        ("json.dumps(", "str("),
    ],
    "10.2": [
        ('tool.get("description", "")', 'tool["description"]'),
        ('tool.get("description", "")', 'tool.get("description")'),
        (', **tool["inputSchema"]', ', "type": "object"'),
        ('"function": function', "**function"),
        ("function = {", "function = {\n        **tool,"),
    ],
    "10.3": [
        ('call["input"]', 'json.loads(call["input"])'),
        ('call["call_id"]', 'call["id"]'),
        ('json.loads(call["arguments"])', 'call["arguments"]'),
        ('call["type"] == "tool_use"', 'call.get("input")', "no arguments"),
    ],
    "10.4": [
        ("items += response.output", "items += calls", "every output item"),
        ("        items += response.output\n", "", "400"),
        ("for call in calls]", "for call in calls[:1]]", "400"),
        ("store=False,", "", "store=False"),
        ("not is_whole(response)", "False"),
        ("not is_whole(response)", 'response.status != "completed"', "its whole cap"),
        (" or None", "", "A refusal is no answer"),
        ("as_responses", "as_chat", "400"),
        ("range(5)", "range(9)", "at most five"),
        ("store=False,", 'store=False, tool_choice="none" if _ else "auto",', "model choose"),
        (
            "[result_of(call, {tool.name: tool}) for call in calls]",
            "outputs_for([call.to_dict() for call in calls], {tool.name: tool.function})",
            "Do not let a bad call",
        ),
    ],
}

RIGHT = {
    "10.1": [
        ('"output": text', '"output": text, "status": "completed"'),
        """
        def outputs_for(output, functions):
            def answer(call_id, name, arguments, **rest):
                text = json.dumps(functions[name](**json.loads(arguments)), indent=2)
                return dict(type="function_call_output", call_id=call_id, output=text)

            return [answer(**item) for item in output if "call_id" in item]
        """,
    ],
    "10.2": [
        ('tool.get("description", "")', 'tool.get("description") or ""'),
        """
        def mcp_to_chat(tool):
            described = tool["name"], tool.get("description", ""), tool["inputSchema"]
            return Tool(*described, print).as_chat()
        """,
    ],
    "10.3": [
        ('call["type"] == "tool_use"', '"input" in call'),
        """
        def read_call(call):
            inner = call.get("function", call)
            arguments = call["input"] if "input" in call else json.loads(inner["arguments"])
            return [call.get("call_id", call["id"]), inner["name"], arguments]
        """,
    ],
    "10.4": [
        ("max_output_tokens=CAP", "max_output_tokens=CAP, temperature=0"),
        """
        def respond(client, model, question, tool, before=(), steps=5):
            items = list(before) or [{"role": "user", "content": question}]
            offered = [tool.as_responses()]
            options = dict(tools=offered, store=False, max_output_tokens=200)
            response = client.responses.create(model=model, input=items, **options)
            if response.status == "completed" and response.usage.output_tokens < 200:
                output = [item.to_dict() for item in response.output]
                calls = [item for item in response.output if item.type == "function_call"]
                results = [result_of(call, {tool.name: tool}) for call in calls]
                if not results:
                    refused = output[-1]["content"][0]["type"] == "refusal"
                    return None if refused else response.output_text
                if steps > 1:
                    items += output + results
                    return respond(client, model, question, tool, items, steps - 1)
        """,
    ],
}
STILL_RIGHT = {
    "10.2": {
        "The task says that the solution goes further than it asks.": [
            "drop the key 'properties'",
            "'[^A-Za-z0-9_-]' -> ",
            "'_' -> ",
            "64 -> ",
        ],
    },
    "10.4": {
        "A function returns None at its end anyway.": ["drop return None"],
    },
}

FACTS = [
    (
        "differ only in their first letters",
        lambda names: (
            names["output"][0].id.removeprefix("fc")
            == names["output"][0].call_id.removeprefix("call")
        ),
    ),
    ("reports the sample's 23.0°C correctly", "overcast with a temperature of 23.0°C"),
    ("each city gets its own figures", "Cairo is clear sky with a temperature of 19.0°C"),
    ("19°C, feeling like 18°C, and clear", "温度为19°C，体感温度为18°C，天气状况为晴朗"),
    ("sends `null` for `unit`", '{"location": "Cairo", "unit": null}'),
]


def play(names, script, orders, approve=None):
    """Run the lesson's loop on a script, and give the items that it sent last."""

    def order(bottles: int):
        orders.append(bottles)

    model, lesson = FakeModel(script), names["lesson"]
    names["lesson"] = replace(lesson, client=model.client)
    try:
        names["ask"]("Hi", {"order": Tool.from_function(order, needs_approval=True)}, approve)
    finally:
        names["lesson"] = lesson
    return model.requests[-1]["input"]


def verify_the_loop_runs_only_what_is_approved_and_whole(names):
    orders, two = [], call("order", bottles=2)
    for approve in (None, lambda *_: "no"):
        assert "Declined" in play(names, [two, "No."], orders, approve)[-1]["output"]
    with pytest.raises(RuntimeError, match="incomplete"):
        play(names, [cut_off(two)], orders, lambda *_: True)
    assert orders == []
    play(names, [two, "Yes."], orders, lambda *_: True)
    assert orders == [2]


def verify_the_loop_never_sends_back_broken_arguments(names):
    _, asked, result = play(names, [call("order", '{"bottles":'), "Sorry."], [])
    assert asked["arguments"] == "{}" and "JSON" in result["output"]


def verify_a_reply_that_used_the_local_servers_cap_is_not_whole(names):
    def is_whole(tokens):
        usage = {"output_tokens": tokens}
        return names["is_whole"](Response.construct(status="completed", usage=usage))

    assert names["CAP"] == CAP
    assert is_whole(names["CAP"] - 1) and not is_whole(names["CAP"])
