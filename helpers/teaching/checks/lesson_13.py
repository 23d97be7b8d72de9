import json
import re
from copy import deepcopy
from math import isclose
from typing import Any

from openai.types import CompletionUsage

from helpers.teaching.checks.samples import asks, call, result, says
from helpers.teaching.expectations import attempt, require, same
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import cut_off

SYSTEM = [says("Be brief.", "system")]
EARLIER = [says("I am Rosa.", "user"), says("Hello."), says("Rum?", "user"), says("It is 9990.")]
LATEST = [says("Gin?", "user"), asks(call("a1", "f", "{}")), result("a1"), says("Yes.")]
TURNS = [
    LATEST,
    EARLIER[:2],
    EARLIER[2:],
    [says("Beer?", "user"), asks(call("b2", "f", "{}")), result("b2", "1290"), says("It is 1290.")],
]


def bill(answer: Any) -> None:
    prices = {"input": 2, "cached": 0.5, "output": 10}
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    for details, expected, hint in [
        ({"cached_tokens": 0}, 0.003, ""),
        ({"cached_tokens": 800}, 0.0018, "prompt_tokens includes the cached ones. Pay once."),
        (None, 0.003, "A server may send no prompt_tokens_details. Then nothing was cached."),
        ({}, 0.003, "The details may be there while cached_tokens is None."),
    ]:
        usage = CompletionUsage.model_validate({**counts, "prompt_tokens_details": details})
        given = f"{usage.to_dict()}, {prices}"
        got = attempt(answer, usage, prices, hint=hint, given=given)
        if not (isinstance(got, int | float) and isclose(got, expected)):
            # A bill that is too low has paid for nothing twice.
            is_too_low = isinstance(got, int | float) and got < expected
            same(got, expected, given=given, hint="" if is_too_low else hint)
    hint = "With no usage, the cost is unknown, which is not the same as free. Return None."
    same(attempt(answer, None, prices, hint=hint), None, given="no usage", hint=hint)


def build(answer: Any) -> None:
    a, b = ({"type": "function", "function": {"name": name}} for name in "ab")
    history, requests = SYSTEM + EARLIER, []
    for tools, time in [([a, b], "18:01"), ([b, a], "18:02")]:
        given, own = f"the question 'Gin?' at {time}", deepcopy(history)
        hint = "Return a dict with the keys messages and tools."
        request = attempt(answer, own, list(tools), "Gin?", time, given=given)
        require(isinstance(request, dict), given=given, got=request, hint=hint)
        same(own, history, given=given, hint="Do not change the history that you were given.")
        start, rest = request["messages"][: len(history)], request["messages"][len(history) :]
        same(start, history, given=given, hint="Begin with the history, exactly as it was.")
        hint = "The model still needs the time and the question. Put them after the history."
        require(time in str(rest) and "Gin?" in str(rest), given=given, got=rest, hint=hint)
        hint = "The question is a user message."
        asked = [message for message in rest if "Gin?" in str(message)]
        same([one.get("role") for one in asked], ["user"], of="its role", hint=hint)
        offered = request["tools"]
        require(offered in ([a, b], [b, a]), given=given, got=offered, hint="Offer every tool.")
        requests.append(request)
    hint = "The order of the tools is part of the prefix too. Sort them by name."
    same(requests[1]["tools"], requests[0]["tools"], given="the tools in two orders", hint=hint)


def compact(answer: Any) -> None:
    history: list[dict[str, Any]] = []

    def act(play: Play) -> None:
        earlier = play.random.sample(TURNS[1:], play.random.randint(1, 3)) if play.script else []
        last = play.random.choice([TURNS[0], TURNS[0][:1], [TURNS[0][0], TURNS[0][-1]]])
        history[:] = SYSTEM + [message for turn in [*earlier, last] for message in turn]
        play.ask(answer, messages=deepcopy(history))

    def asks_for_a_summary(seen: Seen) -> None:
        earlier = history[1 : history.index(LATEST[0])]
        hint = "Make one request, or none if there is only one turn."
        if not seen.raised:
            same(len(seen.rounds), 1 if earlier else 0, of="the number of requests", hint=hint)
        for round in seen.rounds:
            sent = " ".join(round.texts())
            missing = [one["content"] for one in earlier if (one["content"] or "") not in sent]
            hint = "Send the earlier turns to the model, all of them."
            require(not missing, of="what was not sent", got=missing, hint=hint)
            hint = "Leave the last turn out of the request. It stays whole, so needs no summary."
            require(LATEST[0]["content"] not in sent, got=sent, hint=hint)
            own_words = _words(sent) - _words(f"{history} {json.dumps(history)}")
            hint = "Ask for a summary, in words. Otherwise the model will just go on chatting."
            require(own_words, of="all that was sent", got=sent, hint=hint)

    def returns_the_new_history(seen: Seen) -> None:
        got, latest = seen.returned, history[history.index(LATEST[0]) :]
        hint = "Return a new history, and leave the caller's list as it was."
        same(seen.given["messages"], history, of="the caller's list", hint=hint)
        if not seen.rounds:
            hint = "With one turn there is nothing to summarise. Return the history as it was."
            return same(got, history, hint=hint)
        if seen.last.is_cut_off:
            hint = "Half a summary would lose the rest for good. Return the history as it was."
            return same(got, history, hint=hint)
        require(isinstance(got, list), got=got, hint="Return the new history, as a list.")
        hint = "Keep the last turn whole, from its user message onwards."
        same(got[-len(latest) :], latest, of="the end of the history", hint=hint)
        hint = "Keep the system message as it is. A summary may repeat what an attacker wrote."
        same(got[:1], SYSTEM, of="the start of the history", hint=hint)
        between = got[1 : -len(latest)]
        is_one = [message["role"] for message in between] == ["user"]
        hint = "In place of the earlier turns, put one user message that holds the summary."
        require(is_one and seen.last.text in between[0]["content"], got=between, hint=hint)

    scenarios = [
        scenario("a whole summary", "Rosa asked about rum."),
        scenario("a whole summary", "A customer asked for prices."),
        scenario("a summary that is cut off", cut_off("Rosa asked")),
        scenario("a history of one turn"),
    ]
    watch(act, [asks_for_a_summary, returns_the_new_history], scenarios)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]{2,}", text.lower()))


CHECKS = [bill, build, compact]
