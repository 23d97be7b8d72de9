from typing import Any

from helpers.teaching.checks.samples import asks, call, says
from helpers.teaching.expectations import attempt, expect, predicted, require, same


def with_json_word(answer: Any) -> None:
    for text in ("Answer in JSON.", "answer in json"):
        messages = [says("Be kind.", "system"), says(text, "user")]
        expect(answer, messages, gives=messages, hint="The word is there, in one case or another.")
    for messages in ([says("Hello", "user")], [asks(call("a1", "f", "{}"))]):
        hint = "Put a system message that says JSON in front. A content may be None."
        got = attempt(answer, theirs := list(messages), hint=hint)
        kept = isinstance(got, list) and got[1:] == messages
        added = kept and got[0].get("role") == "system" and "json" in got[0]["content"].lower()
        require(added, given=repr(messages), got=got, hint=hint)
        hint = "Build a new list, and leave the caller's as it was."
        same(theirs, messages, given="the caller's list, afterwards", hint=hint)


def predictions(answer: Any) -> None:
    predicted(
        answer,
        a=("wrong shape", "An empty object is valid JSON. Does it have our keys?"),
        b=("cut off", "Which of the three questions comes first?"),
        c=("usable", "verdict checks form. It has never heard of the shelf."),
        d=("wrong shape", 'null is nothing, but "null" is a string.'),
    )


def key_problems(answer: Any) -> None:
    schema = {"properties": {"a": {}, "b": {}, "note": {}}, "required": ["b", "a"]}
    for data, missing, extra, hint in [
        ({"a": 1, "b": 2}, [], [], "note is not required, so it is not missing."),
        ({"a": 1, "b": None}, [], [], "A key that holds None is still there."),
        ({"z": 1, "y": 2}, ["a", "b"], ["y", "z"], "Sort both lists."),
        ({"a": 1, "b": 2, "note": 3}, [], [], "note is in properties, so it is not extra."),
    ]:
        expect(answer, data, schema, gives={"missing": missing, "extra": extra}, hint=hint)


CHECKS = [with_json_word, predictions, key_problems]
