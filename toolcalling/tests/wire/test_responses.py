"""What is particular to `api="responses"`. The state machine drives the rest on both APIs."""

import httpx2
import openai
import pytest
from support.chat_wire import KEY, reply
from support.drivers import DRIVERS, client_for, results
from support.responses_wire import called, response, said, streamed, thought

from toolcalling import Assistant, CourseError, Tool
from toolcalling.testing import FakeModel

OSLO = '{"city": "Oslo"}'
DONE = response(said("Done."))


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(params=DRIVERS)
def make(request, ran, stream):
    def look(city: str):
        ran.append(city)

    def make(*script, needs_approval=False, api="responses", **options):
        driver = DRIVERS[request.param]
        is_whole = lambda step: isinstance(step, dict) and "output" in step  # noqa: E731
        client, sent = client_for(
            driver, [streamed(s) if stream and is_whole(s) else s for s in script]
        )
        tools = [Tool.from_function(look, needs_approval=needs_approval)]
        return driver(client, "a-model", tools, api=api, **options), sent

    return make


def test_reasoning_and_phase_go_back_untouched_and_in_order_after_restore(make, ran, stream):
    items = [thought(), said("Looking.", phase="commentary"), called("look", OSLO, namespace="a")]
    options = {"needs_approval": True, "pause_for_approval": True, "system": "Be brief."}
    first, _ = make(response(*items), **options)
    assert first.ask("Where?", stream).stop == "approval"
    last = response(thought(), said("Hm.", phase="commentary"), said("Done.", phase="final_answer"))
    later, sent = make(last, **options)
    later.restore(first.save())
    answer = later.resume(stream, approved=["call_1"])
    assert (answer.text, answer.stop, ran) == ("Done.", "done", ["Oslo"])
    assert sent[0]["input"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Where?"},
        *items,
        {"type": "function_call_output", "call_id": "call_1", "output": "null"},
    ]
    assert sent[0]["tools"] == [later.tools[0].as_responses()]


@pytest.mark.parametrize(
    "first",
    [
        response(called("look", OSLO), usage={"input_tokens": 9, "output_tokens": 50}),
        response(called("look", OSLO), status="incomplete"),
        response(called("look", OSLO, status="incomplete")),
        response(called("look", OSLO), status="cancelled"),
    ],
    ids=["whole cap", "incomplete", "its item", "cancelled"],
)
def test_no_call_runs_from_a_reply_that_may_not_be_whole(make, ran, stream, first):
    assistant, _ = make(first, DONE, options={"max_completion_tokens": 50})
    assert assistant.ask("?", stream).stop == "done"
    assert ran == []
    assert "cut off" in results(assistant)[0]["error"]


def test_a_reply_that_only_thought_is_cut_off_and_can_be_followed(make, stream):
    assistant, sent = make(response(thought(), status="incomplete"), DONE)
    assert [assistant.ask("?", stream).stop for _ in range(2)] == ["length", "done"]
    assert sent[1]["input"][1] == {"type": "message", "role": "assistant", "content": "(no answer)"}


def test_a_refusal_ends_the_turn_and_goes_back_as_it_came(make):
    refusal = said("") | {"content": [{"type": "refusal", "refusal": "No."}]}
    whole = [lambda _, one=one: one for one in (response(refusal), DONE)]
    assistant, sent = make(*whole)
    answer = assistant.ask("?")
    assistant.ask("Please?")
    assert (answer.text, answer.stop, sent[1]["input"][1]) == ("No.", "refusal", refusal)


def test_an_edited_message_is_sent_as_edited(make, stream):
    assistant, sent = make(response(thought(), said("Her card is 4242.")), DONE)
    assistant.ask("?", stream)
    assistant.messages[-1]["content"] = "Her card is private."
    assistant.ask("?", stream)
    assert "4242" not in str(sent[1])
    assert "private" in str(sent[1])


def test_chats_options_choice_and_content_parts_are_translated(make, stream):
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}}
    options = {"max_tokens": 50, "reasoning_effort": "low", "response_format": form}
    assistant, sent = make(DONE, options=options)
    parts = [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": "u"}}]
    assistant.ask(parts, stream, tool_choice={"type": "function", "function": {"name": "look"}})
    assert [part["type"] for part in sent[0]["input"][0]["content"]] == [
        "input_text",
        "input_image",
    ]
    assert (sent[0]["max_output_tokens"], sent[0]["reasoning"]) == (50, {"effort": "low"})
    assert sent[0]["text"] == {"format": {"type": "json_schema", "name": "a", "schema": {}}}
    assert sent[0]["tool_choice"] == {"type": "function", "name": "look"}


@pytest.mark.parametrize(
    "choice",
    [
        {"type": "function", "name": "other"},
        {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "other"}]},
    ],
)
def test_its_own_form_of_tool_choice_is_enforced(make, ran, stream, choice):
    assistant, sent = make(response(called("look", OSLO)), DONE)
    assistant.ask("?", stream, tool_choice=choice)
    assert ran == []
    assert sent[0]["tool_choice"] == choice


def test_usage_text_events_and_the_key(make, stream):
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 6},
        "output_tokens_details": {"reasoning_tokens": 3},
    }
    heard = []
    assistant, _ = make(response(said(f"It is {KEY}."), usage=usage), on_event=heard.append)
    assert assistant.ask("?", stream).text == "It is [hidden]."
    assert "".join(event.text for event in heard) == "It is [hidden]." * stream
    assert list(vars(assistant.usage).values()) == [10, 5, 4, 15, 6, 3]
    assert KEY not in str(assistant.messages)


def test_a_failed_response_is_an_error_in_the_servers_words(make, stream):
    failed = response(status="failed", error={"code": "server_error", "message": "Overloaded."})
    assistant, _ = make(failed)
    with pytest.raises(openai.InternalServerError, match="Overloaded"):
        assistant.ask("?", stream)
    assert assistant.messages == []


@pytest.mark.parametrize("stream", [True], indirect=True)
def test_a_stream_that_stops_or_reports_an_error(make, stream):
    half = streamed(response(said("Half")), ends=False).rpartition(b"event: ")[0]
    error = b'event: error\ndata: {"type": "error", "code": "x", "message": "Broken."}\n\n'
    assistant, _ = make(half, error)
    answer = assistant.ask("?", stream)
    assert (answer.text, answer.stop) == ("Half", "length")
    with pytest.raises(CourseError, match="Broken"):
        assistant.ask("?", stream)


def test_a_body_of_another_shape_or_an_unknown_api_is_refused(make):
    with pytest.raises(CourseError, match="holds no message"):
        make(lambda _: httpx2.Response(200, json=reply("Hi")["choices"]))[0].ask("?")
    with pytest.raises(CourseError, match="api must be"):
        make(api="Responses")


@pytest.mark.parametrize("stream", [True], indirect=True)
def test_a_stream_that_stops_after_reasoning_leaves_a_history_that_can_be_sent(make, stream):
    half = streamed(response(thought(), said("Half")), ends=False).rpartition(b"event: ")[0]
    assistant, _ = make(half)
    assert assistant.ask("?", stream).stop == "length"
    model = FakeModel(["Done.", "Done."])
    later = Assistant(model.client, model.model, api="responses")
    later.restore(assistant.save())
    assert later.ask("Go on").text == "Done."
    later.messages[1]["response_items"].insert(0, thought())  # as release 1.2 saved it
    assert later.ask("Go on").text == "Done."


def test_reasoning_goes_with_the_repeated_call_that_followed_it(make, stream):
    kept, again = [thought(), called("look", OSLO)], [thought(), called("look", OSLO)]
    assistant, sent = make(response(*kept, *again), DONE)
    assistant.ask("?", stream)
    assert sent[1]["input"][1:-1] == kept
