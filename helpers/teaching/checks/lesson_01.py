from typing import Any

from helpers.pharmacy import shelf
from helpers.teaching.expectations import expect


def unfence(answer: Any) -> None:
    expect(answer, '{"a": 1}', gives={"a": 1}, hint="A reply with no fence must still work.")
    expect(answer, '```json\n{"a": 1}\n```', gives={"a": 1}, hint="Remove both ends of the fence.")
    expect(answer, '```\n{"a": 1}\n```\n', gives={"a": 1}, hint="Not every fence says json.")
    hint = "These backticks are part of the message. Remove only what is at the two ends."
    expect(answer, '{"a": "type ``` here"}', gives={"a": "type ``` here"}, hint=hint)
    expect(answer, '```json\n{"a": "``` json"}\n```', gives={"a": "``` json"}, hint=hint)


def next_move(answer: Any) -> None:
    good = '{"message": "Rest.", "medicines": null}'
    expect(answer, good, "stop", gives="use it", hint="This is complete, parses and fits.")
    expect(answer, f"Sure! {good}", "stop", gives="use it", hint="parse can unwrap this one.")
    hint = "Look at finish_reason before you look at the text."
    expect(answer, '{"message": "Re', "length", gives="raise the cap", hint=hint)
    expect(answer, "Get some rest.", "stop", gives="ask again", hint="There is no JSON here.")
    expect(answer, '{"tip": "Rest."}', "stop", gives="ask again", hint="It parses. Does it fit?")


def buttons(answer: Any) -> None:
    stocked = next(iter(shelf()))
    for customer, medicines, shown, hint in [
        ("I feel ill.", [stocked], [stocked], "This one is on the shelf."),
        ("Hello.", None, [], "medicines may be None."),
        ("I feel ill.", ["moon dust", stocked], [stocked], "Keep only what is in shelf()."),
        ("I feel ill.", [stocked.upper()], [stocked], "Lower-case a name before you look it up."),
        ("I have chest pain.", [stocked], [], "Ask is_urgent about the customer's own words."),
    ]:
        data = {"message": "Here you are.", "medicines": medicines}
        expect(answer, customer, data, gives=shown, hint=hint)


CHECKS = [unfence, next_move, buttons]
