from lesson_runner import execute

WRONG = {
    "03.1": [
        ('message.get("tool_calls") or []', 'message.get("tool_calls", [])', "missing or None"),
        ('functions[call["function"]["name"]]', 'functions["double"]'),
        ("json.dumps(result)", "result", "json.dumps"),
        ("return results", "print(results)", "It returned nothing"),
        ("return results", "return results[-1:]"),
    ],
    "03.2": [
        ('{"name": function_call["name"]}', 'function_call["name"]'),
        ('function_call["name"]', '"get_products"'),
        ("return function_call", 'return "auto"'),
    ],
    "03.3": [
        ("for message in messages for call", "for message in messages[-2:] for call"),
        ("for message in messages for call", "for message in messages[:1] for call"),
        ('.get("tool_calls") or []', '.get("tool_calls", [])'),
        ("not in answered]", "not in answered][:1]"),
        ("in calls if", 'in sorted(calls, key=lambda call: call["id"]) if', "Keep the order"),
    ],
    "03.4": [
        ("in message.tool_calls:", "in message.tool_calls[:1]:", "have none: call_2"),
        ("        messages.append(message)\n", "", "no such call is waiting"),
        (
            ".message\n    if message.tool_calls:",
            "\n    message, reason = message.message, message.finish_reason\n"
            '    if reason == "tool_calls":',
            'finish_reason is "stop"',
        ),
        ("messages.append(message)", "messages = [message]", "remembers nothing"),
        ('"number"', '"integer"', "may have a fraction"),
        ('[{"type": "function", "function": TO_FAHRENHEIT}]', "[TO_FAHRENHEIT]", "Refused"),
        ('[{"type": "function", "function": TO_FAHRENHEIT}]', "[WEATHER]", "Offer a tool"),
        ("json.loads(call.", "json.loads(message.tool_calls[0].", "each call's own tool"),
        ("if message.tool_calls:", "if True:", "an answer with no call"),
        ("return message.content", "return message"),
    ],
}
RIGHT = {
    "03.1": [
        ('"role": "tool", ', '"role": "tool", "name": call["function"]["name"], '),
        """
        def answer_all(message, functions):
            def one(id, function, **_):
                got = functions[function["name"]](**json.loads(function["arguments"]))
                return dict(role="tool", tool_call_id=id, content=json.dumps(got, indent=1))

            return [one(**call) for call in message.get("tool_calls") or ()]
        """,
    ],
    "03.2": [
        """
        def to_tool_choice(setting):
            named = dict(type="function", function=setting)
            return setting if setting in ("auto", "none") else named
        """,
        """
        def to_tool_choice(setting):
            match setting:
                case {"name": name}:
                    return {"function": {"name": name}, "type": "function"}
            return setting
        """,
    ],
    "03.3": [
        """
        def unanswered(messages):
            waiting = []
            for message in messages:
                waiting += [call["id"] for call in message.get("tool_calls") or []]
                if message["role"] == "tool":
                    waiting.remove(message["tool_call_id"])
            return waiting
        """,
        """
        def unanswered(messages):
            asking = [one for one in messages if one.get("tool_calls")]
            ids = [call["id"] for one in asking for call in one["tool_calls"]]
            return [id for id in ids if all(one.get("tool_call_id") != id for one in messages)]
        """,
    ],
    "03.4": [
        ("in message.tool_calls:", "in reversed(message.tool_calls):"),
        ("celsius", "c"),
        """
        from pydantic import BaseModel

        class Degrees(BaseModel):
            celsius: float

        def convert(client, model, question):
            tool = openai.pydantic_function_tool(Degrees, name="to_fahrenheit", description="°F")
            history = [dict(role="system", content="Be exact.")]
            history.append(dict(role="user", content=question))
            while True:
                reply = client.chat.completions.create(model=model, messages=history, tools=[tool])
                said = reply.choices[0].message.to_dict()
                if not (results := answer_all(said, {"to_fahrenheit": to_fahrenheit})):
                    return said["content"]
                history += [said, *results]
        """,
    ],
}
STILL_RIGHT = {
    "03.3": {
        "A history never starts with a result.": ["messages -> only [1:]"],
    },
    "03.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "These degrees need only one decimal.": ["1 -> 2"],
    },
}
FACTS = [
    ("turns 9 °C into 16.2 °F", "9.0°C (16.2°F)"),
    ("the right figure is 48.2 °F", lambda names: names["to_fahrenheit"](9)["fahrenheit"] == 48.2),
    ("上海 becomes `Shanghai`", 'get_current_weather: {"location": "Shanghai"'),
    ("the model answers in English", "The current weather in Shanghai is"),
    (
        "one reply holds all three calls",
        'call 3: get_current_weather: {"location": "Cairo", "unit": "celsius"}\nResult of call 1',
    ),
    ("credits them to Open-Meteo", "All data is sourced from Open-Meteo.com"),
    ('the model says "you sell"', "The categories of drinks you sell are"),
    (
        "only `auto` and `required` work with no problem",
        'one or more | ["get_categories"] | tool_calls',
    ),
    ("its attempt arrives as text", "none | none | [] | stop | <tool_call>"),
    ("after an apology", """["get_categories"] | tool_calls | I'm sorry"""),
    ("is ignored, with no error", 'allowed_tools | get_categories | ["get_current_weather"]'),
]


async def verify_an_answer_that_changes_its_input_spoils_no_later_check(names):
    spoiler = """
def spoils(message, functions):
    message["tool_calls"][0]["function"]["arguments"] = {"n": 1}

check("03.1", spoils)
"""
    before = await execute('check("03.1", answer_all)', names)
    await execute(spoiler, dict(names))
    assert await execute('check("03.1", answer_all)', names) == before
