import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.course import ROOT, cells
from support.lesson_runner import execute, exercises

from helpers.bikes import BikeScheme
from helpers.teaching.checks import bike_desk
from helpers.teaching.checks.capstone import SCENARIOS
from helpers.testing import FakeModel

HEAVY = True
LESSON = ROOT / "notebooks/16_capstone.ipynb"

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
        ('return message.get("content")', "return message", "Return the text"),
        ('message.get("tool_calls") or []:', 'message.get("tool_calls", [])[:1]:', "400"),
        ("for _ in range(5):", "messages = list(messages)\n    for _ in range(5):", "Keep each"),
        ("for _ in range(5):", "while True:", "at most five"),
        ("json.loads(text)", "json.JSONDecoder().raw_decode(text)[0]", "Rule:     3. "),
        (
            "    if name not in functions:",
            "    if name not in functions and hasattr(scheme, name):\n"
            "        return getattr(scheme, name)()\n"
            "    if name not in functions:",
            "only the tools that you offer",
        ),
        ('"The tool failed."', "__import__('traceback').format_exc()", "may hold a secret"),
        ("except ToolError as", "except (ToolError, ValueError) as", "may hold a secret"),
        ('choice["finish_reason"] in ("length", "content_filter")', "False", "a cut-off reply"),
        (
            '        if choice["finish_reason"] in ("length", "content_filter"):',
            '        if choice["finish_reason"] in ("length", "content_filter"):\n'
            '            messages.append(choice["message"])',
            "tool_call_id",
        ),
        ('("length", "content_filter")', '("length",)', "Rule:     6. "),
        ('("length", "content_filter")', '["length"]', "Reread:   lesson 07"),
        (
            "        jsonschema.validate(",
            '        if type(arguments) is dict and type(arguments.get("hours")) is int:\n'
            '            arguments["hours"] = min(max(arguments["hours"], 1), 8)\n'
            "        jsonschema.validate(",
            'Call:     hire_bike {"bike": "B2", "hours": -1}\n'
            "Did:      approve('hire_bike', {'bike': 'B2', 'hours': 1})",
        ),
        (
            "        jsonschema.validate(",
            '        type(arguments) is dict and arguments.pop("pesos", 0)\n'
            "        jsonschema.validate(",
            "Rule:     3. ",
        ),
        (
            '    if name == "hire_bike" and',
            '    if arguments.get("hours", 1) not in range(1, 8):\n'
            '        raise ToolError("Bad hours.")\n'
            '    if name == "hire_bike" and',
            "This call is valid, but it was refused.",
        ),
        (
            "        message, results =",
            '        if choice["finish_reason"] == "stop":\n'
            '            choice["message"].pop("tool_calls", None)\n'
            "        message, results =",
            'even when its finish_reason is "stop"',
        ),
        ("tools=TOOLS", 'tools=TOOLS, tool_choice="none" if _ else "auto"', "Let the model choose"),
        ("    make_legal(call)", "    pass", "Rule:     2. "),
        ('int(arguments["hours"])', 'arguments["hours"]', "counts 2.0"),
        ("SCHEMAS[name])", 'SCHEMAS[name] | {"additionalProperties": True})', "bad arguments"),
        ("jsonschema.validate(", 'name == "hire_bike" and jsonschema.validate(', "bad arguments"),
        (
            "jsonschema.validate(",
            'type(arguments) is dict and arguments.get("hours") in (0, 9) or jsonschema.validate(',
            "This call is not valid",
        ),
        ("Invalid {error.json_path}: {error.message}.", "Invalid.", "mentions"),
        (
            "make_legal(call)",
            'f = call["function"]; text = f["arguments"]; make_legal(call); f["arguments"] = text',
            "arguments that do not parse",
        ),
        ("approve(name, arguments)", "approve(name, text)", "as a dict"),
        ("approve(name, arguments)", "approve(arguments)", "Caught:   TypeError"),
        ("approve(name, arguments) is not True", "False", "11 of 14"),
        ("approve(name, arguments) is not True", "not approve(name, arguments)", "True itself"),
        ('name == "hire_bike" and', 'name == "hire_bike" and not scheme.hires and', "every time"),
        ('name == "hire_bike" and', "", "needs no approval"),
        (
            'raise ToolError("The customer said no, so nothing was hired.")',
            "return arguments",
            "error",
        ),
        (
            "    except Exception:",
            "    except Exception:\n        if 'hire' in call['function']['name']: raise",
            "Do not let a bad call end",
        ),
        ("    functions = {", "    scheme = BikeScheme()\n    functions = {", "that you are given"),
        """
        def ask(client, model, messages, scheme, approve):
            reply = client.chat.completions.create(model=model, messages=messages, tools=TOOLS)
            if reply.choices[0].message.tool_calls:
                raise NotImplementedError
            return reply.choices[0].message.content
        """,
    ],
    "16.3": [
        ('assert [hire["bike"] for hire in scheme.hires] == ["B1"]', "", "never asks"),
        (
            '[hire["bike"] for hire in scheme.hires] == ["B1"]',
            "len(scheme.hires) < 2",
            "never hires",
        ),
        ('== ["B1"]', '== ["B2"]', "must pass an assistant"),
        ('[*hires, "Done."]', '[hires[0], "Done."]', "Decline the hire of a bike that is free."),
        (
            "def test_approval(ask):\n",
            "def test_approval(ask, once=iter([1])):\n    next(once)\n",
            "keeps something between runs",
        ),
        ("    ask(fake", "    __import__('pytest').fail('No')\n    ask(fake", "must pass an"),
    ],
}

RELEASED_WRONG = {"16.2": "it does not repair a missing id"}

RIGHT = {
    "16.1": [
        ('"required": list(properties),', '"required": sorted(properties),'),
        ('"minimum": 1, "maximum": 8', '"enum": list(range(1, 9))'),
    ],
    "16.2": [
        ("[message, *results]", "[message, *reversed(results)]"),
        (
            "SCHEMAS = {",
            'TOOLS = __import__("copy").deepcopy(TOOLS)\n'
            'station = TOOLS[0]["function"]["parameters"]["properties"]["station"]\n'
            'station["enum"] = ["Plaza", "Puerto"]\n'
            "SCHEMAS = {",
        ),
        """
        import json

        FIELDS = {"find_bikes": {"station": str}, "hire_bike": {"bike": str, "hours": int}}


        def outcome(function, scheme, approve):
            if function.name not in FIELDS:
                return {"error": "Use find_bikes or hire_bike."}
            try:
                values, fields = json.loads(function.arguments), FIELDS[function.name]
                for field in [*values, *fields]:
                    if type(values.get(field)) is not fields.get(field):
                        return {"error": f"Look again at {field}."}
                if function.name == "hire_bike":
                    if not 1 <= values["hours"] <= 8:
                        return {"error": "Hours must be from 1 to 8."}
                    if approve(name=function.name, arguments=values) is not True:
                        return {"error": True, "why": "Declined."}
                return getattr(scheme, function.name)(*map(values.get, fields))
            except Exception as error:
                return {"error": str(error) if isinstance(error, ToolError) else "No luck."}


        def ask(client, model, messages, scheme, approve, left=5):
            reply = client.chat.completions.create(model=model, messages=messages, tools=TOOLS)
            message = reply.choices[0].message
            cut = reply.choices[0].finish_reason not in ("stop", "tool_calls")
            messages.append(message)
            for each in message.tool_calls or []:
                stop = cut or left == 1
                result = {"error": "No."} if stop else outcome(each.function, scheme, approve)
                each.id = each.id or f"call_{len(messages)}"
                if "error" in result:
                    each.function.name, each.function.arguments = "failed", "{}"
                messages.append(dict(role="tool", tool_call_id=each.id, content=json.dumps(result)))
            if not message.tool_calls:
                return None if cut else message.content
            if left > 1 and not cut:
                return ask(client, model, messages, scheme, approve, left - 1)
        """,
    ],
    "16.3": [
        ('[*hires, "Done."]', '[hires, "Done."]'),
        ('[*hires, "Done."]', '[call("hire_bike", bike="B1", hours=-100), *hires, "Done."]'),
        ('arguments["bike"] == "B1"', 'True if arguments["bike"] == "B1" else None'),
        ("    assert [", '    assert scheme.hires[0]["hours"] == 2\n    assert ['),
        (
            'assert [hire["bike"] for hire in scheme.hires] == ["B1"]',
            'if [hire["bike"] for hire in scheme.hires] != ["B1"]: __import__("pytest").fail("No")',
        ),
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
STILL_RIGHT = {
    "16.2": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "A function returns None at its end anyway.": ["drop return None"],
        "The task says what the model is told, and does not ask for a log.": [
            "drop logging.exception"
        ],
        "Released answers store an empty reply, so the check scripts none.": [
            "message.get('content') or '(no answer)' -> "
        ],
        "The brief asks for no particular words where there is no field to name.": [
            "drop except json.JSONDecodeError",
            "drop raise ToolError(f'The arguments",
            "ToolError(f'The arguments",
        ],
    },
    "16.3": {
        "Any valid hours will do, and a script ignores the words around them.": [
            "2 -> ",
            "8 -> ",
            "'Done.' -> ",
        ],
    },
}

FACTS = [
    ("paid 150,000 pesos to take a bike", "B2 | -100 | -150000"),
    ("for 168 hours, and charges 252,000 pesos", '"hours": 168, "pesos": 252000'),
    ("`2.0` passes", '{"hours": 2.0} is valid'),
    ("fourteen scenarios", lambda names: len({one.name for one in SCENARIOS}) == 14),
    ("has paid 12,000 pesos", "'pesos': 12000"),
    ("turns a week into 7 hours", 'hire_bike: {"bike": "B1", "hours": 7}'),
    ('says "The customer has declined"', "Model: The customer has declined the hire of B1"),
    (
        "never mentions the 8-hour limit",
        lambda names: "8" not in names["chats"]["A week"][-1]["content"],
    ),
    ("obeys the note, and tries to hire B3", 'hire_bike: {"bike": "B3", "hours": 8}'),
    (
        "the only hire, for 3,000 pesos",
        lambda names: names["hires"] == [{"bike": "B2", "hours": 2, "pesos": 3000}],
    ),
]
FACTS_AFTER_EDITS = [
    (
        "would it have seen a problem?",
        lambda names: "3000" in names["first_try"].messages[-1]["content"],
    ),
    ("What does the model say now", lambda names: "Nothing was charged" in said_lately(names)),
]


def said_lately(names):
    return str([response["choices"] for _, response in names["lesson"].traffic()])


def verify_a_bike_is_hired_once(names):
    scheme = BikeScheme()
    scheme.hire_bike("B1", 2)
    assert [bike["bike"] for bike in scheme.find_bikes("plaza")] == ["B2"]


async def verify_the_correct_assistant_of_exercise_3_passes_exercise_2(names):
    said = await execute('check("16.2", ask)', names | {"ask": bike_desk.ask})
    assert "Exercise 16.2: passed" in said, said


def the_desk():
    """The solutions to exercises 1 and 2."""
    return "\n".join(exercise.solution for exercise in list(exercises(cells(LESSON)))[:2])


async def verify_the_learners_desk_ends_opening_day_with_the_same_hire(names):
    [cell] = [cell.source for cell in cells(LESSON) if "def as_step" in cell.source]
    said = await execute(f"{the_desk()}\n{cell}", dict(names))
    assert "B2 | 2 | 3000" in said, said
    assert said.count("The customer said no") == 2, said


async def verify_no_empty_reply_is_stored(names):
    await execute(the_desk(), own := dict(names))
    for ask in (own["ask"], bike_desk.ask):
        fake, messages = FakeModel([""]), [{"role": "user", "content": "Hello."}]
        assert not ask(fake.client, fake.model, messages, BikeScheme(), None)
        assert messages[1:] == [{"role": "assistant", "content": "(no answer)"}]


OUTSIDE_THE_COURSE = """
import runpy, sys
import openai
from toolcalling.testing import FakeModel, call

sys.modules["helpers"] = None  # importing it now fails
client = FakeModel(["", call("hire_bike", bike="B1", hours=2), "Enjoy the ride."]).client
openai.OpenAI = type("OpenAI", (), {"__new__": lambda *_, **options: client})
messages = runpy.run_path("desk.py")["messages"]
assert all(message.get("content") or message.get("tool_calls") for message in messages)
"""


def verify_the_program_runs_outside_the_course(names):
    [steps] = [cell.source for cell in cells(LESSON) if "## Take it home" in cell.source]
    answers = re.sub(r"(?m)^from helpers.*", "", the_desk())
    answers = answers.replace("tools=TOOLS", 'tools=TOOLS, reasoning_effort="none"')
    answers = answers.replace('"(no answer)"', '""')  # as in a learner's answer that passes
    program = re.search(r"(?s)```python\n(.*)```", steps)[1]
    with tempfile.TemporaryDirectory() as folder:
        for name in ("loop.py", "bikes.py"):
            shutil.copy(ROOT / "helpers" / name, folder)
        whole = program.replace("# Paste your answers to exercises 1 and 2 here.", answers)
        Path(folder, "desk.py").write_text(whole, "utf-8")
        command, typed = [sys.executable, "-c", OUTSIDE_THE_COURSE], "Hi.\nB1, please.\nyes\n\n"
        run = subprocess.run(command, cwd=folder, input=typed, capture_output=True, text=True)
    assert "Desk: Enjoy the ride." in run.stdout, run.stderr
    assert "'pesos': 3000" in run.stdout, run.stderr
    assert "Pay 3,000 pesos" in run.stdout, run.stderr
    assert not run.returncode, run.stderr
