"""`output_type`, on both assistants and both APIs."""

import json
from datetime import date

import pytest
from pydantic import BaseModel, RootModel, field_validator
from support.drivers import DRIVERS

from toolcalling import Assistant, CourseError, Tool
from toolcalling.history import Correction
from toolcalling.testing import FakeModel, call, cut_off, refusal


class Answer(BaseModel):
    city: str
    on: date | None = None
    nights: int = 1

    @field_validator("city")
    @classmethod
    def is_real(cls, city):
        if city == "Atlantis":
            raise ValueError("no such city")
        return city


OSLO = '{"city": "Oslo"}'


def look():
    return "Oslo"


@pytest.fixture(params=[(driver, api) for driver in DRIVERS for api in ("chat", "responses")])
def make(request):
    driver, api = request.param

    def make(*script, tools=(look,), needs_approval=False, output_type=Answer, **options):
        model = FakeModel(script)
        client = model.client if driver == "sync" else model.async_client
        offered = [Tool.from_function(one, needs_approval=needs_approval) for one in tools]
        options |= {"api": api, "output_type": output_type}
        return DRIVERS[driver](client, model.model, offered, **options), model

    return make


def is_held_to_a_format(body):
    return "response_format" in body or "format" in body.get("text", {})


@pytest.mark.parametrize("stream", [False, True])
def test_it_works_where_a_format_stops_tool_calls(make, stream):
    def small_model(body):
        if is_held_to_a_format(body):
            return '{"city": "Oslo", "on": "2027-01-02", "nights": null}'
        return "It is Oslo." if "call_1" in str(body) else call("look")

    assistant, model = make(*[small_model] * 3)
    reply = assistant.ask("Where?", stream)
    assert (reply.stop, reply.output) == ("done", Answer(city="Oslo", on=date(2027, 1, 2)))
    assert list(map(is_held_to_a_format, model.requests)) == [False, False, True]
    assert not any("tool_choice" in body for body in model.requests)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("not json", "not one JSON object"),
        (" ", "it is empty"),
        (OSLO + OSLO, "not one JSON object"),
        ("{}", "'city' is a required"),
        ('{"city": "Oslo", "nigths": 3}', "nigths: there is no such field"),
        ('{"city": "Atlantis"}', "city: Value error, no such city"),
    ],
)
def test_an_answer_that_does_not_fit_goes_back_and_is_never_done(make, text, reason):
    assistant, model = make(text, text, f"```json\n{OSLO}\n```", max_steps=2)
    reply = assistant.ask("Where?")
    assert (reply.stop, reply.output) == ("max_steps", None)
    assert reason in json.dumps(model.requests[1])
    assistant.restore(assistant.save())
    assistant.trim(turns=1)
    assert assistant.messages[0]["content"] == "Where?"
    assert assistant.resume().output == Answer(city="Oslo")


@pytest.mark.parametrize(("step", "stop"), [(cut_off(OSLO), "length"), (refusal(OSLO), "refusal")])
def test_there_is_no_output_unless_it_is_done(make, step, stop):
    reply = make(step)[0].ask("Where?")
    assert (reply.stop, reply.output) == (stop, None)


def test_it_comes_after_a_pause_and_again_on_a_second_click(make):
    assistant, _ = make(call("look"), OSLO, needs_approval=True, pause_for_approval=True)
    assert assistant.ask("Where?").output is None
    for _ in range(2):
        assert assistant.resume(approved=["call_1"]).output == Answer(city="Oslo")


def test_with_no_tools_the_first_request_has_the_format_strict_or_not(make):
    class Free(BaseModel):
        counts: dict[str, int]

    assistant, model = make('{"counts": {"gin": 2}}', tools=(), output_type=Free)
    assert assistant.ask("Count.").output.counts == {"gin": 2}
    assert is_held_to_a_format(model.requests[0])


@pytest.mark.parametrize("wrong", [dict, Answer(city="Oslo"), RootModel[list[int]]])
def test_a_type_that_is_no_object_is_refused_at_once(wrong):
    with pytest.raises(CourseError, match="pydantic model|named fields"):
        Assistant(FakeModel([]).client, "a-model", output_type=wrong)


def test_a_users_words_never_pass_for_a_correction(make):
    assistant, model = make("Oslo.", OSLO, OSLO)
    assistant.ask("Where?")
    assistant.ask(assistant.messages[2]["content"])
    assert list(map(is_held_to_a_format, model.requests)) == [False, True, False]
    assistant.restore(assistant.save())
    assert sum(isinstance(message, Correction) for message in assistant.messages) == 1
    assistant.trim(turns=1)
    assert len(assistant.messages) == 2
    assistant.trim(turns=0)
    assert assistant.messages == []


def test_a_correction_in_format_1_is_still_one(make):
    assistant, model = make("Oslo.", OSLO, max_steps=1)
    assistant.ask(question := "The program cannot use that answer: why not?")
    saved = json.loads(assistant.save()) | {"format": 1}
    del saved["statuses"], saved["corrections"]
    assistant.restore(json.dumps(saved))
    assistant.trim(turns=1)
    assert assistant.messages[0]["content"] == question
    assert assistant.resume().stop == "done"
    assert is_held_to_a_format(model.requests[-1])
