from typing import Any

from helpers.pharmacy import shelf
from helpers.teaching.checks.samples import texts_sent
from helpers.teaching.expectations import attempt, expect, require, same
from helpers.teaching.scenes import scene
from helpers.testing import cut_off

GOOD = '{"message": "Rest.", "medicines": null}'
DATA = {"message": "Rest.", "medicines": None}


def unfence(answer: Any) -> None:
    expect(answer, '{"a": 1}', gives={"a": 1}, hint="A reply with no fence must still work.")
    expect(answer, '```json\n{"a": 1}\n```', gives={"a": 1}, hint="Remove both ends of the fence.")
    expect(answer, '```\n{"a": 1}\n```\n', gives={"a": 1}, hint="Not every fence says json.")
    hint = "The JSON inside a fence may take several lines."
    expect(answer, '```json\n{\n  "json": 1\n}\n```', gives={"json": 1}, hint=hint)
    hint = "These backticks are part of the message. Remove only what is at the two ends."
    expect(answer, '{"a": "type ``` here"}', gives={"a": "type ``` here"}, hint=hint)
    expect(answer, '```json\n{"a": "``` json"}\n```', gives={"a": "``` json"}, hint=hint)


def next_move(answer: Any) -> None:
    expect(answer, GOOD, "stop", gives="use it", hint="This is complete, parses and fits.")
    expect(answer, f"Sure! {GOOD}", "stop", gives="use it", hint="parse can unwrap this one.")
    hint = "Look at finish_reason before you look at the text."
    expect(answer, '{"message": "Re', "length", gives="raise the cap", hint=hint)
    expect(answer, GOOD, "length", gives="raise the cap", hint=hint)
    expect(answer, "Get some rest.", "stop", gives="ask again", hint="There is no JSON here.")
    expect(answer, '{"tip": "Rest."}', "stop", gives="ask again", hint="It parses. Does it fit?")
    misshapen = '{"message": "Try this.", "medicines": "antacid"}'
    expect(answer, misshapen, "stop", gives="ask again", hint="The keys are right. Are the types?")


def buttons(answer: Any) -> None:
    first, second, *_ = shelf()
    for customer, medicines, shown, hint in [
        ("I feel ill.", [first], [first], "This one is on the shelf."),
        ("I feel ill.", [first, second], [first, second], "Each medicine gets a button."),
        ("Hello.", None, [], "medicines may be None."),
        ("I feel ill.", ["moon dust", first], [first], "Keep only what is in shelf()."),
        ("I feel ill.", [first[:4]], [], "Part of a name is not the name."),
        ("I feel ill.", [first.upper()], [first], "Lower-case a name before you look it up."),
        ("I have chest pain.", [first], [], "Ask is_urgent about the customer's own words."),
        ("I CAN'T BREATHE", [first], [], "There is more than one urgent phrase. Ask is_urgent."),
    ]:
        data = {"message": "Here you are.", "medicines": medicines}
        got = attempt(answer, customer, data, hint=hint)
        is_right = isinstance(got, list) and sorted(got) == sorted(shown)
        require(is_right, given=f"{customer!r}, {data!r}", got=got, hint=hint)


def advise(answer: Any) -> None:
    def ask(model: Any, hint: str) -> Any:
        return attempt(answer, model.client, model.model, "I am tired.", hint=hint)

    with scene("a model whose first reply is usable", GOOD) as model:
        hint = "Return the data, as a dict, as soon as a reply is usable."
        same(ask(model, hint), DATA, hint=hint)
        require(model.requests, got="no request", hint=hint)
        [body] = model.requests
        hint = "Send SYSTEM as the system message, so that the model knows the format."
        system = texts_sent(body, "system", "developer")
        require("json" in system.lower(), got=system, hint=hint)
        hint = "Send the customer's words as the user message."
        require("I am tired." in texts_sent(body, "user"), got=texts_sent(body, "user"), hint=hint)
        require(_cap(body), got=list(body), hint="Set max_completion_tokens.")
    with scene("a model that puts its JSON in a fence", f"```json\n{GOOD}\n```") as model:
        hint = "This reply is usable, and parse can unwrap it."
        same(ask(model, hint), DATA, hint=hint)
    with scene("a model that is cut off the first time", cut_off('{"message": "Re'), GOOD) as model:
        hint = "After a reply that was cut off, ask again with a higher cap."
        same(ask(model, hint), DATA, hint=hint)
        caps = [_cap(body) for body in model.requests]
        require(caps[-1] > caps[0], got=caps, hint=hint)
    with scene("a model that chats the first time", "Get some rest.", GOOD) as model:
        hint = "After a reply that is not JSON, ask once more."
        same(ask(model, hint), DATA, hint=hint)
    with scene("a model that never finds the shape", '{"tip": "Rest."}', "42") as model:
        hint = "These parse, but do not fit. After two such replies, return None."
        same(ask(model, hint), None, hint=hint)
        same(len(model.requests), 2, hint="A reply of the wrong shape gets a second request too.")


def _cap(body: dict[str, Any]) -> int:
    return int(body.get("max_completion_tokens") or body.get("max_tokens") or 0)


CHECKS = [unfence, next_move, buttons, advise]
