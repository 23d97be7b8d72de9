import json
from typing import Any

from helpers.teaching import rules
from helpers.teaching.checks.samples import asks, call, says
from helpers.teaching.expectations import attempt, expect, predicted, require, same
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import cut_off


def with_json_word(answer: Any) -> None:
    plain = [says("Answer in JSON.", "system")]
    expect(answer, plain, gives=plain)
    hint = "The word is there. It may be in any message, in upper or lower case."
    for system, user in [("Be kind.", "Answer in JSON."), ("answer in json", "Hi"), ("", "Json!")]:
        messages = [says(system, "system"), says(user, "user")]
        expect(answer, messages, gives=messages, hint=hint)
    for messages, hint in [
        ([says("Hello", "user")], "Put a system message that says JSON in front."),
        ([says("Be kind.", "system")], "Add a message, and leave the others as they are."),
        ([asks(call("a1", "to_json", "{}"))], "Look only at content, which may be None."),
    ]:
        theirs = list(messages)
        got = attempt(answer, theirs, hint=hint)
        kept = isinstance(got, list) and got[1:] == messages
        added = kept and got[0].get("role") == "system" and "json" in got[0]["content"].lower()
        require(added, given=repr(messages), got=got, hint=hint)
        hint = "Build a new list, and leave the caller's as it was."
        same(theirs, messages, given="the caller's list, afterwards", hint=hint)


def predictions(answer: Any) -> None:
    predicted(
        answer,
        among=["usable", "cut off", "not JSON", "wrong shape"],
        a=("wrong shape", "An empty object is valid JSON. Does it have our keys?"),
        b=("cut off", "Which of the three questions comes first?"),
        c=("usable", "verdict checks form. It has never heard of the shelf."),
        d=("wrong shape", 'null is nothing, but "null" is a string.'),
    )


def key_problems(answer: Any) -> None:
    schema = {"properties": {"a": {}, "b": {}, "note": {}}, "required": ["b", "a"]}
    simple = {"properties": {"a": {}}, "required": ["a"]}
    expect(answer, {"x": 1}, simple, gives={"missing": ["a"], "extra": ["x"]})
    for data, missing, extra, hint in [
        ({"a": 1, "b": 2}, [], [], "note is not required, so it is not missing."),
        ({"a": 1, "b": None}, [], [], "A key that holds None is still there."),
        ({}, ["a", "b"], [], "Sort both lists."),
        (dict.fromkeys("zyxwvutsb"), ["a"], list("stuvwxyz"), "Sort both lists."),
        ({"a": 1, "b": 2, "note": 3}, [], [], "note is in properties, so it is not extra."),
    ]:
        expect(answer, data, schema, gives={"missing": missing, "extra": extra}, hint=hint)


def read_order(answer: Any) -> None:
    def act(play: Play) -> None:
        play.ask(answer, question=f"I will take {play.random.randint(2, 9)} of antacid, please.")

    good = '{"medicine": "antacid", "boxes": 2}'
    scenarios = [
        scenario("a reply in the right shape", good),
        scenario("the keys in another order", '{"boxes": 12, "medicine": "zinc"}'),
        scenario("a reply that is cut off", cut_off('{"medicine": "ant')),
        scenario("a reply that runs on in white space", cut_off(good + "\n" * 3)),
        scenario("a key left out", '{"medicine": "antacid"}'),
        scenario("a key left out", '{"boxes": 2}'),
        scenario("a key renamed", '{"medicine": "antacid", "n": 2}'),
        scenario("a key added", good[:-1] + ', "dose": 9}'),
        scenario("boxes in words", good.replace("2", '"two"')),
        scenario("boxes as a string of digits", good.replace("2", '"2"')),
        scenario("half a box", good.replace("2", "2.5")),
        scenario("boxes as true", good.replace("2", "true")),
        scenario("no number of boxes", good.replace("2", "null")),
        scenario("no medicine", good.replace('"antacid"', "null")),
        scenario("a list of medicines", good.replace('"antacid"', '["antacid"]')),
    ]
    its_rules = [rules.makes_one_request, rules.sends_the_question, _asks_for_the_shape]
    watch(act, [*its_rules, _returns_only_the_shape], scenarios)


def _asks_for_the_shape(seen: Seen) -> None:
    [round] = seen.rounds
    form, hint = round.request.get("response_format"), "Turn on JSON mode, with response_format."
    same(form, {"type": "json_object"}, of="response_format", hint=hint)
    prompt = " ".join(round.texts())
    hint = "JSON mode knows nothing of your keys. Name medicine and boxes in the prompt."
    require("medicine" in prompt and "boxes" in prompt, of="the prompt", got=prompt, hint=hint)


def _returns_only_the_shape(seen: Seen) -> None:
    if seen.last.is_cut_off:
        hint = "JSON mode does not promise to finish. Look at finish_reason first, and return None."
        return same(seen.raised or seen.returned, None, hint=hint)
    data = json.loads(str(seen.last.text))
    if set(data) != {"medicine", "boxes"}:
        hint = "Accept those two keys and no others. Otherwise return None."
    elif not isinstance(data["medicine"], str):
        hint = "medicine has to be a string. Otherwise return None."
    elif isinstance(data["boxes"], bool):
        hint = "isinstance counts True as an int. Test type(value) is int, and return None."
    elif not isinstance(data["boxes"], int):
        hint = "boxes has to be an int. Otherwise return None."
    else:
        return same(seen.returned, data, hint="Return the reply's JSON as a dict.")
    same(seen.raised or seen.returned, None, hint=hint)


CHECKS = [with_json_word, predictions, key_problems, read_order]
