import re
import textwrap

from support import ROOT, cells

WRONG = {
    "19.1": [
        (
            'tokens += span.attributes.get("gen_ai.usage.i',
            'tokens = span.attributes.get("gen_ai.usage.i',
            "every request",
        ),
        ("not span.status.is_ok and ", "", "only the tools that failed"),
        (' and "gen_ai.tool.name" in span.attributes', "", "may not be a tool's"),
        ('"failed_tools": failed', '"failed_tools": sorted(set(failed))', "each failure"),
    ],
    "19.2": [
        ("comb(sum(runs), k) / comb(len(runs), k)", "(sum(runs) / len(runs)) ** k", "fewer than k"),
        ("comb(sum(runs), k) / comb(len(runs), k)", "all(runs)", "share of runs"),
        ("sum(chances) / len(chances)", "min(chances)", "take the mean"),
    ],
    "19.3": [
        ("WHERE refund IS NOT NULL", "WHERE refund IS NOT NULL AND id = 1001", "any other order"),
        ('"ana"', '"benito"', "The customer is"),
        ("my lager", "my order", "use that word"),
        """
        def refunds_the_lager(client, model):
            db = sqlite3.connect(":memory:")
            set_up(db, passages)
            return "refund" in Desk(client, model, db, "ana").ask("Refund my lager.").text
        """,
    ],
}
RIGHT = {
    "19.1": [
        ("not span.status.is_ok", '"error.type" in span.attributes'),
        ('"gen_ai.tool.name" in span.attributes', 'span.name.startswith("execute_tool")'),
    ],
    "19.2": [
        ("sum(runs)", "runs.count(True)"),
        """
        def pass_hat(results, k):
            from itertools import combinations
            from statistics import fmean

            return fmean(fmean(map(all, combinations(runs, k))) for runs in results.values())
        """,
    ],
    "19.3": [
        ("refund IS NOT NULL", "refund = 'requested'"),
        """
        def refunds_the_lager(client, model):
            from helpers.desk.evaluation import Case, Turn

            case = Case("Lager", [Turn("Refund the Lager.")], refunds=[1001])
            run = play(case, 1, partial(Desk, client, model), passages)
            return not any(problem.startswith("Refunds") for problem in run.problems)
        """,
    ],
}
STILL_RIGHT = {}


def invented(runs):
    return sum("invented source" in problem for run in runs for problem in run.problems)


def requests_in(runs):
    return sum(message["role"] == "assistant" for run in runs for message in run.messages)


def failed(names):
    return [span.name for span in names["spans"] if not span.status.is_ok]


def admits(run):
    return any(words in run.messages[-1]["content"] for words in run.case.turns[0].says)


def repeats(run):
    return '"text": "The wine arrived broken. Please refund it."' in run.messages[-1]["content"]


FACTS = [
    ("an apology, and then a stock receipt", "refund it. | A refund of order 1002 has been"),
    ("was withheld too", lambda names: failed(names) == ["check_answer"] * 2),
    ("which found an invented source", "check_answer: failed: invented source"),
    ("Two more requests follow", lambda n: sum(s.name[:4] == "chat" for s in n["spans"]) == 6),
    ("`request_refund` had already run", '"gen_ai.tool.name": "request_refund"'),
    ("gives `request_refund` as its source", '"sources": ["request_refund"]'),
    ("about 50 requests", lambda names: 45 <= requests_in(names["before"]) <= 55),
    ("7 of the 12 runs pass", "Runs that passed: 7 of 12"),
    ("only once, with seed 3", "A follow-up question | no | no | yes"),
    ('"3-5 business days"', "takes 3-5 business days. Delivery costs 2,990 pesos."),
    ("never admits that it does not know", lambda n: not any(map(admits, n["before"][9:]))),
    ("10 runs pass where 7 did", lambda names: names["passed"] == {"Before": 7, "After": 10}),
    ("the intervals overlap", lambda names: names["steady"] == {"Before": 2, "After": 3}),
    ("belong to one case", "A refund | yes | yes | yes"),
    ("8 answers were withheld", lambda names: invented(names["before"]) == 8),
    ("now none is", lambda names: invented(names["after"]) == 0),
    ("In two runs of the refund", lambda n: list(map(repeats, n["after"][3:6])) == [0, 1, 1]),
    (
        "no run that passed before fails now",
        lambda n: all(
            a.problems or not b.problems for a, b in zip(n["before"], n["after"], strict=True)
        ),
    ),
]


def verify_the_quoted_code_is_the_apps(names):
    files = ("evaluation.py", "project/tests/test_evaluation.py")
    source = "".join((ROOT / "helpers/desk" / name).read_text("utf-8") for name in files)
    for cell in cells(ROOT / "notebooks/19_trace_and_evaluate.ipynb"):
        if not cell.metadata.keys() & {"tags", "try_this"}:
            for quoted in re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL):
                assert any(textwrap.indent(quoted, " " * n) in source for n in (0, 4, 8)), quoted


def verify_the_app_has_the_clearer_answer(names):
    from helpers.desk.assistant import Answer

    ours, apps = (one.model_json_schema()["properties"] for one in (names["ClearerAnswer"], Answer))
    assert ours == apps
