import json
from copy import copy, deepcopy
from itertools import product
from typing import Any
from unittest.mock import Mock

from helpers.teaching import rules
from helpers.teaching.checks import shop
from helpers.teaching.checks.samples import (
    FUNCTIONS,
    Functions,
    all_tidied,
    asks,
    call,
    result,
    says,
    tidied,
)
from helpers.teaching.expectations import Wrong, attempt, expect, require, same
from helpers.teaching.watching import Play, watch
from toolcalling import ToolError

GOOD = call("ok", "double", '{"n": 2}')


def answer_all(answer: Any) -> None:
    got = all_tidied(attempt(answer, deepcopy([GOOD]), FUNCTIONS))
    same(got, [result("ok", '{"answer": 4}')], given=repr([GOOD]))
    for bad, hint in [
        (call("bad", "divide", '{"a": 1, "b": 0}'), "A function that raises still needs a result."),
        (call("bad", "shop.lookup", "{}"), "Looking the name up can fail too."),
        (call("bad", "double", '{"n": '), "So can parsing the arguments."),
        (call("bad", "double", '{"m": 2}'), "The function may not take those arguments."),
    ]:
        given = repr([bad, GOOD])
        got = [
            tidied(m) for m in attempt(answer, deepcopy([bad, GOOD]), FUNCTIONS, hint=hint) or []
        ]
        same(
            [m.get("tool_call_id") for m in got],
            ["bad", "ok"],
            given=given,
            of="the ids answered",
            hint=hint,
        )
        require(_is_error(got[0]), given=given, got=got[0], hint='Send {"error": ...} as JSON.')
        expected = result("ok", '{"answer": 4}')
        same(got[1], expected, given=given, hint="The good call keeps its real result.")
    given, hint = "a good call, and then a bad one", "Each call gets a result of its own, in order."
    calls = deepcopy([GOOD, call("bad", "divide", '{"a": 1, "b": 0}')])
    got = [tidied(m) for m in attempt(answer, calls, FUNCTIONS, hint=hint, given=given)]
    errors = [(message.get("tool_call_id"), _is_error(message)) for message in got]
    of = "each result's id, and whether it is an error"
    same(errors, [("ok", False), ("bad", True)], given=given, of=of, hint=hint)
    for error in shop.CRASHES:
        given = f"a function that raises {error!r}"
        failing = Functions(fail=Mock(side_effect=copy(error)))
        hint = "A function that raises still needs a result."
        got = attempt(answer, [call("bad", "fail", "{}")], failing, hint=hint, given=given)
        hint = "Only a ToolError's words are for the model. Any other may hold a secret."
        require(rules.SECRET not in str(got), given=given, got=got, hint=hint)
    given = "a function that raises ToolError"
    failing = Functions(fail=Mock(side_effect=ToolError("Sold out.")))
    got = all_tidied(attempt(answer, [call("bad", "fail", "{}")], failing, given=given))
    hint = 'Send {"error": ...} as JSON.'
    require(len(got) == 1 and _is_error(got[0]), given=given, got=got, hint=hint)


def read_arguments(answer: Any) -> None:
    expect(answer, '{"city": "Oslo"}', gives={"city": "Oslo"})
    hint = "Leave it to json.loads, which knows about spaces, nesting and braces in strings."
    expect(
        answer, ' {"a": {"b": "}{"}, "c": null}\n', gives={"a": {"b": "}{"}, "c": None}, hint=hint
    )
    for blank in ("", " \n"):
        expect(answer, blank, gives={}, hint="Empty or blank means no arguments.")
    for text, hint in [
        ('{"city": "Oslo"}{"city": "Lima"}', "Two objects are not one. Do not pick for the model."),
        ('{"city": "Os', "This text stops half-way. Guess nothing."),
        ("[1, 2]", "It parses, but it is not an object."),
        ("null", "It parses, but it is not an object."),
        ("[]", "It parses, but it is not an object."),
        ('"Oslo"', "It parses, but it is not an object."),
        ("{'city': 'Oslo'}", "That is Python, not JSON. Guess nothing."),
    ]:
        try:
            got = repr(answer(text))
        except ToolError:
            continue
        except Exception as error:
            got, hint = (
                type(error).__name__,
                "For text like this, raise ToolError and nothing else.",
            )
        raise Wrong(hint, given=repr(text), expected="ToolError", got=got)


def mend(answer: Any) -> None:
    earlier = [says("Hi", "user"), asks(call("z0", "f", "{}")), result("z0")]
    last = asks(*(call(id, "f", "{}") for id in ("a1", "b2", "c3")))
    for before, ran in product([earlier[:1], earlier], [["a1"], [], ["b2"], ["a1", "b2", "c3"]]):
        history = [*before, last, *map(result, ran)]
        given = f"calls a1, b2 and c3, with results for {ran}"
        if before is earlier:
            given += ", after an earlier round"
        hint = "Keep every message that is there, and return the whole history."
        got = attempt(answer, deepcopy(history), given=given) or []
        same(got[: len(history)], history, given=given, hint=hint)
        added = [tidied(message) for message in got[len(history) :]]
        missing = [id for id in ("a1", "b2", "c3") if id not in ran]
        hint = "Add one result for each call that has none, and for no other."
        same(
            sorted(str(m.get("tool_call_id")) for m in added),
            missing,
            given=given,
            of="the ids of the added results",
            hint=hint,
        )
        hint = 'Each is a tool message whose content is {"error": ...} as JSON.'
        require(all(map(_is_error, added)), given=given, got=added, hint=hint)


def solve(answer: Any) -> None:
    def act(play: Play) -> None:
        question = play.random.choice(shop.QUESTIONS)
        play.ask(answer, question=question, tools=shop.tools("offers", "opening_hours", "stock"))

    its_rules = shop.careful_loop(stock=["product"], offers=[], opening_hours=[])
    watch(act, its_rules, [*shop.LOOPS, *shop.FAULTS])


def _is_error(message: dict[str, Any]) -> bool:
    content = json.loads(message["content"])
    return message.get("role") == "tool" and isinstance(content, dict) and "error" in content


CHECKS = [answer_all, read_arguments, mend, solve]
