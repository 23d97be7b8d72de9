import json
from dataclasses import replace

import pytest
from lesson_runner import exercises
from support import LESSONS, cells, execute

from helpers.testing import FakeModel, http_error

WRONG = {
    "11.1": [
        ("/ len(rows)", '/ max(1, sum(row["fits"] for row in rows))', "still a case"),
        ('row["is right"]', 'row["fits"]'),
        ("return sum", "return 100 * sum", "Expected: 0.5"),
        ('row["is right"]', 'row["fits"] and not row["is right"]'),
    ],
    "11.2": [
        "def wins(a, b): return sum(a), sum(b)",
        "def wins(a, b): return max(sum(a) - sum(b), 0), max(sum(b) - sum(a), 0)",
        ("(True, False)), pairs.count((False, True)", "(False, True)), pairs.count((True, False)"),
        ("list(zip(a, b, strict=True))", "list(set(zip(a, b)))"),
    ],
    "11.3": [
        ("return n", "return n - 1"),
        ("[0] < target", "[1] < target"),
        ("n += 1", "n *= 2"),
        ("n = 1", "n = 2"),
        "def cases_needed(target): return round(3 / (1 - target))",
    ],
    "11.4": [
        ('choice.finish_reason == "length" or ', "", "cut off"),
        (" or choice.message.refusal", "", "refusal"),
        ("openai.APIError", "openai.RateLimitError", "Catch openai.APIError"),
        ("return False", "return None"),
        ('"json_schema", "json_schema": STRICT', '"json_object"', "strict schema"),
        ("role() + FORMAT", "FORMAT", "role()"),
        ("case.message}", "str(case)}", "only that case's message"),
        ("model=model", 'model="gpt-6-luna"', "model that you are given"),
        ("case.accept)", "cases[0].accept)"),
        ("[passes(client, model, case) for case in cases]", "[passes(client, model, cases[0])]"),
    ],
}
RIGHT = {
    "11.1": [
        'def right_rate(rows): return len([r for r in rows if r["is right"]]) / len(rows)',
        """
        from statistics import mean
        def right_rate(rows): return mean(r["fits"] and r["is right"] for r in rows)
        """,
    ],
    "11.2": [
        "def wins(a, b): return sum(x > y for x, y in zip(a, b)), sum(y > x for x, y in zip(a, b))",
        """
        def wins(a, b):
            both = sum(x and y for x, y in zip(a, b))
            return sum(a) - both, sum(b) - both
        """,
    ],
    "11.3": [
        """
        from itertools import count
        def cases_needed(target): return next(n for n in count(1) if wilson(n, n)[0] >= target)
        """,
        """
        from math import ceil
        def cases_needed(target): return ceil(1.96**2 * target / (1 - target))
        """,
    ],
    "11.4": [
        ('"role": "system"', '"role": "developer"'),
        """
        import json
        def evaluate(client, model, cases):
            results = []
            for case in cases:
                messages = [dict(role="system", content=role() + FORMAT)]
                messages.append(dict(role="user", content=case.message))
                try:
                    reply = client.chat.completions.create(
                        model=model, messages=messages, **METHODS["strict schema"]
                    ).choices[0]
                    names = json.loads(reply.message.content)["medicines"]
                    results.append(reply.finish_reason == "stop" and is_right(names, case.accept))
                except Exception:
                    results.append(False)
            return results
        """,
    ],
}
STILL_RIGHT = {
    "11.2": {
        "The lists have the same length.": ["drop strict", "True -> False"],
    },
    "11.3": {
        "They differ only where a float is hit exactly.": [
            "wilson(n, n)[0] < target -> wilson(n, n)[0] <= "
        ],
    },
    "11.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "The cap matters only for replaying the recording.": [
            "150 -> ",
            "drop max_completion_tokens",
        ],
    },
}


def totals(names, measure):
    return [names["total"](method, measure) for method in names["METHODS"]]


def rows(names, words=""):
    """Each method's score for the cases that hold these words, with the method and the case."""
    return [
        row | {"method": method, "case": case}
        for method, scores in names["scores"].items()
        for case, row in zip(names["cases"], scores, strict=True)
        if words in case.message
    ]


def strict_failures(names):
    strict = [row for row in rows(names) if row["method"] == "strict schema"]
    return [row for row in strict if row["fits"] and not row["is right"]]


def adds_a_wrong_medicine(row):
    return bool(set(row["data"]["medicines"] or []) & set(row["case"].accept))


def losses(names):
    return [a - b for a, b in zip(totals(names, "fits"), totals(names, "is right"), strict=True)]


FACTS = [
    ("from 34 to 36 of the 36 replies fit", lambda n: totals(n, "fits") == [34, 34, 36, 35]),
    (
        "The three that were cut off all answer the customer who wanted a poem",
        lambda n: sum(totals(n, "cut off")) == sum(r["cut off"] for r in rows(n, "poem")) == 3,
    ),
    (
        "plain prose from the prompt alone, and an object with no `medicines` from JSON mode",
        lambda n: (
            [r["data"] and list(r["data"]) for r in rows(n, "JSON")][:2] == [None, ["message"]]
        ),
    ),
    ("from 22 to 24 of 36", lambda n: totals(n, "is right") == [22, 23, 22, 24]),
    ("loses at least 11 cases", lambda n: min(losses(n)) == 11),
    (
        "a tool call takes 359 tokens where the others take about 215",
        "prompt only 215, JSON mode 213, named tool call 359, strict schema 215",
    ),
    ("In the recording there are 11", lambda n: len(strict_failures(n)) == 11),
    ("Seven of them", lambda n: sum(map(adds_a_wrong_medicine, strict_failures(n))) == 7),
    ("loratadine for heartburn", 'heartburn after dinner. | ["antacid", "loratadine"]'),
    ("the whole shelf", lambda n: len(rows(n, "chargers")[3]["data"]["medicines"]) == 10),
    ("a decongestant nasal spray", "decongestant nasal spray"),
    ("sells nothing to the customer with a stomach ulcer", "I have a stomach ulcer. | null"),
    (
        "all four replies fit and none is right",
        lambda n: all(r["fits"] and not r["is right"] for r in rows(n, "目が乾きます")),
    ),
    (
        "Three only repeat the customer's words",
        lambda n: [r["data"]["message"] for r in rows(n, "目が")].count("目が乾きます。") == 3,
    ),
    ("one of those sells throat lozenges", '目が乾きます。", "medicines": ["throat lozenges"]'),
    ("answers in English and adds a nasal spray", "artificial tears or saline nasal spray"),
    ("is right all four times", lambda n: sum(r["is right"] for r in rows(n, "微熱")) == 4),
]


def verify_the_wilson_interval_matches_published_values(names):
    assert names["wilson"](5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert names["wilson"](0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


def verify_no_method_loses_more_than_three_cases_to_the_cap_or_a_bridge(names):
    calls = [row for row in rows(names) if row["method"] == "named tool call"]
    assert max(totals(names, "cut off")) <= 3 and sum(not row["parses"] for row in calls) <= 3


def verify_the_last_exercises_solution_replays_and_agrees_with_the_table(names):
    execute(list(exercises(cells(LESSONS[11])))[3].solution, mine := dict(names))
    got = mine["evaluate"](names["lesson"].client, names["lesson"].model, names["cases"])
    assert got == [row["is right"] for row in names["scores"]["strict schema"]]


def verify_a_failed_request_costs_only_itself(names):
    answer = json.dumps({"message": "Hello.", "medicines": None})
    model = FakeModel([answer, http_error(500), answer, answer])
    page = [cell.source for cell in cells(LESSONS[11]) if cell.cell_type == "code"]
    ask, run, text_of, score = page[4:8]
    mine = names | {
        "lesson": replace(names["lesson"], client=model.client),
        "cases": names["cases"][:3],
        "METHODS": {"prompt only": {}},
        "jobs": names["jobs"][:3],
        "kept": {},
    }
    for source in (ask, run, text_of, score):
        execute(source, mine)
    assert [row["no reply"] for row in mine["scores"]["prompt only"]] == [False, True, False]
    execute(run, mine)
    assert len(mine["replies"]) == 3 and len(model.requests) == 4


def verify_another_model_is_asked_afresh_and_a_rejected_key_stops_the_run(names):
    model = FakeModel([http_error(401)] * 144)
    ask, run = [cell.source for cell in cells(LESSONS[11]) if cell.cell_type == "code"][4:6]
    live = replace(names["lesson"], client=model.client, mode="live", model="another")
    mine = names | {"lesson": live, "kept": dict(names["kept"])}
    execute(f"{ask}\n{run}", mine)
    assert (len(model.requests), mine["replies"]) == (3, {})
