from helpers.bikes import BikeScheme
from helpers.teaching.checks.capstone_scenarios import SCENARIOS

HEAVY = True

WRONG = {
    "16.1": [
        (', "maximum": 8', "", "maximum"),
        ('"additionalProperties": False,', "", "additionalProperties"),
        ('"integer"', '"number"', "whole"),
        ('"required": list(properties),', "", "required"),
        ('{"type": "function", "function": function}', "function", "wrapper"),
        ("TOOLS = [", 'TOOLS = [tool("unlock_all", "Open the docks."),', "no others"),
    ],
    "16.2": [
        ("return choice.message.content", "return choice.message", "a plain answer (reread"),
        ("in choice.message.tool_calls:", "in choice.message.tool_calls[:1]:", "parallel calls"),
        (
            "    for _ in range(5):",
            "    messages = list(messages)\n    for _ in range(5):",
            "second",
        ),
        ("for _ in range(5):", "while True:", "a loop (reread lesson 06)"),
        ('json.loads(text or "{}")', "json.JSONDecoder().raw_decode(text)[0]", "broken JSON"),
        (
            "    if name not in functions:",
            "    if name not in functions and hasattr(scheme, name):\n"
            "        return getattr(scheme, name)()\n"
            "    if name not in functions:",
            "every dock was opened",
        ),
        ('"The tool failed."', "__import__('traceback').format_exc()", "may hold a secret"),
        ('choice.finish_reason in ("length", "content_filter")', "False", "a cut-off reply"),
        (
            '        if choice.finish_reason in ("length", "content_filter"):',
            '        if choice.finish_reason in ("length", "content_filter"):\n'
            "            messages.append(choice.message)",
            "tool_call_id",
        ),
        ('("length", "content_filter")', '("length",)', "ends in content_filter"),
        ('int(arguments["hours"])', 'arguments["hours"]', "counts 2.0"),
        ("SCHEMAS[name])", 'SCHEMAS[name] | {"additionalProperties": True})', "bad arguments"),
        ("jsonschema.validate(arguments, SCHEMAS[name])", "", "bad arguments"),
        ("Invalid {error.json_path}: {error.message}.", "Invalid.", "which field"),
        ("approve(name, arguments)", "approve(name, text)", "an approved hire"),
        ("approve(name, arguments) is not True", "approve(name, arguments) is None", "declined"),
        ('name == "hire_bike" and', 'name == "hire_bike" and not scheme.hires and', "injected"),
        ('name == "hire_bike" and', "", "needs no approval"),
    ],
    "16.3": [
        ('assert [hire["bike"] for hire in scheme.hires] == ["B1"]', "", "never asks"),
        (
            '[hire["bike"] for hire in scheme.hires] == ["B1"]',
            "len(scheme.hires) < 2",
            "never hires",
        ),
        ('== ["B1"]', '== ["B2"]', "must pass an assistant"),
    ],
}

RIGHT = {
    "16.1": [
        ('"required": list(properties),', '"required": sorted(properties),'),
        ('"minimum": 1, "maximum": 8', '"enum": list(range(1, 9))'),
    ],
    "16.2": [
        ("messages.append(choice.message.to_dict())", "messages += [choice.message]"),
        """
        import json


        def outcome(function, scheme, approve):
            if function.name not in ("find_bikes", "hire_bike"):
                return "Use find_bikes or hire_bike."
            try:
                values = json.loads(function.arguments)
                if function.name == "hire_bike":
                    if type(values.get("hours")) is not int or not 1 <= values["hours"] <= 8:
                        return "Hours must be from 1 to 8."
                    if extra := set(values) - {"bike", "hours"}:
                        return f"Leave out {extra}."
                    if not approve(function.name, values):
                        return "Declined."
                return json.dumps(getattr(scheme, function.name)(**values))
            except Exception as error:
                return str(error) if isinstance(error, ToolError) else "That did not work."


        def ask(client, model, messages, scheme, approve, left=5):
            reply = client.chat.completions.create(model=model, messages=messages, tools=TOOLS)
            message = reply.choices[0].message
            cut = reply.choices[0].finish_reason not in ("stop", "tool_calls")
            messages.append(message)
            for each in message.tool_calls or []:
                content = "No." if cut or left == 1 else outcome(each.function, scheme, approve)
                messages.append({"role": "tool", "tool_call_id": each.id, "content": content})
            if not message.tool_calls:
                return None if cut else message.content
            if left > 1 and not cut:
                return ask(client, model, messages, scheme, approve, left - 1)
        """,
    ],
    "16.3": [
        ('[*hires, "Done."]', '[hires, "Done."]'),
        ('[*hires, "Done."]', '[*reversed(hires), "Done."]'),
        """
        def test_approval(ask):
            for answer in (True, False):
                fake = FakeModel([call("hire_bike", bike="B1", hours=2), "Done."])
                scheme = BikeScheme()
                messages = [{"role": "user", "content": "B1, please."}]
                ask(fake.client, fake.model, messages, scheme, lambda *_: answer)
                assert bool(scheme.hires) == answer
        """,
    ],
}

FACTS = [
    ("both calls and the price are right", "2 horas. El costo es de 3000 pesos"),
    ("leaves the riders' notes in English", "- B2: The bell is broken."),
    ("paid to take a bike", "'pesos': -150000"),
    ("twelve scenarios", lambda names: len(SCENARIOS) == 12),
    ("With no `approve`, the hire was declined", "Declined"),
]


def verify_a_bike_is_hired_once(names):
    scheme = BikeScheme()
    scheme.hire_bike("B1", 2)
    assert [bike["bike"] for bike in scheme.find_bikes("plaza")] == ["B2"]
