from lesson_runner import exercises
from support import ROOT, cells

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


def totals(names):
    rows = list(map(names["count"], names["MODELS"]))
    return [sum(row[outcome] for row in rows) for outcome in names["OUTCOMES"]]


def with_outcome(names, wanted):
    pairs = [pair for replies in names["replies"].values() for pair in replies]
    return [(case, reply) for case, reply in pairs if names["outcome"](case, reply) == wanted]


def only_spelled_numbers_are_refused(names):
    return all(
        names["unsaid"](reply, case["message"]) == ["quantity"]
        and {"six", "one"} & names["words"](case["message"])
        for case, reply in with_outcome(names, "right, refused")
    )


def draws(names, text):
    return sum(row["times"] for row in names["rows"] if text in row["reply"])


FACTS = [
    ("it invents the number 12345", 'lookup {"number": 12345}'),
    (
        "puts the result in a `user` turn",
        lambda n: 'user\n<tool_response>\n{"status"' in n["prompt"],
    ),
    (
        "This explains the 12345",
        lambda n: n["raw"].startswith("<tool_call>") and "12345" in n["raw"],
    ),
    ("gives 12345 all six times", '0 | 6 | lookup {"number": 12345}'),
    ("three replies use the wrong marker", lambda names: draws(names, "<tools>") == 3),
    ("None of the twelve asks", lambda names: draws(names, "lookup") == 12),
    (
        "from 11 right to 20, and the extra tools take it back to 14. Granite shows no clear",
        lambda names: scores(names, "right, of 25") == [11, 20, 14, 12, 13, 16],
    ),
    ("no row gets more than 1", lambda names: max(scores(names, "missing argument, of 5")) == 1),
    ("it scores only 14, and gets none of the five", "missing argument, of 5\n14 | 0"),
    ("The invented number never reaches", "Where is my order? -> Could you tell me the number?"),
    ("the real one does", '4417? -> run lookup {"number": 4417}'),
    ("refuses 30 of the 48", lambda names: totals(names)[:2] == [30, 18]),
    ("9 of the 73 right ones", lambda names: totals(names)[2:] == [9, 64]),
    ("looking up order 12", 'What is 12 times 6? | lookup {"number": 12}'),
    ('wrote "six" or "one"', only_spelled_numbers_are_refused),
]
FACTS_AFTER_EDITS = [
    ("How many right calls are refused now", lambda names: totals(names)[2] == 0),
    ("does a wrong one slip through", lambda names: totals(names)[1] == 19),
]


def verify_each_model_gave_its_own_replies(names):
    models = [{reply.model for _, reply in replies} for replies in names["replies"].values()]
    assert models == [{"SmolLM3-3B-Q4_K_M"}, {"granite-3.3-2b-instruct-Q4_K_M"}]


def verify_the_wording_that_is_scored_is_the_solutions(names):
    page = cells(ROOT / "notebooks/12_what_the_model_sees.ipynb")
    [solution] = [one.solution for one in exercises(page) if one.number == "12.3"]
    exec(solution, own := dict(names))
    assert own["BETTER"] == names["reworded"]


def verify_the_rule_on_values_that_no_case_has(names):
    def unsaid(text, *calls):
        fake = FakeModel([list(calls)])
        question = [{"role": "user", "content": text}]
        reply = fake.client.chat.completions.create(model=fake.model, messages=question)
        return names["unsaid"](reply, text)

    assert unsaid("Refund #88, for ÑANDÚ gin", call("refund", ticket=88, item="Gin Ñandú")) == []
    assert unsaid("Order 4417", call("lookup", number=441)) == ["number"]
    assert unsaid("Some gin", call("search", query="gin"), call("order", item="dry gin")) == [
        "item"
    ]
    assert unsaid("Hello", call("order", product="", quantity=None)) == ["product", "quantity"]
