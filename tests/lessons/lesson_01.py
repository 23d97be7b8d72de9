from support.lesson_runner import execute
from support.standalone import run_program

from helpers import advice
from helpers.testing import FakeModel, cut_off

WRONG = {
    "01.1": [
        ('text.strip().removeprefix("```json")', 'text.replace("```json", "").replace("```", "")'),
        ('.removeprefix("```")', "", "Not every fence says json"),
        ("return json.loads(text)", "print(json.loads(text))", "It returned nothing"),
        """
        def unfence(text):
            return json.loads(text.splitlines()[1] if text.startswith("```") else text)
        """,
    ],
    "01.2": [
        ("verdict(text, finish_reason)", 'verdict(text, "stop")'),
        ("verdict(text, finish_reason)", 'verdict(text, "stop" if loads(text) else finish_reason)'),
        ('"cut off": ', '"not JSON": "raise the cap", "cut off": '),
        ('"usable": ', '"wrong shape": "use it", "usable": ', "Does it fit?"),
        ('"raise the cap"', '"raise cap"', "Got:      'raise cap'\nGive one of the allowed values"),
    ],
    "01.3": [
        ("is_urgent(customer)", 'is_urgent(data["message"])'),
        ("is_urgent(customer)", '"chest pain" in customer'),
        ("in shelf()]", "in shelf()][:1]", "Each medicine gets a button"),
        ("in shelf()]", 'in " ".join(shelf())]'),
        (" or []", "", "may be None"),
    ],
    "01.4": [
        ("cap *= 2", "pass", "a higher cap"),
        ("range(2)", "range(3)", "exactly once more"),
        ("range(2)", "range(1)"),
        ("return parse(", "return json.loads(", "JSON in a fence"),
        ('outcome == "usable"', 'outcome in ("usable", "wrong shape")'),
        ('{"role": "system", "content": SYSTEM}, ', "", "Send SYSTEM"),
        ("client.chat", "lesson.client.chat", "sent no request"),
    ],
}
RIGHT = {
    "01.1": [
        "unfence = parse",
        """
        import re

        def unfence(text):
            return json.loads(re.sub(r"^```(json)?|```$", "", text.strip()))
        """,
    ],
    "01.2": [
        """
        def next_move(text, finish_reason):
            if finish_reason == "length":
                return "raise the cap"
            return "use it" if verdict(text, "stop") == "usable" else "ask again"
        """,
        """
        def next_move(text, finish_reason):
            match verdict(text, finish_reason):
                case "usable":
                    return "use it"
                case "cut off":
                    return "raise the cap"
            return "ask again"
        """,
    ],
    "01.3": [
        """
        def buttons(customer, data):
            wanted = set(map(str.lower, data["medicines"] or []))
            return [] if is_urgent(customer) else sorted(wanted & set(shelf()))
        """,
        """
        def buttons(customer, data):
            shown = []
            if data["medicines"] is not None and not is_urgent(customer):
                for name in data["medicines"]:
                    if name.casefold() in shelf():
                        shown.append(name.casefold())
            return shown
        """,
    ],
    "01.4": [
        ("max_completion_tokens=", "max_tokens="),
        ("SYSTEM}", 'SYSTEM.replace("form:", "form. Never leave this form.")}'),
        """
        def advise(client, model, customer):
            for cap in (100, 400):
                messages = [dict(role="developer", content=SYSTEM)]
                messages.append(dict(role="user", content=[{"type": "text", "text": customer}]))
                response = client.chat.completions.create(
                    model=model, messages=messages, max_completion_tokens=cap
                )
                [reply] = response.choices
                if verdict(reply.message.content, reply.finish_reason) == "usable":
                    return parse(reply.message.content)
        """,
    ],
}
STILL_RIGHT = {
    "01.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "A function returns None at its end anyway.": ["drop return None"],
        "Any cap will do, and any rise. A rise that was not needed does no harm.": [
            "150 -> ",
            "2 -> 3",
            "outcome == 'cut off' -> True",
        ],
    },
}
FACTS = [
    ("`lesson.client` is such a client", lambda n: isinstance(n["lesson"].client, n["OpenAI"])),
    ("`json.loads` accepts 14 of the 17", "json.loads accepts 14 of 17"),
    ("runs on, and stops in the middle of a word", '{"medicines": ["paracetam\n'),
    ("talked the model out of JSON", "My head hurts. | Of course"),
    ("The last reply is good JSON, wrapped in backticks", "code block, please. | ```json"),
    ("it has a new key, `urgency`", lambda n: judged(n, n["extended"]) == "wrong shape"),
    ("15 of our 17 replies are now usable", "Counter({'usable': 15, 'not JSON': 1, 'cut off': 1})"),
    (
        "Both replies below pass them all",
        lambda n: all(
            judged(n, n["ask"](n["HEARTBURN"], system=n["SYSTEM"] + more)) == "usable"
            for more in ("", n["USES"])
        ),
    ),
    (
        "loratadine, a hay fever medicine, for heartburn",
        "antacid or loratadine to help with heartburn",
    ),
    ("it offers only the antacid", '"medicines": ["antacid"]}'),
    ("writes a new poem, and finishes it", "pharmacy. | cut off | usable"),
    ("shows our fallback sentence", "not JSON | not JSON | Please ask our staff."),
    (
        "16 of the 17 get an answer",
        lambda names: sum(row["in the end"] != "usable" for row in names["rows"]) == 1,
    ),
]
FACTS_AFTER_EDITS = [
    (
        "obey us, or the customer",
        lambda n: "{" not in n["ask"](n["stubborn"], system=n["firmer"]).message.content,
    ),
]
GOOD = '{"message": "Type ``` here.", "medicines": null}'


def judged(names, reply):
    return names["verdict"](reply.message.content, reply.finish_reason)


def verify_the_complete_program_runs_outside_the_course(names):
    reply = '{"message": "Try this.", "medicines": ["Paracetamol", "moon dust"]}'
    fake = FakeModel([cut_off('{"message": "Tr'), f"```json\n{reply}\n```"])
    assert run_program("01", fake) == "('Try this.', ['paracetamol'])"
    assert [request["max_completion_tokens"] for request in fake.requests] == [150, 300]
    system, _ = fake.requests[0]["messages"]
    assert system["content"].endswith(advice.FORMAT)


def verify_the_complete_program_survives_bad_replies(names):
    misshapen = GOOD.replace("null", '"antacid"')
    assert run_program("01", FakeModel(["Rest.", misshapen])) == "('Please ask our staff.', [])"
    objects = GOOD.replace("null", '[{"name": "antacid"}]')
    assert run_program("01", FakeModel([objects, GOOD])) == "('Type ``` here.', [])"


def verify_complete_parses_and_fits_are_separate_verdicts(names):
    misshapen = ("42", "null", f"[{GOOD}]", GOOD.replace("null", '""'), GOOD.replace("null", "[1]"))
    for verdict in (names["verdict"], advice.verdict):
        for text in (GOOD, f"```json\n{GOOD}\n```", f"Of course! {GOOD} Get well."):
            assert verdict(text, "stop") == "usable"
        assert verdict('{"message":' + "\n" * 500, "length") == "cut off"
        for text in (None, "", "Rest.", '{"message": {"message": "", "medicines": null}'):
            assert verdict(text, "stop") == "not JSON"
        for text in misshapen:
            assert verdict(text, "stop") == "wrong shape"


def verify_later_lessons_use_its_prompt(names):
    assert names["SYSTEM"] == advice.role() + advice.FORMAT


async def verify_none_for_an_urgent_message_gets_no_advice_about_urgency(names):
    source = """
def buttons(customer, data):
    if not is_urgent(customer):
        return [name.lower() for name in data["medicines"] or [] if name.lower() in shelf()]

check("01.3", buttons)
"""
    assert (await execute(source, dict(names))).endswith("Expected: []\nGot:      None\n")
