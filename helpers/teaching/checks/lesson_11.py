import json
from typing import Any

from helpers.advice import role
from helpers.cases import Case
from helpers.teaching.expectations import attempt, expect, require, same
from helpers.teaching.scenes import scene
from helpers.testing import cut_off, http_error, refusal
from toolcalling.testing.steps import Step

FEVER = Case(message="I have a fever.", accept=["paracetamol", "ibuprofen"])
HEARTBURN = Case(message="I have heartburn.", accept=["antacid"])
HELLO = Case(message="Good evening!", accept=[])


def right_rate(answer: Any) -> None:
    right, wrong = {"fits": True, "is right": True}, {"fits": True, "is right": False}
    broken = {"fits": False, "is right": False}
    hint = "Return a share from 0 to 1, of right answers."
    expect(answer, [right, wrong], gives=0.5, hint=hint)
    expect(answer, [right, wrong, right, right], gives=0.75, hint=hint)
    hint = "A reply that does not fit is still a case, and counts as wrong."
    expect(answer, [right, broken, broken, broken], gives=0.25, hint=hint)
    expect(answer, [broken], gives=0, hint=hint)


def wins(answer: Any) -> None:
    hint = "Count only the cases where the two differ, and return a tuple: a's count, then b's."
    expect(answer, [True, True, False], [True, False, False], gives=(1, 0), hint=hint)
    hint = "The totals are equal here, but each wins a case."
    expect(answer, [True, False], [False, True], gives=(1, 1), hint=hint)
    hint = "Count every case where they differ, wherever it stands in the list."
    a, b = [False, True, False, True, False, True], [True, False, True, False, True, True]
    expect(answer, a, b, gives=(2, 3), hint=hint)


def cases_needed(answer: Any) -> None:
    for target, cases in [(0.5, 4), (0.9, 35), (0.99, 381), (0.1, 1), (0.998, 1917)]:
        hint = "Find the first n for which the low end of wilson(n, n) is at least the target."
        expect(answer, target, gives=cases, hint=hint)


def evaluate(answer: Any) -> None:
    cases = [FEVER, HEARTBURN, HELLO, HELLO]
    steps = [_advice(["ibuprofen"]), _advice(["antacid", "ibuprofen"]), _advice(None)]
    hint = "Return one True or False for each case, from is_right on that case's own reply."
    with scene("four cases, answered well and badly", *steps, _advice(["antacid"])) as model:
        got = attempt(answer, model.client, model.model, list(cases), hint=hint)
        for case, request in zip(cases, model.requests, strict=False):
            _judge_request(request, case, model.model)
        same(got, [True, False, True, False], hint=hint)

    hint = "A reply that was cut off counts as False, even if its text looks whole."
    _survives(answer, "a reply that is cut off", cut_off('{"message": "Good'), hint)
    _survives(answer, "a reply that is cut off at its very end", cut_off(_advice(None)), hint)
    hint = "A refusal has no content. It is still a case, and counts as False."
    _survives(answer, "a refusal", refusal("I cannot help with that."), hint)
    hint = "Catch openai.APIError for each request, count that case as False, and go on."
    _survives(answer, "a request that fails", http_error(500), hint)


def _advice(medicines: list[str] | None) -> str:
    return json.dumps({"message": "Here you are.", "medicines": medicines})


def _judge_request(request: dict[str, Any], case: Case, model: str) -> None:
    same(request.get("model"), model, hint="Ask the model that you are given.")
    said = [(message["role"], str(message.get("content"))) for message in request["messages"]]
    others = [(who, text) for who, text in said if who not in ("system", "developer")]
    hint = "Each request is a new conversation, with only that case's message from the user."
    same(others, [("user", case.message)], hint=hint)
    hint = "Begin with a system message that holds role()."
    require(role().strip() in said[0][1], got=said[0], hint=hint)
    form = request.get("response_format") or {}
    strict = form.get("json_schema") or {}
    fields = (strict.get("schema") or {}).get("properties") or {}
    hint = "Ask for the lesson's strict schema, with response_format."
    require(strict.get("strict") and "medicines" in fields, got=form or None, hint=hint)


def _survives(answer: Any, given: str, trouble: Step, hint: str) -> None:
    with scene(given, _advice(["paracetamol"]), trouble, _advice(["antacid"])) as model:
        got = attempt(answer, model.client, model.model, [FEVER, HELLO, HEARTBURN], hint=hint)
        same(got, [True, False, True], hint=hint)


CHECKS = [right_rate, wins, cases_needed, evaluate]
