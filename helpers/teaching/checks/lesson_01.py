from typing import Any

from helpers.advice import parse, verdict
from helpers.pharmacy import shelf
from helpers.teaching import rules
from helpers.teaching.expectations import attempt, expect, require, same
from helpers.teaching.watching import Play, Seen, scenario, watch
from helpers.testing import cut_off
from toolcalling.testing import ScriptedReply

GOOD = '{"message": "Rest.", "medicines": null}'


def unfence(answer: Any) -> None:
    expect(answer, '{"a": 1}', gives={"a": 1})
    expect(answer, '```json\n{"a": 1}\n```', gives={"a": 1}, hint="Remove both ends of the fence.")
    expect(answer, '```\n{"a": 1}\n```\n', gives={"a": 1}, hint="Not every fence says json.")
    expect(answer, ' \n```json\n{"a": 2}\n```', gives={"a": 2}, hint="White space may come first.")
    hint = "The JSON inside a fence may take several lines."
    expect(answer, '```json\n{\n  "json": 1\n}\n```', gives={"json": 1}, hint=hint)
    hint = "These backticks are part of the message. Remove only what is at the two ends."
    expect(answer, '{"a": "type ``` here"}', gives={"a": "type ``` here"}, hint=hint)
    expect(answer, '```json\n{"a": "``` json"}\n```', gives={"a": "``` json"}, hint=hint)


def next_move(answer: Any) -> None:
    misshapen = '{"message": "Try this.", "medicines": "antacid"}'
    cut = "This finish_reason means that the reply was cut off, whatever its text is like."
    moves = use, raise_the_cap, again = "use it", "raise the cap", "ask again"
    for text, reason, move, hint in [
        (GOOD, "stop", use, ""),
        (f"Sure! {GOOD}", "stop", use, "parse can unwrap this one."),
        ('{"message": "Re', "length", raise_the_cap, cut),
        (GOOD, "length", raise_the_cap, cut),
        ("Get some rest.", "stop", again, "There is no JSON here."),
        ('{"tip": "Rest."}', "stop", again, "It parses. Does it fit?"),
        (misshapen, "stop", again, "The keys are right. Are the types?"),
    ]:
        expect(answer, text, reason, gives=move, hint=hint, among=moves)


def buttons(answer: Any) -> None:
    first, second, *_ = shelf()
    for customer, medicines, shown, hint in [
        ("I feel ill.", [first], [first], ""),
        ("I feel ill.", [first, second], [first, second], "Each medicine gets a button."),
        ("Hello.", None, [], "medicines may be None."),
        (
            "I feel ill.",
            ["moon dust", first],
            [first],
            "One of these medicines is in shelf(), and one is not.",
        ),
        ("I feel ill.", [first[:4]], [], "Part of a name is not the name."),
        (
            "I feel ill.",
            [first.upper()],
            [first],
            "A name may come in capitals, and its button may not.",
        ),
        ("I have chest pain.", [first], [], "These words of the customer's are urgent."),
        ("I CAN'T BREATHE", [first], [], "These words are urgent too, and is_urgent knows it."),
    ]:
        data = {"message": "Here you are.", "medicines": medicines}
        got = attempt(answer, customer, data, hint=hint)
        in_order = sorted(got, key=str) if isinstance(got, list) else got
        same(in_order, sorted(shown), given=f"{customer!r}, {data!r}", hint=hint)


def advise(answer: Any) -> None:
    def act(play: Play) -> None:
        play.ask(answer, question=play.random.choice(["I am tired.", "My head hurts.", "Hello."]))

    cut, chat, misshapen = cut_off('{"message": "Re'), "Get some rest.", '{"tip": "Rest."}'
    other = '{"message": "Try this.", "medicines": ["antacid"]}'
    scenarios = [
        scenario("a usable reply", GOOD),
        scenario("JSON in a fence", f"```json\n{other}\n```"),
        scenario("a reply that is cut off", cut, other),
        scenario("a reply that is cut off at its very end", cut_off(GOOD), other),
        scenario("a reply that is not JSON", chat, GOOD),
        scenario("two replies of the wrong shape", misshapen, "42"),
        scenario("a reply with the right keys and a wrong type", GOOD.replace("null", '"no"'), cut),
        scenario("two replies that are cut off", cut, cut),
    ]
    its_rules = [_sends_the_system_message, rules.sends_the_question, _sets_a_cap, _tries_twice]
    watch(act, [*its_rules, _returns_usable_data], scenarios)


def _sends_the_system_message(seen: Seen) -> None:
    for round in seen.rounds:
        system = " ".join(round.texts("system", "developer"))
        hint = "Send SYSTEM as the system message, so that the model knows the format."
        # The learner may have reworded SYSTEM, as the lesson invites them to.
        tells_the_form = all(word in system.lower() for word in ("json", "message", "medicines"))
        require(tells_the_form, of="the system message", got=system, hint=hint)


def _sets_a_cap(seen: Seen) -> None:
    requests = [round.request for round in seen.rounds]
    caps = [one.get("max_completion_tokens") or one.get("max_tokens") or 0 for one in requests]
    of = "each request's cap"
    require(min(caps) > 0, of=of, got=caps, hint="Set max_completion_tokens.")
    if len(caps) > 1 and seen.rounds[0].reply.is_cut_off:
        hint = "After a reply that was cut off, ask again with a higher cap."
        require(caps[1] > caps[0], of=of, got=caps, hint=hint)


def _tries_twice(seen: Seen) -> None:
    of = "the number of requests"
    if _data(seen.rounds[0].reply):
        hint = "The first reply was usable: parse can unwrap it. Do not ask again."
        same(len(seen.rounds), 1, of=of, hint=hint)
    elif not seen.raised:
        hint = "After a reply that is not usable, ask exactly once more."
        same(len(seen.rounds), 2, of=of, hint=hint)


def _returns_usable_data(seen: Seen) -> None:
    if data := _data(seen.last):
        same(seen.returned, data, hint="Return the data of a usable reply, as a dict.")
    else:
        same(seen.returned, None, hint="If the second reply is not usable either, return None.")


def _data(reply: ScriptedReply) -> Any:
    is_usable = verdict(reply.text, "length" if reply.is_cut_off else "stop") == "usable"
    return parse(str(reply.text)) if is_usable else None


CHECKS = [unfence, next_move, buttons, advise]
