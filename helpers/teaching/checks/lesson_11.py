import json
from typing import Any

import httpx2
import openai

from helpers.advice import FORMAT, is_right, role
from helpers.cases import Case
from helpers.teaching.expectations import Wrong, expect, require, same
from helpers.teaching.scripts import altered
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import cut_off, http_error, refusal
from toolcalling.testing import Step

FEVER = Case(message="I have a fever.", accept=["paracetamol", "ibuprofen"])
HEARTBURN = Case(message="I have heartburn.", accept=["antacid"])
HELLO = Case(message="Good evening!", accept=[])


def right_rate(answer: Any) -> None:
    right, wrong = {"fits": True, "is right": True}, {"fits": True, "is right": False}
    broken = {"fits": False, "is right": False}
    expect(answer, [right, wrong], gives=0.5)
    expect(answer, [right, wrong, right, right], gives=0.75)
    hint = "A reply that does not fit is still a case, and counts as wrong."
    expect(answer, [right, broken, broken, broken], gives=0.25, hint=hint)
    expect(answer, [broken], gives=0, hint=hint)


def wins(answer: Any) -> None:
    expect(answer, [True], [False], gives=(1, 0))
    hint = "Count only the cases where the two differ, and return a tuple: a's count, then b's."
    expect(answer, [True, True, False], [True, False, False], gives=(1, 0), hint=hint)
    hint = "The totals are equal here, but each wins a case."
    expect(answer, [True, False], [False, True], gives=(1, 1), hint=hint)
    hint = "Count every case where they differ, wherever it stands in the list."
    a, b = [False, True, False, True, False, True], [True, False, True, False, True, True]
    expect(answer, a, b, gives=(2, 3), hint=hint)


def cases_needed(answer: Any) -> None:
    for target, cases in [(0.5, 4), (0.9, 35), (0.99, 381), (0.1, 1), (0.998, 1917)]:
        expect(answer, target, gives=cases)


def evaluate(answer: Any) -> None:
    def act(play: Play) -> None:
        play.ask(answer, cases=[play.random.choice([FEVER, HEARTBURN, HELLO]) for _ in play.script])

    def drop(request: dict[str, Any], body: str) -> str:
        raise httpx2.ConnectError("scripted")

    replies = [_advice(names) for names in (["ibuprofen"], ["antacid"], None, ["Antacid", "zinc"])]
    troubles: list[tuple[str, Step]] = [
        ("a reply that is cut off", cut_off('{"message": "Good')),
        *(("a reply that is cut off at its very end", cut_off(one)) for one in replies[:3]),
        ("a refusal", refusal("I cannot help with that.")),
        ("a request that fails", http_error(500)),
        ("a request that fails", http_error(429)),
        ("a request that fails", altered([], "the connection failed", drop)),
    ]
    scenarios = [
        scenario("cases answered well and badly", *replies, *replies),
        *(scenario(name, trouble, trouble, *replies[:3]) for name, trouble in troubles),
    ]
    watch(act, [_asks_each_case_alone, _survives, _scores_each_case], scenarios)


def _advice(medicines: list[str] | None) -> str:
    return json.dumps({"message": "Here you are.", "medicines": medicines})


def _asks_each_case_alone(seen: Seen) -> None:
    for case, round in zip(seen.given["cases"], seen.rounds, strict=False):
        hint = "Each request is a new conversation, with only that case's message from the user."
        same(round.texts("user", "assistant"), [case.message], of="the messages", hint=hint)
        system = " ".join(round.texts("system", "developer"))
        hint = "Begin with a system message that holds role() + FORMAT."
        require(role().strip() in system and FORMAT in system, got=system, hint=hint)
        form = round.request.get("response_format") or {}
        strict = form.get("json_schema") or {}
        fields = (strict.get("schema") or {}).get("properties") or {}
        hint = "Ask for the lesson's strict schema, with response_format."
        require(strict.get("strict") and "medicines" in fields, got=form or None, hint=hint)


def _survives(seen: Seen) -> None:
    if isinstance(seen.raised, openai.APIError):
        raise Wrong("Catch openai.APIError for each request, count that case as False, and go on.")
    if seen.raised and (seen.last.refusal or seen.last.is_cut_off):
        raise Wrong("A refusal, or a reply that was cut off, counts as False. Do not parse it.")
    if not seen.raised:
        of, hint = "the number of requests", "Send one request for each case."
        same(len(seen.rounds), len(seen.given["cases"]), of=of, hint=hint)


def _scores_each_case(seen: Seen) -> None:
    got, cases = seen.returned, seen.given["cases"]
    hint = "Return a list, with one True or False for each case."
    require(isinstance(got, list) and len(got) == len(cases), got=got, hint=hint)
    for case, round, mark in zip(cases, seen.rounds, got, strict=True):
        given, reply = f"a case that accepts {case.accept}", round.reply
        if reply.text and not reply.is_cut_off:
            expected = is_right(json.loads(reply.text)["medicines"], case.accept)
            hint = "Score each case with is_right, on its own reply's medicines."
        else:
            expected = False
            hint = "A failed request, a refusal and a reply that was cut off each count as False."
        same(mark, expected, given=given, of="its mark", hint=hint)


CHECKS = [right_rate, wins, cases_needed, evaluate]
