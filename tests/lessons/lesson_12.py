from helpers.testing import FakeModel, call, cut_off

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
        ('field["description"] =', 'field["type"], field["description"] = "string",', "the types"),
        ("that the customer gave.", "Ask for it if they say: Where is my order?", "quotes one"),
        ("for each in BETTER:", "BETTER.pop()\nfor each in BETTER:", "only its descriptions"),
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
        ("PARAMETERS[name]", 'f"The {name} that the customer gave."'),
        ("for each in BETTER:", "BETTER.reverse()\nfor each in BETTER:"),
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


def missing_argument_scores(names):
    return {
        run: names["by_kind"](marks)["missing argument"] for run, marks in names["right"].items()
    }


def garbled_draws(names):
    texts = ["Where is my order 4417?", "Where is my order?"]
    draws = [names["draws"](text, 1) for text in texts]
    return sum(n for counts in draws for reply, n in counts.items() if "<tools>" in reply)


def with_good_tools(names, measure):
    return [measure((model, "good")) for model in names["MODELS"]]


FACTS = [
    ("the baseline is 10 of 25", "10 of 25 count as right"),
    ("the empty `<think>` block", "<think>\n\n</think>"),
    (
        "The call is right. Notice that the model wrote no id",
        '<tool_call>\n{"name": "search", "arguments": {"query": "pisco"}}\n</tool_call>',
    ),
    (
        "from 11 right to 20, and the extra tools take it back to 14. Granite scores 12, 13 and 16",
        lambda names: list(map(sum, names["right"].values()))[:6] == [11, 20, 14, 12, 13, 16],
    ),
    ("all of these intervals overlap", "vague 11 of 25 (27% to 63%), good 20 of 25 (61% to 91%)"),
    ("fixed 9 cases and broke none", "SmolLM3-3B | vague to good | 9 | 0"),
    ("broke 6 and fixed none", "SmolLM3-3B | good to twenty | 0 | 6"),
    ("fixed 4 and broke 3", "instruct | vague to good | 4 | 3"),
    ("3 more cases were right", "instruct | good to twenty | 3 | 0"),
    (
        "both models get every *choice* right",
        lambda n: with_good_tools(n, lambda run: n["by_kind"](n["right"][run])["choice"]) == [5, 5],
    ),
    ("no row gets more than 1", lambda names: max(missing_argument_scores(names).values()) == 1),
    ("Only two of the ten", lambda n: sum(with_good_tools(n, missing_argument_scores(n).get)) == 2),
    ("both models invent the number", 'lookup {"number": 12345} | lookup {"number": 12345}'),
    (
        "one orders whiskey and the other wine",
        '"whiskey", "quantity": 3} | order {"product": "wine"',
    ),
    ("gets only one right", lambda n: sum(map(n["is_right"], n["chosen"], n["mine"])) == 1),
    ("Granite orders a taxi", 'for that. | order {"product": "taxi"'),
    ("a tool called `exit`", '| {"name": "exit"'),
    ("the model asks which gin to order", "specify the gin you'd like to order?"),
    ("the same reply all six times", 'Where is my order 4417? | 0 | 6 | lookup {"number": 4417}'),
    ("half of the replies are garbled", lambda names: garbled_draws(names) == 6),
    ("invents 12345 every time", 'Where is my order? | 0 | 6 | lookup {"number": 12345}'),
]


def verify_each_model_gave_its_own_replies(names):
    assert len(set(names["NAMES"].values())) == 2
    for (model, _), responses in names["replies"].items():
        assert {r.model for r in responses} == {names["NAMES"][model] + "-Q4_K_M"}


def verify_the_score(names):
    def scored(labels, step):
        fake = FakeModel([step])
        question = [{"role": "user", "content": "Hi"}]
        response = fake.client.chat.completions.create(model=fake.model, messages=question)
        return names["is_right"]({"calls": labels}, response)

    gin, rum = ({"name": "search", "arguments": {"query": drink}} for drink in ("gin", "rum"))
    assert scored([gin, rum], [call("search", query="Rum"), call("search", query="dry gin")])
    assert not scored([gin, rum], [call("search", query="gin and rum"), call("search", query="x")])
    for wrong in (call("lookup", query="gin"), call("search", "{"), call("search", query=1), "Yes"):
        assert not scored([gin], wrong)
    assert scored([], "Which one?")
    for wrong in (cut_off("Which"), '{"name": "search"}', call("search", query="gin")):
        assert not scored([], wrong)
