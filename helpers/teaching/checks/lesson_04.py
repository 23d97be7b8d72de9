from typing import Any

from helpers.teaching.checks.samples import asks, call, says, texts_sent
from helpers.teaching.expectations import attempt, expect, predicted, require, same
from helpers.teaching.scenes import scene
from helpers.testing import cut_off
from toolcalling.testing.steps import Step


def with_json_word(answer: Any) -> None:
    hint = "The word is there. It may be in any message, in upper or lower case."
    for system, user in [("Be kind.", "Answer in JSON."), ("answer in json", "Hi"), ("", "Json!")]:
        messages = [says(system, "system"), says(user, "user")]
        expect(answer, messages, gives=messages, hint=hint)
    for messages, hint in [
        ([says("Hello", "user")], "Put a system message that says JSON in front."),
        ([says("Be kind.", "system")], "Add a message, and leave the others as they are."),
        ([asks(call("a1", "to_json", "{}"))], "Look only at content, which may be None."),
    ]:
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
        ({}, ["a", "b"], [], "Sort both lists."),
        (dict.fromkeys("zyxwvutsb"), ["a"], list("stuvwxyz"), "Sort both lists."),
        ({"a": 1, "b": 2, "note": 3}, [], [], "note is in properties, so it is not extra."),
    ]:
        expect(answer, data, schema, gives={"missing": missing, "extra": extra}, hint=hint)


def read_order(answer: Any) -> None:
    def ask(model: Any, hint: str) -> Any:
        return attempt(answer, model.client, model.model, "Two of antacid, please.", hint=hint)

    good = '{"medicine": "antacid", "boxes": 2}'
    with scene("a model that answers in the right shape", good) as model:
        hint = "Return the reply's JSON as a dict."
        same(ask(model, hint), {"medicine": "antacid", "boxes": 2}, hint=hint)
        require(model.requests, got="no request", hint=hint)
        [body] = model.requests
        form = body.get("response_format")
        same(form, {"type": "json_object"}, hint="Turn on JSON mode, with response_format.")
        prompt = texts_sent(body)
        hint = "Send the customer's words as the user message."
        require("Two of antacid" in texts_sent(body, "user"), got=prompt, hint=hint)
        hint = "JSON mode knows nothing of your keys. Name medicine and boxes in the prompt."
        require("medicine" in prompt and "boxes" in prompt, got=prompt, hint=hint)
    cases: list[tuple[str, Step, str]] = [
        ("is cut off", cut_off('{"medicine": "ant'), "JSON mode does not promise to finish."),
        ("runs on in white space", cut_off(good + "\n" * 3), "Go by finish_reason, not the text."),
        ("leaves a key out", '{"medicine": "antacid"}', "It parses. Does it have both keys?"),
        ("renames a key", '{"medicine": "antacid", "n": 2}', "It parses. Does it have both keys?"),
        ("adds a key", good[:-1] + ', "dose": 9}', "Accept those two keys and no others."),
    ]
    for given, step, hint in cases:
        with scene(f"a model that {given}", step) as model:
            same(ask(model, hint), None, hint=hint)


CHECKS = [with_json_word, predictions, key_problems, read_order]
