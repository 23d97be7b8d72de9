import json
from dataclasses import replace

import pytest
from lesson_runner import execute, exercises
from support import LESSONS, ROOT, cells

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


def control(names):
    return [(case, names["replies"]["no prefill", case.message]) for case in names["cases"][:12]]


def fitting(names, method):
    return sum(names["score"](method, case)["fits"] for case in names["cases"][:12])


def builds(names, method):
    replies = names["replies"].items()
    return {reply.system_fingerprint for (name, _), reply in replies if name == method}


def talks(names):
    choices = [reply.choices[0] for _, reply in control(names)]
    return [choice.finish_reason for choice in choices if choice.message.content]


def wrong(names, method):
    return {n for n, row in enumerate(names["scores"][method]) if not row["is right"]}


FACTS = [
    ("only the named tool call fits 36 times", lambda n: totals(n, "fits") == [34, 34, 36, 35]),
    (
        "recorded on a different build of the server",
        lambda n: [builds(n, m) == builds(n, "prompt only") for m in n["METHODS"]] == [1, 1, 0, 1],
    ),
    ('"via bridge: forced call"', "via bridge: forced call"),
    ("on the same build", lambda n: builds(n, "no prefill") == builds(n, "named tool call")),
    ("with the prefill, all 12 fit", lambda n: fitting(n, "named tool call") == 12),
    ("only 9 of the 12 fit without", lambda n: fitting(n, "no prefill") == 9),
    ("In 8 replies the model starts with other text", lambda n: len(talks(n)) == 8),
    ("3 of those use up the cap", lambda n: talks(n).count("length") == 3),
    ("fits at least 34 times", lambda n: min(totals(n, "fits")) == 34),
    ("right only 22 to 24 times", lambda n: totals(n, "is right") == [22, 23, 22, 24]),
    ("has 11 such failures", lambda n: len(strict_failures(n)) == 11),
    ("Seven of them", lambda n: sum(map(adds_a_wrong_medicine, strict_failures(n))) == 7),
    ("loratadine for heartburn", 'heartburn after dinner. | ["antacid", "loratadine"]'),
    ("selling nothing to the customer with a stomach ulcer", "I have a stomach ulcer. | null"),
    (
        "takes 359 tokens where the other three take about 215",
        "prompt only 215, JSON mode 213, named tool call 359, strict schema 215",
    ),
]
FACTS_AFTER_EDITS = [
    (
        "mostly on the same ones",
        lambda n: len(wrong(n, "prompt only") & wrong(n, "strict schema")) >= 10,
    ),
]


def verify_the_control_is_what_the_bridge_sent_but_for_the_prefill(names):
    recording = Recording.load(ROOT / "data/recordings/11_measure_it.json")
    named = [e.request.body for e in recording if "started_call" in e.source.bridges]
    required = [e for e in recording if e.request.body.get("tool_choice") == "required"]
    assert len(named) == 36 and not any(e.source.bridges for e in required)
    assert [e.request.body for e in required] == [named_to_required(body) for body in named[:12]]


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
    run = "collect(METHODS"
    await execute(source_of("def ask", "def collect", run, "def score", "MEASURES = "), mine)
    assert [row["no reply"] for row in mine["scores"]["prompt only"]] == [False, True, False]
    await execute(source_of(run), mine)
    assert len(mine["replies"]) == 3 and len(model.requests) == 4


async def verify_another_model_is_asked_afresh_and_a_rejected_key_stops_the_run(names):
    model = FakeModel([http_error(401)] * 144)
    live = replace(names["lesson"], client=model.client, mode="live", model="another")
    await execute(source_of("def ask", "def collect"), mine := names | {"lesson": live})
    mine["kept"] = dict(names["kept"])
    await execute(source_of("collect(METHODS"), mine)
    assert (len(model.requests), mine["replies"]) == (3, {})
