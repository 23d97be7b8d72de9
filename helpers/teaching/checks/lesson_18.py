import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ValidationError

from helpers.teaching import rules
from helpers.teaching.checks.lesson_17 import search_help
from helpers.teaching.expectations import Wrong, attempt, require, same
from helpers.teaching.scripts import ends_in_stop
from helpers.teaching.watching import Play, Seen, scenario, watch
from toolcalling import Tool
from toolcalling.testing import call, cut_off, reasoning, refusal

RIGHT = {"text": "It is 2,990 pesos.", "sources": ["delivery.md#1"]}


def answer_type(answer: Any) -> None:
    returned = {"a.md#1", "b.md#1"}
    made = attempt(answer, returned)
    is_a_model = isinstance(made, type) and issubclass(made, BaseModel)
    require(is_a_model, got=made, hint="Return the pydantic class itself.")

    def judges(sources: list[str], bad: str | None, hint: str) -> None:
        given = f"sources={sources}, when {sorted(returned)} have been returned"
        try:
            got = made(text="Hello.", sources=sources).model_dump()
        except ValidationError as error:
            reasons = " ".join(problem["msg"] for problem in error.errors())
            require(bad, given=given, got=f"rejected: {reasons}", hint=hint)
            hint = "Name the bad id in the error, so that the model can correct it."
            return require(str(bad) in reasons, given=given, got=reasons, hint=hint)
        require(not bad, given=given, got="accepted", hint=hint)
        hint = "Keep the text and the sources as they are. A validator must return the value."
        same(got, {"text": "Hello.", "sources": sources}, given=given, hint=hint)

    judges(["a.md#1"], None, "")
    judges(["b.md#1", "a.md#1"], None, "Accept any ids that were returned.")
    judges([], None, "Accept an empty list.")
    judges(["c.md#1"], "c.md#1", "Reject an id that was not returned.")
    judges(["a.md#1", "c.md#1"], "c.md#1", "Check every id in the list.")
    returned.add("c.md#1")
    judges(["c.md#1"], None, "The set grows with each search, so do not copy it.")


def _when_formatted(step: Any) -> list[Callable[[dict[str, Any]], Any]]:
    """Two replies: words while the model is free, and this step once it is held to a format."""
    return [lambda request: step if request.get("response_format") else RIGHT["text"]] * 2


def _formats_only_the_last_request(seen: Seen) -> None:
    is_due = False
    for round in seen.rounds:
        form = round.request.get("response_format")
        if form and not is_due:
            raise Wrong(
                "Send no response_format until the model has given a whole answer in words."
            )
        if is_due:
            fields = ((form or {}).get("json_schema") or {}).get("schema", {}).get("properties", {})
            hint = "After the answer in words, send Answer's schema as the response_format."
            same(sorted(fields), ["sources", "text"], of="the format's fields", hint=hint)
            require(round.is_last, got="another request", hint="Ask for the format only once.")
            hint = "End that request with a user message that asks for JSON."
            require(round.messages[-1].get("role") == "user", got=round.messages[-1], hint=hint)
            return
        is_due = not (round.calls or round.reply.is_cut_off or round.reply.refusal)
    if is_due and not seen.raised:
        raise Wrong("After the answer in words, send one more request, with the format.")


def _returns_an_answer_or_none(seen: Seen) -> None:
    if seen.last.is_cut_off:
        same(seen.returned, None, hint="Return None for a reply that was cut off.")
    elif seen.rounds[-1].request.get("response_format") and seen.last.text == json.dumps(RIGHT):
        got = seen.returned.model_dump() if isinstance(seen.returned, BaseModel) else seen.returned
        hint = "Return an Answer, made from the last reply."
        require(got is not seen.returned and got == RIGHT, got=seen.returned, hint=hint)
    else:
        hint = "Return None if the last reply is not a valid Answer."
        require(not seen.raised, got="an exception", hint=hint)
        same(seen.returned, None, hint=hint)


def typed_answer(answer: Any) -> None:
    tool = Tool.from_function(search_help)

    def act(play: Play) -> None:
        question = play.random.choice(["What does delivery cost?", "Is delivery free?"])
        play.ask(answer, question=question, tool=tool)

    def offers_the_tool(seen: Seen) -> None:
        same(list(seen.rounds[0].tools), [tool.name], of="the tools", hint="Offer the tool.")
        rules.lets_the_model_choose(seen)

    search, right = call("search_help", query="delivery"), json.dumps(RIGHT)
    scenarios = [
        scenario("a search, and then an answer", search, *_when_formatted(right)),
        scenario(
            "two searches", search, call("search_help", query="hours"), *_when_formatted(right)
        ),
        scenario("a call that ends in stop", ends_in_stop(search), *_when_formatted(right)),
        scenario("words that are cut off", search, cut_off("It is 2,")),
        scenario("JSON that is cut off", search, *_when_formatted(cut_off(right))),
        scenario("JSON with no sources", search, *_when_formatted('{"text": "Free."}')),
        scenario("a refusal of the format", search, *_when_formatted(refusal("No."))),
    ]
    its_rules = [
        offers_the_tool,
        rules.reads_the_calls,
        _formats_only_the_last_request,
        rules.sends_the_question,
        rules.keeps_the_calls,
        rules.keeps_the_words,
        _returns_an_answer_or_none,
    ]
    watch(act, its_rules, scenarios)


def _tries_each_cap_in_turn(seen: Seen) -> None:
    caps = seen.given["caps"]
    for round in seen.rounds:
        require("input" in round.request, got="Chat Completions", hint="Use the Responses API.")
    if any(not round.reply.is_cut_off for round in seen.rounds[:-1]):
        raise Wrong("Ask again only after a reply that was cut off.")
    sent = [round.request.get("max_output_tokens") for round in seen.rounds]
    hint = "Send each cap in turn as max_output_tokens, and stop when there are no more."
    same(sent, caps[: len(sent)], of="the caps", hint=hint)
    for round in seen.rounds:
        hint = "Start each try afresh, without the reply that was cut off."
        same(round.texts("assistant"), [], of="the model's words in the request", hint=hint)
    if seen.last.is_cut_off and not seen.raised:
        same(sent, caps, of="the caps", hint="After a reply that was cut off, try the next cap.")


def with_room_to_think(answer: Any) -> None:
    def act(play: Play) -> None:
        question = play.random.choice(["Which wine goes with fish?", "Is 91 a prime?"])
        play.ask(answer, question=question, caps=sorted(play.random.sample(range(100, 999), 3)))

    thought = reasoning("Let me see.")
    whole: Any = [thought, "This one."]
    half, none = cut_off([thought, "This"]), cut_off(thought)
    scenarios = [
        scenario("an answer at once", whole),
        scenario("reasoning that uses the whole cap", none, whole),
        scenario("an answer that is cut off", half, whole),
        scenario("no cap is enough", none, half, half, half),
        scenario("a refusal", refusal("No.")),
    ]
    its_rules = [_tries_each_cap_in_turn, rules.sends_the_question, rules.returns_the_text]
    watch(act, its_rules, scenarios)


CHECKS = [answer_type, typed_answer, with_room_to_think]
