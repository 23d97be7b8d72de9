import json
from typing import Any

from helpers.teaching import rules
from helpers.teaching.checks.samples import may_be_strict
from helpers.teaching.expectations import attempt, require, same, schema_says
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import cut_off, refusal


def order_schema(answer: Any) -> None:
    for value, valid, hint in [
        ({"product": "gin", "gift_note": "Salud"}, True, ""),
        ({"product": "gin"}, False, "In a strict schema, every property is required."),
        ({"product": "gin", "gift_note": None}, True, 'Optional means that "null" is allowed.'),
        ({"gift_note": None}, False, "In a strict schema, every property is required."),
        ("gin", False, 'The top level has the type "object".'),
        ({"product": 7, "gift_note": None}, False, "product is a string."),
        ({"product": None, "gift_note": None}, False, "product is not optional."),
        ({"product": "gin", "gift_note": 7}, False, "gift_note is a string or null."),
        ({"product": "gin", "gift_note": "", "x": 1}, False, "Close it: additionalProperties."),
    ]:
        schema_says(answer, value, valid=valid, hint=hint)
    may_be_strict(answer)
    top = {key: answer.get(key) for key in ("type", "additionalProperties")}
    hint = "OpenAI looks for these very keywords, at the top level."
    same(top, {"type": "object", "additionalProperties": False}, of="the top level", hint=hint)
    fields = sorted(answer.get("properties", {}))
    same(
        sorted(answer.get("required", [])),
        fields,
        of="required",
        hint="In a strict schema, every property is required.",
    )


def triage(answer: Any) -> None:
    schema = answer.model_json_schema()
    for action in ("sell", "refer", "chat"):
        value = {"action": action, "medicine": "antacid"}
        schema_says(schema, value, valid=True, hint="Put all three actions in the Literal.")
    for other, valid, hint in [
        ({"action": "refer", "medicine": None}, True, "Let medicine be None."),
        ({"action": "dance", "medicine": None}, False, "A plain str allows any action at all."),
        ({"action": None, "medicine": None}, False, "Only medicine may be None."),
        ({"action": "sell", "medicine": 7}, False, "medicine is a string or None."),
    ]:
        schema_says(schema, other, valid=valid, hint=hint)
    required = schema.get("required", [])
    hint = "A field with a default is not required. Remove the default."
    require(len(required) == 2, given="the required fields", got=required, hint=hint)


def read(answer: Any) -> None:
    for message, reason, gives, hint in [
        ({"content": '{"b": 2}', "refusal": None}, "stop", ("ok", {"b": 2}), ""),
        ({"content": '{"a": 1}'}, "stop", ("ok", {"a": 1}), "Only content is always there."),
        ({"content": "{}", "refusal": None}, "stop", ("ok", {}), "An empty object is data too."),
        ({"content": None, "refusal": "No."}, "stop", ("refused", "No."), "Look at refusal first."),
        ({"content": '{"a'}, "length", ("cut off", None), "Check finish_reason, then parse."),
        ({"content": "{} "}, "length", ("cut off", None), "Go by finish_reason, not the text."),
        ({"content": None}, "length", ("cut off", None), "No content is not always a refusal."),
    ]:
        choice = {"finish_reason": reason, "message": message}
        given = repr(choice)
        got = attempt(answer, choice, hint=hint)
        # Each hint is about telling the three endings apart, and not about how one is written.
        others = [(ending,) for ending in ("ok", "refused", "cut off") if ending != gives[0]]
        is_another = isinstance(got, tuple) and got[:1] in others
        same(got, gives, given=given, hint=hint if is_another else "")


def pick(answer: Any) -> None:
    def act(play: Play) -> None:
        names = ["antacid", "zinc", *play.random.sample(["chalk", "mint", "honey"], 2)]
        play.random.shuffle(names)
        play.ask(answer, question=play.random.choice(["Heartburn.", "A cold."]), names=names)

    scenarios = [
        scenario("a model that picks a name", '{"medicine": "antacid"}'),
        scenario("a model that picks a name", '{"medicine": "zinc"}'),
        scenario("a model that picks nothing", '{"medicine": null}'),
        scenario("a refusal", refusal("I cannot help.")),
        scenario("a reply that is cut off", cut_off('{"medicine": "ant')),
        scenario("a reply that is cut off at its very end", cut_off('{"medicine": "zinc"}')),
    ]
    its_rules = [rules.makes_one_request, rules.sends_the_question, _allows_only_the_names]
    watch(act, [*its_rules, _returns_the_pick], scenarios)


def _allows_only_the_names(seen: Seen) -> None:
    form = seen.rounds[0].request.get("response_format") or {}
    hint = 'Send a response_format of the type json_schema, with "strict": True.'
    require(form.get("json_schema", {}).get("strict") is True, got=form, hint=hint)
    schema = form["json_schema"]["schema"]
    may_be_strict(schema)
    for name in seen.given["names"]:
        hint = "The one property, medicine, has to allow each of the names."
        schema_says(schema, {"medicine": name}, valid=True, hint=hint)
    hint = "Leave a way to say none: allow null in the type, and in the enum too."
    schema_says(schema, {"medicine": None}, valid=True, hint=hint)
    field = schema["properties"]["medicine"]
    hint = "OpenAI wants a type for each property, beside its enum."
    require({"type", "anyOf", "$ref"} & set(field), got=field, hint=hint)
    for other in sorted({"ibuprofen", "chalk", "mint", "honey"} - set(seen.given["names"])):
        hint = "Allow only the names that you are given, with an enum."
        schema_says(schema, {"medicine": other}, valid=False, hint=hint)


def _returns_the_pick(seen: Seen) -> None:
    if seen.last.refusal:
        hint = "A refusal has no content to parse. Return None."
        same(seen.raised or seen.returned, None, hint=hint)
    elif seen.last.is_cut_off:
        hint = "No schema makes a model stop in time. Look at finish_reason, and return None."
        same(seen.raised or seen.returned, None, hint=hint)
    else:
        hint = "Return what the model gave as medicine: a name, or None."
        same(seen.returned, json.loads(str(seen.last.text))["medicine"], hint=hint)


CHECKS = [order_schema, triage, read, pick]
