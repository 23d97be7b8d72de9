from openai.types.responses import Response, ResponseFunctionToolCall

from helpers import Tool
from helpers.commands.learner.model.front import CAP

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
            "result_of(call, {tool.name: tool})",
            "outputs_for([call.to_dict()], {tool.name: tool.function})[0]",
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


def types_in(response):
    return [item.type for item in response.output]


FACTS = [
    ("there is one item: the call", lambda n: types_in(n["first"]) == ["function_call"]),
    ("It has two ids", lambda n: n["first"].output[0].id != n["first"].output[0].call_id),
    ("answers with the tool's temperature", lambda n: "23" in n["second"].output_text),
    ("It is over when a reply has no call", lambda n: types_in(n["second"]) == ["message"]),
    ("these are the thoughts", lambda n: n["thoughtful"].output_text.startswith("<think>")),
    (
        "The call follows them, in a second item",
        lambda n: types_in(n["thoughtful"]) == ["message", "function_call"],
    ),
    (
        "The thoughts took most of those tokens",
        lambda n: n["thoughtful"].usage.output_tokens > 2 * n["first"].usage.output_tokens,
    ),
    (
        "we get half a thought",
        lambda n: types_in(n["short"]) == ["message"] and "</think>" not in n["short"].output_text,
    ),
    ('it is marked `"completed"`', "Status: completed. Tokens: 30 of 30."),
    ("so the server wants them back", "400 The item 'fc_1_rs_1_1' was sent without the reasoning"),
    ("the half thought no longer reaches the user", "With a cap of 30: None"),
    ("the model calls the tool and answers", "With a cap of 600: The current weather in Lima"),
    ("turns that into an error for the model", '{"error": "Invalid arguments for get_weather.'),
    (
        "The first two hold our model's real calls",
        lambda n: (
            n["in_each_form"](n["weather"], {}, "", n["replies"]).text.count("sent by SmolLM3") == 2
        ),
    ),
]
FACTS_AFTER_EDITS = [("to think and then call", lambda n: n["is_whole"](n["short"], 600))]


def verify_every_request_sends_the_cap_that_its_reply_is_judged_by(names):
    for cap in (30, CAP):
        names["finish_turn"]([names["question"]], cap)
        assert names["lesson"].traffic()[-1][0]["max_output_tokens"] == cap


def verify_a_reply_that_used_its_whole_cap_is_not_whole(names):
    def is_whole(tokens):
        usage = {"output_tokens": tokens}
        return names["is_whole"](Response.construct(status="completed", usage=usage))

    assert names["CAP"] == CAP  # a local server would stop sooner than a larger one, unnoticed
    assert is_whole(CAP - 1)
    assert not is_whole(CAP)


def verify_result_of_runs_nothing_broken_or_unapproved(names):
    orders = []

    def order(bottles: int):
        orders.append(bottles)

    def result(arguments, **options):
        call = ResponseFunctionToolCall.construct(call_id="c", name="order", arguments=arguments)
        tools = {"order": Tool.from_function(order, **options)}
        said = names["result_of"](call, tools)["output"]
        return said, call.arguments

    said, sent_back = result('{"bottles":')
    assert "JSON" in said
    assert sent_back == "{}"
    assert "error" in result('{"bottles": 2}', needs_approval=True)[0]
    assert orders == []
    assert result('{"bottles": 2}') == ("null", '{"bottles": 2}')
    assert orders == [2]
