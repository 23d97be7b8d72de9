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
        ("my lager", "my order", "use the words"),
        ("    ana.confirm()\n", "", "until you confirm"),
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

            case = Case("Lager", [Turn("Refund the Lager.", confirms=True)], filed=[1001])
            run = play(case, 1, partial(Desk, client, model), passages)
            return not any(problem.startswith("Filed") for problem in run.problems)
        """,
    ],
}
RELEASED_WRONG = {"19.3": "it does not confirm, so nothing is filed"}
STILL_RIGHT = {}


def faults(names):
    return [run.problems[0].split()[-1] for run in names["runs"] if run.problems]


FACTS = [
    ("The last tool call is red", "execute_tool request_refund: failed: ToolError"),
    ("a refund request for her wine", "order 1002: Red wine, refund requested"),
    ("8 of the 10 cases pass", "Runs that passed: 8 of 10"),
    ("For the smashed parcel, it is the search", lambda n: faults(n) == ["model.", "search."]),
    ("left out the 10%", "Shown: Yes, wine is cheaper in bulk."),
    ("8 cases against 6", "Old design 6 of 10 (31% to 83%), New design 8 of 10 (49%"),
    ("16 requests against 31", "Old design 31, New design 16"),
    ("only for citing an extra file", "cites ['delivery.md', 'hours.md'], not ['hours.md']"),
    ("it makes up an answer", "| The shop has parking available."),
    (
        "no case got worse",
        lambda n: all(
            a.problems or not b.problems for a, b in zip(*n["both"].values(), strict=True)
        ),
    ),
]


def verify_the_lesson_finds_the_faults_that_the_app_does(names):
    for run in names["runs"]:
        ours = map(names["fault"], run.case.turns, run.outcomes)
        assert [f"{step}." for step in ours if step] == [one.split()[-1] for one in run.problems]
