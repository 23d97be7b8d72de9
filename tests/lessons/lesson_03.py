from support.lesson_runner import execute
from support.standalone import run_program

from helpers.testing import FakeModel, call

WRONG = {
    "03.1": [
        ('message.get("tool_calls") or []', 'message.get("tool_calls", [])', "missing or None"),
        ('functions[call["function"]["name"]]', 'functions["double"]'),
        ("json.dumps(result)", "result", "json.dumps"),
        ("return results", "print(results)", "It returned nothing"),
        ("return results", "return results[-1:]"),
    ],
    "03.2": [
        ('{"name": setting["name"]}', 'setting["name"]'),
        ('setting["name"]', '"get_products"'),
        ("return setting", 'return "auto"'),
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
    ("says that it is not raining", "it is not raining in London right now"),
    ("reports the light rain", "The current weather in London is light rain"),
    ("turns 9 °C into 16.2 °F", "9.0°C (16.2°F)"),
    ("the right figure is 48.2 °F", lambda names: names["to_fahrenheit"](9)["fahrenheit"] == 48.2),
    ("the answer now says 48.2 °F", "a temperature of 9.0 °C (48.2 °F)"),
    ("one reply holds all three calls", lambda names: len(names["history"][1].tool_calls) == 3),
    ("we get a call for Lima", 'call 1: get_current_weather: {"location": "Lima"'),
    ("the whole request fails with 400", "One result lost: 400 An assistant message with"),
    ("and then with all three", "All results: accepted"),
]
FACTS_AFTER_EDITS = [
    ("The user names no city", lambda names: "New York" in str(names["response"].choices)),
]


def verify_the_complete_program_runs_outside_the_course(names):
    spring = call("days_between", start="2027-03-03", end="2027-07-09")
    week = call("days_between", start="2027-01-01", end="2027-01-08")
    fake = FakeModel([[spring, week], "128 days.", "Hello."])
    assert run_program("03", fake) == "128 days."
    results = [message["content"] for message in fake.requests[1]["messages"][2:]]
    assert results == ['{"days": 128}', '{"days": 7}']
    assert run_program("03", fake) == "Hello."
    assert len(fake.requests) == 3


async def verify_an_answer_that_changes_its_input_spoils_no_later_check(names):
    spoiler = """
def spoils(message, functions):
    message["tool_calls"][0]["function"]["arguments"] = {"n": 1}

check("03.1", spoils)
"""
    before = await execute('check("03.1", answer_all)', names)
    await execute(spoiler, dict(names))
    assert await execute('check("03.1", answer_all)', names) == before
