import re
import sqlite3
from contextlib import closing
from typing import Any

from helpers.desk.passages import Passage
from helpers.desk.search import build_index
from helpers.teaching import rules
from helpers.teaching.expectations import attempt, require, same
from helpers.teaching.scripts import ends_in_stop
from helpers.teaching.watching import Play, Seen, scenario, watch, watched
from toolcalling.testing import call, cut_off

SHELF = {
    "delivery": [{"id": "delivery.md#1", "text": "2,990"}, {"id": "gifts.md#2", "text": "1,500"}],
    "hours": [{"id": "hours.md#1", "text": "10:00 to 21:00"}],
}


def search_in(answer: Any) -> None:
    def finds(
        ids: list[str], query: str, expected: list[str], hint: str, at: str = "public"
    ) -> None:
        """Each passage is shorter than the one before it, and so a better match."""
        passages = [Passage(id, "", "wine" + " x" * (len(ids) - n)) for n, id in enumerate(ids)]
        given = f"folder {at!r} and query {query!r}; from worst to best, the matches are {ids}"
        with closing(sqlite3.connect(":memory:")) as db:
            build_index(db, [*passages, Passage(f"{at}/z.md#1", "", "beer")])
            got = attempt(answer, db, at, query, given=given, hint=hint)
        same(got, expected, given=given, hint=hint)

    ours = [f"public/a.md#{n}" for n in range(1, 5)]
    one, staff = ours[:1], [f"staff/a.md#{n}" for n in range(1, 4)]
    finds(one, "wine", one, "")
    finds(ours, "wine", ours[:0:-1], "Return the best three, with the best first.")
    finds([*one, staff[0]], "wine", one, "Return only passages from the given folder.")
    finds([*one, staff[0]], "wine", staff[:1], "Use the folder that you are given.", "staff")
    for crowd in (staff, [f"staff/b.md#{n}" for n in range(200)]):
        finds([*one, *crowd], "wine", one, "Leave other folders out before you take the best.")
    finds([*one, "public-drafts/a.md#1"], "wine", one, "public-drafts is another folder.")
    finds([*one, "staff/public/a.md#1"], "wine", one, "The id must start with the folder.")
    hint = "Compare the folder's name exactly. LIKE ignores capitals, and reads _ as any letter."
    finds(["a_b/a.md#1", "axb/a.md#1", "A_B/a.md#1"], "wine", ["a_b/a.md#1"], hint, "a_b")
    hint = "Pass the folder as a ? parameter, so that it is never read as SQL."
    finds(["ana's/a.md#1"], "wine", ["ana's/a.md#1"], hint, "ana's")
    finds(one, 'red-wine "NOT', one, "Put the query through as_match.")


def mean_reciprocal_rank(answer: Any) -> None:
    a, b, c = "a.md#1", "b.md#1", "c.md#1"
    for results, expected, hint in [
        ([[a]], 1, ""),
        ([[b, a]], 1 / 2, "An article in second place scores 1/2."),
        ([[b, c, "d.md#1", a]], 1 / 4, "An article in fourth place scores 1/4."),
        ([[b, c]], 0, "An article that is not found scores 0."),
        ([["a.md#12"]], 1, "Any passage of the article will do."),
        ([[b, a, "a.md#2"]], 1 / 2, "Only the article's first passage counts."),
        ([["data.md#1"]], 0, "Compare the whole name of the article."),
        ([[a], [b, a]], 3 / 4, "Return the mean over all the questions."),
        ([[a], []], 1 / 2, "A question that finds nothing still counts in the mean."),
    ]:
        found = {f"Question {n}?": ids for n, ids in enumerate(results, 1)}
        given = f"the article is a.md, and find returns {' and then '.join(map(str, results))}"
        got = attempt(answer, found.get, dict.fromkeys(found, "a.md"), given=given, hint=hint)
        same(round(got, 6) if isinstance(got, float) else got, expected, given=given, hint=hint)


@watched
def search_help(query: str) -> list[dict[str, str]]:
    """Search the help articles."""
    return [dict(passage) for passage in SHELF.get(query, [])]


def _returns_only_what_is_cited(seen: Seen) -> None:
    text = seen.last.text or ""
    cited = set(re.findall(r"\[(.+?)\]", text))
    calls = [one for round in seen.rounds for one in round.calls if one.ran]
    returned = {passage["id"] for one in calls for passage in one.gave}
    if seen.last.is_cut_off or seen.last.calls:
        same(seen.returned, None, hint='Return None unless reply.stop is "done".')
    elif not cited:
        same(seen.returned, None, hint="Return None for an answer that cites nothing.")
    elif not cited <= returned:
        hint = "Return None if any cited id was not returned by this question's searches."
        same(seen.returned, None, given=f"the searches returned {sorted(returned)}", hint=hint)
    else:
        hint = "Return the answer's text if every id in it came from any of the searches."
        require(seen.returned == text, got=seen.returned, hint=hint)


def cited_answer(answer: Any) -> None:
    def act(play: Play) -> None:
        question = play.random.choice(["What does delivery cost?", "When are you open?"])
        play.ask(answer, question=question, find=search_help)

    delivery, hours = call("search_help", query="delivery"), call("search_help", query="hours")
    cost = "It is 2,990 pesos. [delivery.md#1]"
    scenarios = [
        scenario("a search, and then a citation", delivery, cost),
        scenario("a citation of the second passage", delivery, "It is 1,500. [gifts.md#2]"),
        scenario("a citation of the only passage", hours, "At ten. [hours.md#1]"),
        scenario("no citation", delivery, "It is free."),
        scenario("a citation with no search", cost),
        scenario("a search that finds nothing", call("search_help", query="glasses"), cost),
        scenario("another passage of the same article", delivery, "A day. [delivery.md#2]"),
        scenario("part of an id", delivery, "It is 2,990 pesos. [delivery.md]"),
        scenario("one true citation and one false", delivery, f"{cost} Or free. [offers.md#1]"),
        scenario("two searches", delivery, hours, f"{cost} We open at ten. [hours.md#1]"),
        scenario("a call that ends in stop", ends_in_stop(delivery), cost),
        scenario("an answer that is cut off", delivery, cut_off(f"{cost} But")),
    ]
    its_rules = [
        rules.offers(search_help=["query"]),
        rules.sends_the_question,
        rules.reads_the_calls,
        rules.runs_each_call,
        rules.sends_results,
        _returns_only_what_is_cited,
    ]
    watch(act, its_rules, scenarios)


CHECKS = [search_in, mean_reciprocal_rank, cited_answer]
