import json

import httpx2
import openai
import pytest
from support import KEY, assert_legal, call, chunk, events, fake_client, reply

from helpers import Assistant, CourseError, Tool, ToolError

DONE = reply("Done.")
OSLO, LIMA = '{"city": "Oslo"}', '{"city": "Lima"}'


@pytest.fixture
def ran():
    return []


@pytest.fixture
def make(ran):
    def look(city: str = "here"):
        ran.append(city)
        if city in FAULTS:
            raise FAULTS[city]
        return {"city": city}

    def make(*script, function=look, needs_approval=False, **options):
        client, sent = fake_client(*script)
        tool = Tool.from_function(function, needs_approval=needs_approval)
        return Assistant(client, "a-model", [tool], **options), sent

    return make


FAULTS = {
    "Atlantis": ToolError("Place not found"),
    "Leak": RuntimeError(f"GET /weather?appid=abc123 with {KEY}"),
    "Stop": KeyboardInterrupt(),
}


def results(assistant):
    return [json.loads(m["content"]) for m in assistant.messages if m["role"] == "tool"]


def test_many_steps_parallel_calls_and_a_second_question(make, ran):
    first = reply(None, call("look", OSLO, "a"), call("look", LIMA, "b"))
    assistant, sent = make(
        first, reply(None, call("look", "", "c")), DONE, DONE, system="Be brief."
    )
    answer = assistant.ask("Where?")
    assert (answer.text, answer.stop, ran) == ("Done.", "done", ["Oslo", "Lima", "here"])
    assistant.ask("And the second one you mentioned?")
    assert sent[-1]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert sent[-1]["messages"][-2] == {"role": "assistant", "content": "Done."}


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (call("look", OSLO + LIMA), "not one valid JSON object"),
        (call("look", '{"city": "Os'), "not one valid JSON object"),
        (call("look", '{"city": 7}'), "city"),
        (call("shop.lookup"), "Unknown tool 'shop.lookup'. The tools are: look."),
        (call(None), "Unknown tool"),
    ],
)
def test_a_bad_call_gets_an_error_and_nothing_runs(make, ran, bad, told):
    assistant, _ = make(reply(None, bad), DONE)
    assert assistant.ask("?").stop == "done"
    assert told in results(assistant)[0]["error"]
    assert ran == []


def test_a_call_cut_off_before_its_arguments_does_not_run_on_defaults(make, ran):
    assistant, _ = make(reply(None, call("look", ""), finish="length"), DONE)
    assistant.ask("?")
    assert "cut off" in results(assistant)[0]["error"] and ran == []


def test_the_first_call_raises_and_the_second_is_kept(make):
    calls = call("look", '{"city": "Atlantis"}', "a"), call("look", LIMA, "b")
    assistant, _ = make(reply(None, *calls), DONE)
    assistant.ask("?")
    assert results(assistant) == [{"error": "Place not found"}, {"city": "Lima"}]


def test_no_key_reaches_a_result(make):
    assistant, _ = make(reply(None, call("look", '{"city": "Leak"}')), DONE)
    assistant.ask("?")
    assert results(assistant) == [
        {"error": "RuntimeError: GET /weather?appid=[hidden] with [hidden]"}
    ]


@pytest.mark.parametrize(
    "first",
    [
        reply(None, call("look", OSLO, id="")),
        reply(None, call("look", OSLO, id=7)),
        reply(None, call("look", {"city": "Oslo"})),
        reply(None, call("look", OSLO), finish="stop"),
        reply("One moment.", call("look", OSLO)),
        reply(None, call("look", OSLO), call("look", OSLO)),
        reply(None, {"function": {"name": "look", "arguments": OSLO}}),
        reply(None, tool_calls=call("look", OSLO)),
        reply(None, function_call={"name": "look", "arguments": OSLO}),
        reply([{"type": "text", "text": "Half \ud83d"}], call("look", OSLO)),
    ],
)
def test_an_untidy_call_runs_once(make, ran, first):
    assistant, _ = make(first, DONE)
    assert assistant.ask("?").text == "Done."
    assert ran == ["Oslo"]


def test_an_id_that_is_used_again_is_replaced(make, ran):
    twice = reply(None, call("look", OSLO, "same"), call("look", LIMA, "same"))
    assistant, _ = make(twice, reply(None, call("look", OSLO, "same")), DONE)
    assistant.ask("?")
    assert ran == ["Oslo", "Lima", "Oslo"]


def test_vendor_fields_go_back_as_they_came(make):
    signed = call("look", OSLO, extra_content={"signature": "xyz"})
    assistant, sent = make(reply(None, signed, reasoning_content="Hmm."), DONE)
    assistant.ask("?")
    assert sent[1]["messages"][1]["reasoning_content"] == "Hmm."
    assert sent[1]["messages"][1]["tool_calls"] == [signed]


@pytest.mark.parametrize(
    ("last", "text", "stop"),
    [
        (reply('{"message":' + "\n" * 500, finish="length"), '{"message":' + "\n" * 500, "length"),
        (reply(None, refusal="No."), "No.", "refusal"),
        (reply(None, finish="content_filter"), "", "refusal"),
        (
            reply("No call after all.", finish="tool_calls", tool_calls=[]),
            "No call after all.",
            "done",
        ),
        (reply(None), "", "done"),
    ],
    ids=range(5),
)
def test_how_a_turn_ends(make, last, text, stop):
    assistant, _ = make(last)
    answer = assistant.ask("?", tool_choice="required")
    assert (answer.text, answer.stop) == (text, stop)
    assert_legal(assistant.messages)


def test_endless_calls_stop_and_a_forced_choice_holds_for_one_round(make):
    assistant, sent = make(*[reply(None, call("look"))] * 9, max_steps=3)
    assert assistant.ask("?", tool_choice="required").stop == "max_steps"
    assert [request.get("tool_choice") for request in sent] == ["required", None, None]
    assert_legal(assistant.messages)


def test_a_rate_limit_in_mid_turn_forgets_nothing_and_repeats_nothing(make, ran):
    assistant, _ = make(reply(None, call("look", OSLO)), httpx2.Response(429), DONE)
    with pytest.raises(openai.RateLimitError):
        assistant.ask("?")
    assert results(assistant) == [{"city": "Oslo"}]
    assert assistant.resume().text == "Done."
    assert ran == ["Oslo"]


def test_a_question_that_got_nowhere_is_taken_back(make):
    assistant, _ = make(httpx2.Response(429))
    with pytest.raises(openai.RateLimitError):
        assistant.ask("?")
    assert assistant.messages == []


def test_an_interrupt_says_what_ran_what_may_have_and_what_did_not(make, ran):
    calls = [call("look", json.dumps({"city": c}), c) for c in ("Oslo", "Stop", "Lima")]
    assistant, _ = make(reply(None, *calls), DONE)
    with pytest.raises(KeyboardInterrupt):
        assistant.ask("?")
    done, unsure, never = results(assistant)
    assert done == {"city": "Oslo"}
    assert "may have taken effect" in unsure["error"] and "Not run" in never["error"]
    assistant.ask("Are you there?")
    assert ran == ["Oslo", "Stop"]


@pytest.mark.parametrize(
    ("approve", "expected"),
    [
        (None, []),
        (lambda *_: False, []),
        (lambda *asked: asked == ("look", {"city": "Oslo"}), ["Oslo"]),
    ],
)
def test_a_tool_that_acts_runs_only_when_approved(make, ran, approve, expected):
    assistant, _ = make(reply(None, call("look", OSLO)), DONE, needs_approval=True, approve=approve)
    assistant.ask("?")
    assert ran == expected
    assert ("Declined" in str(results(assistant))) == (not expected)


def test_a_huge_result_is_refused_and_says_that_the_tool_ran(make):
    def look():
        return "x" * 50_001

    assistant, _ = make(reply(None, call("look")), DONE, function=look)
    assistant.ask("?")
    assert "The tool ran, but its result is too long" in results(assistant)[0]["error"]


@pytest.mark.parametrize(
    ("usage", "total"),
    [
        ({"total_tokens": 7}, 12),
        ({"prompt_tokens": "3", "completion_tokens": 4.0}, 12),
        (None, None),
    ],
)
def test_the_token_total_is_unknown_once_a_count_is_missing(make, usage, total):
    assistant, _ = make(
        reply(None, call("look"), usage=usage), reply("Hi", usage={"total_tokens": 5})
    )
    assistant.ask("?")
    assert assistant.total_tokens == total


def test_a_call_that_the_server_rejects_goes_back_to_the_model(make):
    error = {"code": "tool_use_failed", "message": "city is missing.", "failed_generation": "{}"}
    assistant, _ = make(httpx2.Response(400, json={"error": error}), DONE)
    assert assistant.ask("?").text == "Done."
    assert "city is missing" in results(assistant)[0]["error"]


@pytest.mark.parametrize(
    "body", [{"choices": []}, {"error": {"message": KEY}}, [], httpx2.Response(200, text="<html>")]
)
def test_a_reply_with_no_message_is_a_clear_error(make, body):
    assistant, _ = make(body)
    with pytest.raises(CourseError, match="The server") as caught:
        assistant.ask("?")
    assert KEY not in str(caught.value)


def fragment(arguments, name=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment(OSLO, "look", index=0, id="a"), fragment(LIMA, "look", index=0, id="b")],
        [fragment(OSLO, "look", index=0, id="a"), fragment(LIMA, "look", index=1, id="a")],
        [fragment(OSLO, "look", id=""), fragment(LIMA, "look", id="")],
        [fragment(OSLO, "look", index=0, id="a")] * 2 + [fragment(LIMA, "look", index=1, id="b")],
        [
            fragment("", "lo", index=0, id="a"),
            fragment("", "ok", index=0),
            fragment(LIMA[:5], "look", index=1, id="b"),
            fragment(OSLO, index="0", id="a-new-id"),
            fragment(LIMA[5:], "look", index=1, id="b"),
        ],
    ],
)
def test_streamed_calls_are_told_apart(make, ran, fragments):
    usage = {"choices": [], "usage": {"total_tokens": 3}}
    words = events(chunk(content="Do"), chunk(content="ne."), chunk("stop"), usage)
    heard = []
    assistant, _ = make(events(*fragments, chunk("stop"), usage), words, on_event=heard.append)
    assert assistant.ask("?", stream=True).text == "Done."
    assert (ran, assistant.total_tokens) == (["Oslo", "Lima"], 6)
    assert [event.kind for event in heard] == ["call", "result"] * 2 + ["text"] * 2


def test_a_stream_that_just_stops_is_cut_off(make):
    assistant, _ = make(events(chunk(content="Half a sen"), done=False))
    assert assistant.ask("?", stream=True).stop == "length"


def test_servers_that_reject_stream_options_or_ignore_stream(make):
    refusal = httpx2.Response(400, json={"error": {"message": "unknown field stream_options"}})
    assistant, sent = make(refusal, httpx2.Response(200, json=DONE))
    assert assistant.ask("?", stream=True).text == "Done."
    assert "stream_options" not in sent[1]


def test_options_go_into_every_request(make):
    assistant, sent = make(reply(None, call("look")), DONE, options={"temperature": 0.5})
    assistant.ask("?")
    assert [request["temperature"] for request in sent] == [0.5, 0.5]


def test_a_course_error_in_a_tool_reaches_the_person(make):
    def look():
        raise CourseError("Set the key.")

    assistant, sent = make(reply(None, call("look")), DONE, function=look)
    with pytest.raises(CourseError, match="Set the key"):
        assistant.ask("?")
    assert len(sent) == 1
    assert_legal(assistant.messages)
