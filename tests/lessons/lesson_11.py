import json
from dataclasses import replace

import pytest
from support.course import LESSONS, ROOT, cells
from support.lesson_runner import execute, exercises

from helpers.replay.recordings import Recording
from helpers.testing import FakeModel, http_error
from toolcalling.live.bridges import named_to_required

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
    return [names["total"](rows, measure) for rows in names["scores"].values()]


def failures(names, method="strict schema"):
    rows = zip(names["cases"], names["scores"][method], strict=True)
    return [(case, row) for case, row in rows if not row["is right"]]


def adds_a_wrong_medicine(case, row):
    return row["fits"] and bool(set(row["sold"]) & set(case.accept))


def chances(names):
    *others, strict = names["scores"].values()
    counts = [names["compare"](strict, rows) for rows in others]
    return [names["luck"](one["wins"], one["losses"]) for one in counts]


def fixed(names):
    rows = zip(names["cases"], names["before"], names["after"], strict=True)
    return [(case, old) for case, old, new in rows if new["is right"] > old["is right"]]


def right_on_one(names):
    index = names["cases"].index(names["one"])
    return [method for method, rows in names["scores"].items() if rows[index]["is right"]]


FACTS = [
    ("only the tool call gets this one right", lambda n: right_on_one(n) == ["named tool call"]),
    ("Only the tool call fits 36 times", lambda n: totals(n, "fits") == [34, 34, 36, 35]),
    ("about two in three are right", lambda n: totals(n, "is right") == [24, 24, 25, 25]),
    ("the chance is 100% for all three", lambda n: min(chances(n)) == 1),
    ("the course wrote the call's first token", "via bridge: forced call"),
    (
        "six of the 11 failures",
        lambda n: sorted(adds_a_wrong_medicine(*one) for one in failures(n)) == [0] * 5 + [1] * 6,
    ),
    ("loratadine for heartburn", 'heartburn after dinner. | ["antacid", "loratadine"]'),
    ("the score rises from 25 to 29", lambda n: n["total"](n["after"], "is right") == 29),
    (
        "fixes four of those six",
        lambda n: sum(adds_a_wrong_medicine(*one) for one in fixed(n)) == 4,
    ),
    ("it breaks two", lambda n: n["compare"](n["after"], n["before"])["losses"] == 2),
    ("paracetamol for a cat", 'my cat for pain? | [] | ["hydrocortisone cream", "paracetamol"]'),
    ("eight cases this unevenly 29% of the time", "| 6 | 2 | 29%"),
    (
        "takes 359 tokens where the other three take about 213",
        "prompt only 214, JSON mode 213, named tool call 359, strict schema 213",
    ),
]
FACTS_AFTER_EDITS = [
    (
        "Which other mistake is common there?",
        lambda n: sum(row["sold"] == [] for _, row in failures(n, "named tool call")) == 4,
    ),
    (
        "Do all the replies still fit?",
        lambda n: sum(row["fits"] for row in map(n["score"], n["control"], n["cases"])) == 9,
    ),
]


def verify_the_sign_test_matches_published_values(names):
    assert names["luck"](8, 2) == names["luck"](2, 8) == pytest.approx(0.1094, abs=1e-4)
    assert names["luck"](6, 0) == 1 / 32
    assert names["luck"](0, 0) == names["luck"](3, 3) == 1


def verify_every_reply_is_from_one_build_on_one_day(names):
    recording = Recording.load(ROOT / "data/recordings/11_measure_it.json")
    assert len({(e.source.date, e.response.body["system_fingerprint"]) for e in recording}) == 1


def verify_the_control_is_what_the_bridge_sent_but_for_the_prefill(names):
    recording = Recording.load(ROOT / "data/recordings/11_measure_it.json")
    named = [e.request.body for e in recording if "started_call" in e.source.bridges]
    required = [e for e in recording if e.request.body.get("tool_choice") == "required"]
    assert len(named) == 36
    assert not any(e.source.bridges for e in required)
    assert len(required) == 12
    assert all(e.request.body in map(named_to_required, named) for e in required)


def verify_the_wilson_interval_matches_published_values(names):
    assert names["wilson"](5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert names["wilson"](0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


async def verify_the_last_exercises_solution_replays_and_agrees_with_the_table(names):
    await execute(list(exercises(cells(LESSONS[11])))[3].solution, mine := dict(names))
    got = mine["evaluate"](names["lesson"].client, names["lesson"].model, names["cases"])
    assert got == [row["is right"] for row in names["scores"]["strict schema"]]


def source_of(*words):
    """The code cells that hold these words."""
    page = [cell.source for cell in cells(LESSONS[11]) if cell.cell_type == "code"]
    return "\n".join(source for source in page if any(one in source for one in words))


async def verify_a_failed_request_costs_only_itself(names):
    answer = json.dumps({"message": "Hello.", "medicines": None})
    model = FakeModel([answer, http_error(500), answer, answer])
    mine = names | {
        "lesson": replace(names["lesson"], client=model.client),
        "cases": names["cases"][:3],
        "METHODS": {"prompt only": {}},
    }
    await execute(source_of("def ask", "def collect", "def score", "MEASURES = "), mine)
    assert [row["fits"] for row in mine["scores"]["prompt only"]] == [True, False, True]
    await execute(source_of("def collect"), mine)
    assert all(mine["replies"]["prompt only"])
    assert len(model.requests) == 4


async def verify_another_model_is_asked_afresh_and_a_rejected_key_stops_the_run(names):
    model = FakeModel([http_error(401)] * 144)
    live = replace(names["lesson"], client=model.client, mode="live", model="another")
    await execute(source_of("def ask"), mine := names | {"lesson": live})
    mine["kept"] = dict(names["kept"])
    await execute(source_of("collect(METHODS"), mine)
    assert len(model.requests) == 3
    assert not any(map(any, mine["replies"].values()))
