import json
from copy import deepcopy
from typing import Any

from helpers import testing
from helpers.teaching.checks.samples import FUNCTIONS, asks, call, result, says, tidied
from helpers.teaching.checks.shop import (
    QUESTION,
    SECRET,
    Shop,
    error_for,
    plays_two_rounds,
    stops_after_five,
    unlogged,
)
from helpers.teaching.expectations import Wrong, attempt, expect, require, same
from helpers.teaching.scenes import results_sent, scene
from toolcalling import ToolError

GOOD = call("ok", "double", '{"n": 2}')


@unlogged()
def answer_all(answer: Any) -> None:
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
        same([m.get("tool_call_id") for m in got], ["bad", "ok"], given=given, hint=hint)
        require(_is_error(got[0]), given=given, got=got[0], hint='Send {"error": ...} as JSON.')
        expected = result("ok", '{"answer": 4}')
        same(got[1], expected, given=given, hint="The good call keeps its real result.")
    given, hint = "a good call, and then a bad one", "Each call gets a result of its own, in order."
    calls = deepcopy([GOOD, call("bad", "divide", '{"a": 1, "b": 0}')])
    got = [tidied(m) for m in attempt(answer, calls, FUNCTIONS, hint=hint, given=given)]
    errors = [(message.get("tool_call_id"), _is_error(message)) for message in got]
    same(errors, [("ok", False), ("bad", True)], given=given, hint=hint)


def read_arguments(answer: Any) -> None:
    expect(answer, '{"city": "Oslo"}', gives={"city": "Oslo"}, hint="This one is fine.")
    hint = "Leave it to json.loads, which knows about spaces, nesting and braces in strings."
    expect(
        answer, ' {"a": {"b": "}{"}, "c": null}\n', gives={"a": {"b": "}{"}, "c": None}, hint=hint
    )
    for blank in ("", " \n"):
        expect(answer, blank, gives={}, hint="Empty or blank means no arguments.")
    for text, hint in [
        ('{"city": "Oslo"}{"city": "Lima"}', "Two objects are not one. Do not pick for the model."),
        ('{"city": "Os', "Catch the parser's error, and raise ToolError in its place."),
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
            got = type(error).__name__
        raise Wrong(hint, given=repr(text), expected="ToolError", got=got)


def mend(answer: Any) -> None:
    earlier = [says("Hi", "user"), asks(call("z0", "f", "{}")), result("z0")]
    start = [*earlier, asks(*(call(id, "f", "{}") for id in ("a1", "b2", "c3")))]
    for ran in (["a1"], [], ["b2"], ["a1", "b2", "c3"]):
        history = start + [result(id) for id in ran]
        given = f"an earlier round, and then calls a1, b2 and c3, with results for {ran}"
        hint = "Keep every message that is there, and return the whole history."
        got = attempt(answer, deepcopy(history), hint=hint, given=given) or []
        same(got[: len(history)], history, given=given, hint=hint)
        added = [tidied(message) for message in got[len(history) :]]
        missing = [id for id in ("a1", "b2", "c3") if id not in ran]
        hint = "Add one result for each call that has none, and for no other."
        same(sorted(str(m.get("tool_call_id")) for m in added), missing, given=given, hint=hint)
        hint = 'Each is a tool message whose content is {"error": ...} as JSON.'
        require(all(map(_is_error, added)), given=given, got=added, hint=hint)


@unlogged()
def solve(answer: Any) -> None:
    shop = Shop()

    def ask(model: testing.FakeModel) -> Any:
        shop.ran.clear()
        hint = "Whatever goes wrong with a call becomes its result, and the loop goes on."
        return attempt(answer, model.client, model.model, QUESTION, shop.tools, hint=hint)

    plays_two_rounds(ask, shop)
    stops_after_five(ask)

    gin = testing.call("stock", product="gin")
    for given, bad, words in [
        ("a call to a tool that does not exist", testing.call("lookup"), ""),
        ("arguments that do not parse", testing.call("stock", '{"product": "gi'), "JSON"),
        ("an argument of the wrong type", testing.call("stock", product=7), "product"),
        ("a tool that raises ToolError", testing.call("stock", product="sake"), "gin and rum"),
        ("a tool that raises ConnectionError", testing.call("ledger"), ""),
    ]:
        with scene(f"{given}, beside a good call", [bad, gin], "Nine.") as model:
            same(ask(model), "Nine.", hint="Send the error back, and ask again.")
            error = error_for(model, "call_1", 'A failed call gets {"error": ...} as JSON.')
            require(words in error, got=error, hint="Pass on a ToolError's own words.")
            hint = "Any other exception may hold a secret. Log it, and say only that it failed."
            require(SECRET not in str(model.requests), got=error, hint=hint)
            hint = "One failure must not cost the next call its result."
            same(results_sent(model).get("call_2"), {"bottles": 9}, hint=hint)

    with scene(
        "a whole-looking call in a reply that was cut off", testing.cut_off(gin), "Sorry."
    ) as model:
        text = ask(model)
        same(shop.ran, [], hint="Look at finish_reason before you run anything.")
        error_for(model, "call_1", "A call that is not run still gets an error. Then ask again.")
        same(text, "Sorry.", hint="Return the model's final text.")
    with scene("an answer that was cut off", testing.cut_off("There are ni")) as model:
        same(ask(model), None, hint="Half an answer is no answer: return None.")


def _is_error(message: dict[str, Any]) -> bool:
    content = json.loads(message["content"])
    return message.get("role") == "tool" and isinstance(content, dict) and "error" in content


CHECKS = [answer_all, read_arguments, mend, solve]
