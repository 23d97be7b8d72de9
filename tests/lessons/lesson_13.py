import json
from types import FunctionType

from support.course import ROOT, cells
from support.lesson_runner import execute, exercises

from helpers.testing import FakeModel, call, cut_off

WRONG = {
    "13.1": [
        ("(usage.prompt_tokens - reused)", "usage.prompt_tokens", "Pay once"),
        ("cached(usage)", "usage.prompt_tokens_details.cached_tokens", "no prompt_tokens_details"),
        ("return None", "return 0", "not the same as free"),
        ("1_000_000", "1000", "Expected: 0.003"),
    ],
    "13.2": [
        ('sorted(tools, key=lambda tool: tool["function"]["name"])', "tools", "Sort them"),
        ('f"It is {time}. {question}"', "question", "still needs the time"),
        ("[*history, user(", "[history[0], user(time), *history[1:], user(", "exactly as it was"),
        ("    return {", "    history.append(user(time))\n    return {", "Do not change"),
    ],
    "13.3": [
        ("messages[starts[-1] :]", "messages[-2:]", "In place of the earlier"),
        ('choice.finish_reason != "stop"', "False", "Half a summary"),
        ("len(starts) < 2", "False", "only one turn"),
        ("[*earlier, request]", "earlier", "Ask for a summary"),
        ("[*earlier, request]", "[user(json.dumps(earlier))]", "Ask for a summary"),
        ("[*earlier, request]", "[request]", "Send the earlier turns"),
        ("[messages[0], user(", "[user(", "system message"),
    ],
}

RIGHT = {
    "13.1": [
        ("/ 1_000_000", "* 1e-6"),
        (
            "cached(usage)",
            '(usage.to_dict().get("prompt_tokens_details") or {}).get("cached_tokens", 0)',
        ),
    ],
    "13.2": [
        (
            'user(f"It is {time}. {question}")',
            'user(question), {"role": "system", "content": time}',
        ),
        ('lambda tool: tool["function"]["name"]', "json.dumps, reverse=True"),
    ],
    "13.3": [
        ("[*earlier, request]", '[user(f"Summarise this: {json.dumps(earlier[1:])}")]'),
        ('f"Summary of earlier turns: {summary}"', "summary"),
        ('!= "stop" or not summary', '== "length"'),
    ],
}
STILL_RIGHT = {
    "13.3": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "Released answers trust an empty summary, so the check scripts none.": [
            "(choice.message.content or '').strip() -> ",
            "choice.finish_reason != 'stop' or not summary -> choice",
            "choice.message.content or '' -> ",
            "'' -> 'x'",
        ],
        "The first message is the system's.": ["enumerate(messages) -> only [1:]"],
    },
}


def total(names, minimum):
    return round(sum(sum(costs.values()) for costs in names["estimate"](minimum)), 2)


def know_friday(names):
    return [row["history"] for row in names["rows"] if "Friday" in row["answer"]]


def words_typed(names):
    return sum(len(one["content"].split()) for one in names["history"] if one["role"] == "user")


FACTS = [
    ("22 words in all", lambda names: words_typed(names) == 22),
    ("6,146 tokens in, and only 353 out", "6146 tokens in, 353 out"),
    ("Each question took two requests", lambda names: len(names["usages"]) == 8),
    ("from 355 tokens to 1,120", lambda names: names["inputs"][::7] == [355, 1120]),
    ("1,041 of the 1,120", '"cached_tokens": 1041'),
    ("only 79 cost the full price", lambda n: n["inputs"][-1] - n["cached"](n["usages"][-1]) == 79),
    ("Of the 75.58 dollars, 61.46 pay for input", "61.46 USD in + 14.12 USD out = 75.58 USD"),
    ("only 39 tokens cached", "time_first: 39 of 1191"),
    ("With the time last, 1,175", "time_last: 1175 of 1191"),
    ("from 75.58 dollars", lambda names: total(names, float("inf")) == 75.58),
    ("dollars to 33.15", lambda names: total(names, 0) == 33.15),
    ("rises to 78.38", lambda names: total(names, 1024) == 78.38),
    ("Only the last request is long enough", lambda names: max(names["inputs"][:-1]) < 1024),
    ("indenting adds 91", "indented | 536\nten products | 445"),
    ("take 125 instead of 445", "ten products | 445\nten names and prices | 125"),
    (
        "less than half of the 1,189",
        lambda n: [r["tokens in"] for r in n["rows"]] == [1189, 519, 551],
    ),
    ("both lose Friday", lambda names: know_friday(names) == ["everything"]),
    ("Friday survives", lambda names: "Friday" in names["careful"]["answer"]),
    ("556 tokens instead of 1,189", "careful summary | 556"),
    ("has no prices in it", "on Friday, with the most recent search being for vodka.\n"),
]
FACTS_AFTER_EDITS = [
    ("Can the cache still raise the bill", lambda names: total(names, 1024) == 75.58),
]


def verify_no_hit_is_assumed_under_the_minimum(names):
    inputs = names["inputs"]
    for minimum in (0, 505, 506, 1015, 1024):
        bill = names["estimate"](minimum, customers=1_000_000)
        hits = [round(costs.get("cached", 0) / names["PRICES"]["cached"]) for costs in bill]
        assert hits == [0, *(before if before >= minimum else 0 for before in inputs[:-1])]


NO_SUMMARY = [call("get_categories"), "", " \n", cut_off("Rosa asked")]


def verify_a_reply_that_is_no_summary_keeps_the_history(names):
    for step in [*NO_SUMMARY, ["Let me look.", call("get_categories")]]:
        fake = FakeModel([step])

        def send(messages, fake=fake):
            return fake.client.chat.completions.create(model=fake.model, messages=messages)

        summarised = FunctionType(names["summarised"].__code__, names | {"send": send})
        assert summarised("Summarise.") == names["history"]


async def verify_the_solution_keeps_the_history_too(names):
    *_, last = exercises(cells(ROOT / "notebooks/13_context_and_cost.ipynb"))
    await execute(last.solution, own := dict(names))
    for step in NO_SUMMARY:
        fake = FakeModel([step])
        assert own["compact"](fake.client, fake.model, names["history"]) == names["history"]


def verify_the_loop_keeps_lesson_07s_rules(names):
    fake = FakeModel([cut_off(call("get_categories")), call("no.such tool", "{"), "Sorry."])

    def send(messages):
        return fake.client.chat.completions.create(model=fake.model, messages=messages)

    history = []
    FunctionType(names["ask"].__code__, names | {"send": send})(history, "Gin?", max_steps=4)
    results = [json.loads(one["content"]) for one in history if one["role"] == "tool"]
    assert [list(result) for result in results] == [["error"], ["error"]]
    assert history[-1]["content"] == "Sorry."
