import json

from helpers.testing import FakeModel, call

HEAVY = True

WRONG = {
    "12.1": [
        ("(.*?)", "(.*)", "every pair"),
        (", re.DOTALL", "", "span lines"),
        ("continue", "break", "keep the rest"),
        ("(.*?)</tool_call>", "(.*?)(?:</tool_call>|$)", "no closing marker"),
    ],
    "12.2": [
        ("seed=seed", "seed=1", "a seed of its own"),
        ("temperature=1, ", "", "temperature=1"),
        ("tuple(sorted(", "tuple(list(", "sorted"),
        (" or []", "", "not iterable"),
        ("tools=tools, ", "", "the tools that were given"),
    ],
    "12.3": [
        "BETTER = GOOD",
        ('"description"] = "How', '"type"] = "How', "the types"),
        ("that the customer gave.", "Ask for it if they say: Where is my order?", "quotes one"),
        ("The name of a drink.", "Drink", "a few words"),
        ('asked for."', 'asked for."\nBETTER.pop()', "only its descriptions"),
    ],
}

RIGHT = {
    "12.1": [
        (r'(.*?)</tool_call>", text, re.DOTALL', r'([\s\S]*?)</tool_call>", text'),
        """
        def read_calls(text):
            found = []
            for piece in text.split("</tool_call>")[:-1]:
                try:
                    found += [json.loads(piece.rpartition("<tool_call>")[2])]
                except json.JSONDecodeError:
                    pass
            return found
        """,
    ],
    "12.2": [
        ("return counts", "return dict(counts)"),
        ("messages = [", 'messages = [{"role": "system", "content": SYSTEM}, '),
    ],
    "12.3": [
        ("The name of a drink.", "What the customer wants to find."),
        ('asked for."', 'asked for."\nBETTER.reverse()'),
    ],
}
STILL_RIGHT = {
    "12.1": {
        "It is the last line of the loop.": ["drop continue"],
    },
    "12.2": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
    },
    "12.3": {
        "BETTER is the same, though GOOD changes with it.": ["deepcopy(GOOD) -> GOOD"],
    },
}


def scores(names, column):
    return [names["score"](run)[column] for run in names["runs"].values()]


def fixed_and_broken(names):
    vague, good = ([names["is_right"](*pair) for pair in run] for run in names["runs"].values())
    pairs = list(zip(vague, good, strict=True))
    return pairs.count((False, True)), pairs.count((True, False))


def draws(names, text):
    """Of the six at temperature 1."""
    return sum(text in names["written"](response) for response in names["draws"])


def still_run(names):
    return [row["customer"] for row in names["wrong"] if not row["refused"]]


def refused_of(names, text):
    [call] = names["send"](names["chat"](text)).choices[0].message.tool_calls
    return json.loads(call.function.arguments)["quantity"], names["unsaid"](call, text)


FACTS = [
    ("it invents the number 12345", 'lookup: {"number": 12345}'),
    (
        "Each tool is one line of JSON inside the system message",
        lambda n: n["prompt"].split("<|im_end|>")[0].count('"description"') == 3,
    ),
    (
        "This explains the 12345",
        lambda n: n["raw"].startswith("<tool_call>") and "12345" in n["raw"],
    ),
    ("gives 12345 all six times", 'Temperature 0\n  6 of 6: lookup {"number": 12345}'),
    ("three replies use the wrong marker", lambda names: draws(names, "no call: <tools>") == 3),
    ("None of the twelve asks", lambda names: draws(names, "lookup") == 6),
    ("from 11 right to 20", lambda names: scores(names, "right, of 25") == [11, 20]),
    ("fix nine and break none", lambda names: fixed_and_broken(names) == (9, 0)),
    ("fails four of the five", lambda names: scores(names, "missing argument, of 5")[1] == 1),
    (
        "writes `null` in place of 12345, though with the wrong marker",
        'order? | no call: <tools> {"name": "lookup", "arguments": {"number": null}}',
    ),
    (
        "a quantity of 1 for the second customer, and whiskey for the third",
        '"quantity": 1}\nOrder three bottles for me. | order {"product": "whiskey"',
    ),
    ("the invented number never reaches", 'lookup: {"error": "Not run.'),
    ("the model asks the customer", "Model: Please provide me with the number of your order"),
    ("refuses 6 of the 8 wrong", "Refused 6 of the 8 wrong"),
    ("none of the 26 right ones", "Refused 0 of the 26 right"),
    (
        "every one with an invented value",
        lambda n: still_run(n) == ["Will it rain in Santiago tomorrow?", "What is 12 times 6?"],
    ),
    ("looking up order 12", 'What is 12 times 6? | lookup {"number": 12}'),
]
FACTS_AFTER_EDITS = [
    ("mix in 17 tools", lambda n: len(n["other_tools"]()) == 17),
    ("Does the score stay at 20?", lambda n: n["score"](n["crowded"])["right, of 25"] == 14),
    ("two new customers", lambda n: refused_of(n, "Order two bottles of Murta Gin.") == (2, [])),
    (
        "Which right call does the rule refuse",
        lambda n: refused_of(n, "I'll take a dozen cans of Faro Lager.") == (12, ["quantity"]),
    ),
]


def verify_the_rule_on_values_that_no_case_has(names):
    def unsaid(text, made):
        fake = FakeModel([made])
        reply = fake.client.chat.completions.create(model=fake.model, messages=names["chat"](text))
        return names["unsaid"](reply.choices[0].message.tool_calls[0], text)

    assert unsaid("TWO of ÑANDÚ gin", call("order", product="Gin Ñandú", quantity=2)) == []
    assert unsaid("Order 4417", call("lookup", number=441)) == ["number"]
    assert unsaid("Some gin", call("order", product="dry gin")) == ["product"]
    assert unsaid("¿Tienen ginebra?", call("search", query="gin")) == []
    assert unsaid("Hello", call("order", product="", quantity=None)) == ["product", "quantity"]
