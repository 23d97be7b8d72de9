import json
from copy import deepcopy
from math import isclose
from typing import Any

from openai.types import CompletionUsage

from helpers.teaching.checks.samples import asks, call, result, says
from helpers.teaching.expectations import attempt, require, same
from helpers.teaching.scenes import scene
from helpers.testing import cut_off

SYSTEM = [says("Be brief.", "system")]
EARLIER = [says("I am Rosa.", "user"), says("Hello."), says("Rum?", "user"), says("It is 9990.")]
LATEST = [says("Gin?", "user"), asks(call("a1", "f", "{}")), result("a1"), says("Yes.")]


def bill(answer: Any) -> None:
    prices = {"input": 2, "cached": 0.5, "output": 10}
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    for details, expected, hint in [
        ({"cached_tokens": 0}, 0.003, "Prices are for a million tokens, and output has its own."),
        ({"cached_tokens": 800}, 0.0018, "prompt_tokens includes the cached ones. Pay once."),
        (None, 0.003, "A server may send no prompt_tokens_details. Then nothing was cached."),
        ({}, 0.003, "The details may be there while cached_tokens is None."),
    ]:
        usage = CompletionUsage.model_validate({**counts, "prompt_tokens_details": details})
        given = f"{usage.to_dict()}, {prices}"
        got = attempt(answer, usage, prices, hint=hint, given=given)
        if not (isinstance(got, int | float) and isclose(got, expected)):
            same(got, expected, given=given, hint=hint)
    hint = "With no usage, the cost is unknown, which is not the same as free. Return None."
    same(attempt(answer, None, prices, hint=hint), None, given="no usage", hint=hint)


def build(answer: Any) -> None:
    a, b = ({"type": "function", "function": {"name": name}} for name in "ab")
    history, requests = SYSTEM + EARLIER, []
    for tools, time in [([a, b], "18:01"), ([b, a], "18:02")]:
        given, own = f"the question 'Gin?' at {time}", deepcopy(history)
        hint = "Return a dict with the keys messages and tools."
        request = attempt(answer, own, list(tools), "Gin?", time, hint=hint, given=given)
        require(isinstance(request, dict), given=given, got=request, hint=hint)
        same(own, history, given=given, hint="Do not change the history that you were given.")
        start, rest = request["messages"][: len(history)], request["messages"][len(history) :]
        same(start, history, given=given, hint="Begin with the history, exactly as it was.")
        hint = "The model still needs the time and the question. Put them after the history."
        require(time in str(rest) and "Gin?" in str(rest), given=given, got=rest, hint=hint)
        offered = request["tools"]
        require(offered in ([a, b], [b, a]), given=given, got=offered, hint="Offer every tool.")
        requests.append(request)
    hint = "The order of the tools is part of the prefix too. Sort them by name."
    same(requests[1]["tools"], requests[0]["tools"], given="the tools in two orders", hint=hint)


def compact(answer: Any) -> None:
    history = SYSTEM + EARLIER + LATEST
    with scene("three turns, of which the last has a call", "Rosa asked about rum.") as model:
        hint = "Send the earlier turns to the model, and ask it for a summary."
        got = attempt(answer, model.client, model.model, deepcopy(history), hint=hint)
        sent = json.dumps(model.requests)
        require("I am Rosa." in sent and "It is 9990." in sent, got=sent, hint=hint)
        require(isinstance(got, list), got=got, hint="Return the new history, as a list.")
        hint = "Keep the last turn whole, from its user message onwards."
        same(got[-len(LATEST) :], LATEST, hint=hint)
        hint = "Keep the system message as it is. A summary may repeat what an attacker wrote."
        same(got[:1], SYSTEM, hint=hint)
        between = got[1 : -len(LATEST)]
        hint = "In place of the earlier turns, put one user message that holds the summary."
        same([message["role"] for message in between], ["user"], hint=hint)
        require("Rosa asked about rum." in between[0]["content"], got=between, hint=hint)

    hint = "Half a summary would lose the rest for good. Return the history as it was."
    with scene("a summary that is cut off", cut_off("Rosa asked")) as model:
        got = attempt(answer, model.client, model.model, deepcopy(history), hint=hint)
        same(got, history, hint=hint)

    hint = "With one turn there is nothing to summarise. Return the history as it was."
    with scene("a history of one turn") as model:
        got = attempt(answer, model.client, model.model, deepcopy(SYSTEM + LATEST), hint=hint)
        same(got, SYSTEM + LATEST, hint=hint)


CHECKS = [bill, build, compact]
