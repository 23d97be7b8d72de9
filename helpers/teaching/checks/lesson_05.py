from typing import Any

from helpers.teaching.expectations import expect, require, schema_says


def order_schema(answer: Any) -> None:
    for value, valid, hint in [
        ({"product": "gin", "gift_note": "Salud"}, True, "Both keys may hold a string."),
        ({"product": "gin"}, False, "In a strict schema, every property is required."),
        ({"product": "gin", "gift_note": None}, True, 'Optional means that "null" is allowed.'),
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
    ]:
        expect(answer, {"finish_reason": reason, "message": message}, gives=gives, hint=hint)


CHECKS = [order_schema, triage, read]
