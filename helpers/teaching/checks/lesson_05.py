from typing import Any

from helpers.teaching.checks.samples import texts_sent
from helpers.teaching.expectations import attempt, expect, require, same, schema_says
from helpers.teaching.scenes import scene
from helpers.testing import cut_off, refusal
from toolcalling.testing.steps import Step


def order_schema(answer: Any) -> None:
    for value, valid, hint in [
        ({"product": "gin", "gift_note": "Salud"}, True, "Both keys may hold a string."),
        ({"product": "gin"}, False, "In a strict schema, every property is required."),
        ({"product": "gin", "gift_note": None}, True, 'Optional means that "null" is allowed.'),
        ({"gift_note": None}, False, "In a strict schema, every property is required."),
        ("gin", False, 'The top level has the type "object".'),
        ({"product": None, "gift_note": None}, False, "product is not optional."),
        ({"product": "gin", "gift_note": 7}, False, "gift_note is a string or null."),
        ({"product": "gin", "gift_note": "", "x": 1}, False, "Close it: additionalProperties."),
    ]:
        schema_says(answer, value, valid=valid, hint=hint)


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
        ({"content": '{"a": 1}'}, "stop", ("ok", {"a": 1}), "Only content is always there."),
        ({"content": "{}", "refusal": None}, "stop", ("ok", {}), "A refusal of None is none."),
        ({"content": None, "refusal": "No."}, "stop", ("refused", "No."), "Look at refusal first."),
        ({"content": '{"a'}, "length", ("cut off", None), "Check finish_reason, then parse."),
        ({"content": "{} "}, "length", ("cut off", None), "Go by finish_reason, not the text."),
        ({"content": None}, "length", ("cut off", None), "No content is not always a refusal."),
    ]:
        expect(answer, {"finish_reason": reason, "message": message}, gives=gives, hint=hint)


def pick(answer: Any) -> None:
    def ask(model: Any, hint: str, names: tuple[str, ...] = ("antacid", "zinc")) -> Any:
        return attempt(answer, model.client, model.model, "Heartburn.", list(names), hint=hint)

    for names in [("antacid", "zinc"), ("chalk", "mint")]:
        given = f"the names {list(names)}, and a model that picks the first"
        with scene(given, f'{{"medicine": "{names[0]}"}}') as model:
            hint = "Build the schema from names, and return the name that the model picks."
            same(ask(model, hint, names), names[0], hint=hint)
            require(model.requests, got="no request", hint=hint)
            _allows_only(names, model.requests[0])
    cases: list[tuple[str, Step, str]] = [
        ("picks nothing", '{"medicine": null}', "Where the model picks nothing, return None."),
        ("refuses", refusal("I cannot help."), "A refusal has no content to parse."),
        ("is cut off", cut_off('{"medicine": "ant'), "No schema makes a model stop in time."),
    ]
    for given, step, hint in cases:
        with scene(f"a model that {given}", step) as model:
            same(ask(model, hint), None, hint=hint)


def _allows_only(names: tuple[str, ...], body: dict[str, Any]) -> None:
    hint = "Send the customer's words as the user message."
    require("Heartburn." in texts_sent(body, "user"), got=body["messages"], hint=hint)
    form = body.get("response_format") or {}
    hint = 'Send a response_format of the type json_schema, with "strict": True.'
    require(form.get("json_schema", {}).get("strict") is True, got=form, hint=hint)
    schema = form["json_schema"]["schema"]
    for name in names:
        hint = "The one property, medicine, has to allow each of the names."
        schema_says(schema, {"medicine": name}, valid=True, hint=hint)
    for other, valid, hint in [
        (None, True, "Leave a way to say none: allow null in the type, and in the enum too."),
        ("ibuprofen", False, "Allow only the names that you are given, with an enum."),
    ]:
        schema_says(schema, {"medicine": other}, valid=valid, hint=hint)


CHECKS = [order_schema, triage, read, pick]
