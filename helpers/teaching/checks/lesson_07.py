import json
from typing import Any

from helpers.errors import ToolError
from helpers.teaching.checks.samples import FUNCTIONS, asks, call, result, says, tidied
from helpers.teaching.expectations import Wrong, attempt, expect, require, same

GOOD = call("ok", "double", '{"n": 2}')


def answer_all(answer: Any) -> None:
    for bad, hint in [
        (call("bad", "divide", '{"a": 1, "b": 0}'), "A function that raises still needs a result."),
        (call("bad", "shop.lookup", "{}"), "Looking the name up can fail too."),
        (call("bad", "double", '{"n": '), "So can parsing the arguments."),
    ]:
        given = repr([bad, GOOD])
        got = [tidied(m) for m in attempt(answer, [bad, GOOD], FUNCTIONS, hint=hint) or []]
        same([m.get("tool_call_id") for m in got], ["bad", "ok"], given=given, hint=hint)
        require(_is_error(got[0]), given=given, got=got[0], hint='Send {"error": ...} as JSON.')
        expected = result("ok", '{"answer": 4}')
        same(got[1], expected, given=given, hint="The good call keeps its real result.")


def read_arguments(answer: Any) -> None:
    expect(answer, '{"city": "Oslo"}', gives={"city": "Oslo"}, hint="This one is fine.")
    for blank in ("", " \n"):
        expect(answer, blank, gives={}, hint="Empty or blank means no arguments.")
    for text, hint in [
        ('{"city": "Oslo"}{"city": "Lima"}', "Two objects are not one. Do not pick for the model."),
        ('{"city": "Os', "Catch the parser's error, and raise ToolError in its place."),
        ("[1, 2]", "It parses, but it is not an object."),
        ("null", "It parses, but it is not an object."),
    ]:
        try:
            got = repr(answer(text))
        except ToolError:
            continue
        except Exception as error:
            got = type(error).__name__
        raise Wrong(hint, given=repr(text), expected="ToolError", got=got)


def mend(answer: Any) -> None:
    start = [says("Hi", "user"), asks(*(call(id, "f", "{}") for id in ("a1", "b2", "c3")))]
    for ran in (["a1"], [], ["a1", "b2", "c3"]):
        history = start + [result(id) for id in ran]
        given = f"calls a1, b2 and c3, with results for {ran}"
        hint = "Keep every message that is there, and return the whole history."
        got = attempt(answer, list(history), hint=hint, given=given) or []
        same(got[: len(history)], history, given=given, hint=hint)
        added = [tidied(message) for message in got[len(history) :]]
        missing = [id for id in ("a1", "b2", "c3") if id not in ran]
        hint = "Add one result for each call that has none, and for no other."
        same([m.get("tool_call_id") for m in added], missing, given=given, hint=hint)
        hint = 'Each is a tool message whose content is {"error": ...} as JSON.'
        require(all(map(_is_error, added)), given=given, got=added, hint=hint)


def _is_error(message: dict[str, Any]) -> bool:
    content = json.loads(message["content"])
    return message.get("role") == "tool" and isinstance(content, dict) and "error" in content


CHECKS = [answer_all, read_arguments, mend]
