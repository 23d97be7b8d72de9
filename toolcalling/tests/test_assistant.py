import asyncio
import functools
import itertools
import json
import time
from types import SimpleNamespace

import httpx2
import openai
import pytest
from support.chat_wire import KEY, assert_legal, call, chunk, events, reply
from support.drivers import DRIVERS, Packets, client_for, results

from toolcalling import CourseError, Tool, ToolError, assistant
from toolcalling.wire import guard

DONE = reply("Done.")
OSLO, LIMA = '{"city": "Oslo"}', '{"city": "Lima"}'


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=DRIVERS)
def make(request, ran):
    driver = DRIVERS[request.param]

    def look(city: str = "here"):
        ran.append(city)
        if city in FAULTS:
            raise FAULTS[city]
        return {"city": city}

    if request.param == "async":
        look = as_coroutine(look)  # so that calls start in order, which threads need not

    def make(*script, function=look, needs_approval=False, key=KEY, **options):
        client, sent = client_for(driver, script, key, timeout=10)
        tool = Tool.from_function(function, needs_approval=needs_approval)
        return driver(client, "a-model", [tool], **options), sent

    return make


def as_coroutine(function):
    @functools.wraps(function)
    async def awaited(**arguments):
        return function(**arguments)

    return awaited


FAULTS = {
    "Atlantis": ToolError("Place not found"),
    "Leak": RuntimeError("cannot connect to postgresql://app:hunter2@db/shop"),
    "Stop": KeyboardInterrupt(),
}


def test_many_steps_parallel_calls_and_a_second_question(make, ran):
    first = reply(None, call("look", OSLO, "a"), call("look", LIMA, "b"))
    assistant, sent = make(
        first, reply(None, call("look", "", "c")), DONE, DONE, system="Be brief."
    )
    answer = assistant.ask("Where?")
    assert (answer.text, answer.stop, ran) == ("Done.", "done", ["Oslo", "Lima", "here"])
    assistant.ask("And the second one you mentioned?")
    assert [request["tools"] for request in sent] == [[assistant.tools[0].as_chat()]] * 4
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
        (call("x" * 99), "Unknown tool"),
    ],
)
def test_a_bad_call_gets_an_error_and_nothing_runs(make, ran, bad, told):
    assistant, _ = make(reply(None, bad), DONE)
    assert assistant.ask("?").stop == "done"
    assert told in results(assistant)[0]["error"]
    assert ran == []


@pytest.mark.parametrize(
    ("arguments", "told"),
    [("", "cut off before its arguments"), (OSLO[:12], 'You sent: {"city": "Os')],
)
def test_a_call_cut_short_does_not_run_on_defaults(make, ran, arguments, told):
    assistant, _ = make(reply(None, call("look", arguments), finish="length"), DONE)
    assistant.ask("?")
    assert told in results(assistant)[0]["error"]
    assert ran == []


def test_the_first_call_raises_and_the_second_is_kept(make):
    calls = call("look", '{"city": "Atlantis"}', "a"), call("look", LIMA, "b")
    assistant, _ = make(reply(None, *calls), DONE)
    assistant.ask("?")
    assert results(assistant) == [{"error": "Place not found"}, {"city": "Lima"}]


def test_an_exceptions_text_goes_to_the_log_and_nowhere_else(make, caplog):
    heard = []
    first = reply(None, call("look", '{"city": "Leak"}'))
    assistant, sent = make(first, DONE, on_event=heard.append)
    assistant.ask("?")
    assert results(assistant) == [
        {"error": "The tool failed. It may or may not have taken effect."}
    ]
    assert "hunter2" not in f"{sent} {heard} {assistant.save()}"
    assert [record.exc_info[1] for record in caplog.records] == [FAULTS["Leak"]]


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


@pytest.mark.parametrize("make", ["sync"], indirect=True)
def test_an_interrupt_says_what_ran_what_may_have_and_what_did_not(make, ran):
    calls = [call("look", json.dumps({"city": c}), c) for c in ("Oslo", "Stop", "Lima")]
    assistant, _ = make(reply(None, *calls), DONE)
    with pytest.raises(KeyboardInterrupt):
        assistant.ask("?")
    done, unsure, never = results(assistant)
    assert done == {"city": "Oslo"}
    assert "may have taken effect" in unsure["error"]
    assert "Not run" in never["error"]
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
    assert results(assistant) == [{"error": "city is missing. You sent: {}"}]


@pytest.mark.parametrize(
    "body",
    [{"choices": []}, {"error": {"message": KEY}}, [], lambda _: httpx2.Response(200, text="<")],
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
        [
            fragment(OSLO[:5], "look", index=0, id="a"),
            fragment(LIMA[:5], "look", index=0, id="b"),
            fragment(OSLO[5:], index=7, id="a"),
            fragment(LIMA[5:], index=0, id="b"),
        ],
        [
            fragment("", index=0, id="a"),
            fragment(OSLO, "look", index=0),
            fragment("", "look", index=1),
            fragment(LIMA, index=1),
            fragment("", index=2),
        ],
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
    assert [(e.name, e.text) for e in heard[:2]] == [("look", OSLO)] * 2
    assert heard[0].call_id == heard[1].call_id != heard[2].call_id


def test_a_stream_that_just_stops_is_cut_off(make):
    assistant, _ = make(events(chunk(content="Half a sen"), done=False))
    assert assistant.ask("?", stream=True).stop == "length"


def test_servers_that_reject_stream_options_or_ignore_stream(make):
    refusal = httpx2.Response(400, json={"error": {"message": "unknown field stream_options"}})
    heard = []
    assistant, sent = make(refusal, httpx2.Response(200, json=DONE), on_event=heard.append)
    assert assistant.ask("?", stream=True).text == "Done."
    assert sent[0]["stream_options"] == {"include_usage": True}
    assert "stream_options" not in sent[1]
    assert [event.text for event in heard] == ["Done."]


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


@pytest.mark.parametrize("answer", ["no", "yes", "refuse", 1, None, [False]])
def test_an_answer_that_is_not_a_bool_is_the_programmers_error(make, ran, answer):
    first = reply(None, call("look", OSLO))
    assistant, _ = make(first, needs_approval=True, approve=lambda *_: answer)
    with pytest.raises(CourseError, match="True or False"):
        assistant.ask("?")
    assert ran == []
    assert "Not run" in results(assistant)[0]["error"]


def test_an_approve_that_raises_approves_nothing(make, ran, caplog):
    first = reply(None, call("look", OSLO))
    assistant, _ = make(first, DONE, needs_approval=True, approve=lambda *_: 1 / 0)
    assistant.ask("?")
    assert ran == []
    assert results(assistant)[0]["error"].startswith("Not run")
    assert "ZeroDivisionError" in caplog.text


WHOLE = fragment(OSLO, "look", index=0, id="a")


@pytest.mark.parametrize(
    "first",
    [
        events(WHOLE, done=False),
        events(WHOLE, chunk("length")),
        *(
            reply(None, call("look", OSLO, "a"), call("look", LIMA, "b"), finish=reason)
            for reason in ("length", "model_length", "error", "MALFORMED_FUNCTION_CALL", "novel")
        ),
    ],
    ids=range(7),
)
def test_no_call_runs_from_a_reply_that_may_not_be_whole(make, ran, first):
    streamed = isinstance(first, bytes)
    assistant, _ = make(first, httpx2.Response(200, json=DONE))
    assert assistant.ask("?", streamed).text == "Done."
    assert ran == []
    assert {"cut off" in result["error"] for result in results(assistant)} == {True}


@pytest.mark.parametrize(
    "ending",
    [{"finish": "content_filter"}, {"finish": "content_filter: OTHER"}, {"refusal": "No."}],
)
def test_a_refused_reply_runs_nothing_and_ends_the_turn(make, ran, ending):
    assistant, _ = make(reply(None, call("look", OSLO), **ending))
    assert (assistant.ask("?").stop, ran) == ("refusal", [])
    assert_legal(assistant.messages)


@pytest.mark.parametrize(
    "first", [events(WHOLE), events(WHOLE, chunk("TOOL_CALLS"), done=False)], ids=range(2)
)
def test_either_done_or_a_finish_reason_ends_a_stream(make, ran, first):
    make(first, events(chunk("stop", content="Done.")))[0].ask("?", stream=True)
    assert ran == ["Oslo"]


def test_text_that_ended_for_an_unknown_reason_is_not_done(make):
    assert make(reply("Half", finish="error"))[0].ask("?").stop == "length"


OTHER = {"type": "function", "function": {"name": "other"}}
LOOK = {"type": "function", "function": {"name": "look"}}


def only(*tools):
    return {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": list(tools)}}


@pytest.mark.parametrize("choice", ["none", OTHER, only(OTHER)])
def test_a_tool_choice_holds_until_it_is_obeyed(make, ran, choice):
    assistant, sent = make(*[reply(None, call("look", OSLO))] * 3, DONE, max_steps=2)
    assert assistant.ask("?", tool_choice=choice).stop == "max_steps"
    assistant.restore(assistant.save())
    assert assistant.resume().stop == "done"
    assert ran == []
    assert "does not allow" in results(assistant)[0]["error"]
    assert [request["tool_choice"] for request in sent] == [choice] * 4


@pytest.mark.parametrize("choice", ["auto", LOOK, only(OTHER, LOOK)])
def test_a_call_that_the_choice_allows_runs(make, ran, choice):
    assistant, sent = make(reply(None, call("look", OSLO)), DONE, options={"tool_choice": choice})
    assistant.ask("?")
    assert ran == ["Oslo"]
    assert [request.get("tool_choice") for request in sent] == [choice, None]


def test_a_question_that_is_taken_back_takes_its_choice_with_it(make):
    script = reply(None, call("look")), httpx2.Response(429), DONE
    assistant, sent = make(*script, max_steps=1)
    assistant.ask("?")
    with pytest.raises(openai.RateLimitError):
        assistant.ask("!", tool_choice="required")
    assistant.resume()
    assert "tool_choice" not in sent[-1]


@pytest.mark.parametrize("stream", [False, True])
def test_an_echoed_key_is_hidden_however_it_is_cut(make, stream):
    pieces = ["It is ", KEY[:7], KEY[7:], ". Thanks"]
    echo = events(*(chunk(content=p) for p in pieces)) if stream else reply("".join(pieces))
    heard = []
    assistant, _ = make(echo, on_event=lambda event: heard.append(event.text))
    assert assistant.ask("?", stream).text == "It is [hidden]. Thanks"
    assert "".join(heard) == "It is [hidden]. Thanks" * stream


@pytest.mark.parametrize(("key", "seen"), [("anything", "anything"), (KEY, "[hidden]")])
def test_only_a_real_key_is_taken_out_of_replies_and_results(make, key, seen):
    def look():
        return [key]

    assistant, _ = make(reply(None, call("look")), reply(f"{key} else?"), function=look, key=key)
    assert assistant.ask("?").text == f"{seen} else?"
    assert results(assistant) == [[seen]]


def test_usage_is_summed_and_each_count_is_unknown_once_it_is_missing(make):
    counts = {"prompt_tokens": 10, "completion_tokens": 2}
    cached = {**counts, "prompt_tokens_details": {"cached_tokens": 0}}
    more = {**counts, "prompt_tokens_details": {"cached_tokens": 8}}
    zeros = dict.fromkeys(counts, 0)
    assistant, _ = make(*(reply("Hi", usage=usage) for usage in (cached, more, counts, zeros)))
    seen = []
    for _ in range(4):
        assistant.ask("?")
        seen.append((assistant.usage.input, assistant.usage.output, assistant.usage.cached))
    assert seen == [(10, 2, 0), (20, 4, 8), (30, 6, None), (None, None, None)]


def test_its_attributes_can_be_set_and_the_sdks_objects_added(make):
    assistant, sent = make(reply("Hi", usage={"total_tokens": 5}))
    earlier = openai.types.chat.ChatCompletionMessage(role="assistant", content="Hola")
    assistant.messages, assistant.model = [earlier], "another"
    assistant.ask("?")
    assert (sent[0]["model"], sent[0]["messages"][0]["content"]) == ("another", "Hola")


@pytest.mark.parametrize(
    ("turns", "kept"), [(0, "s"), (1, "suata"), (2, "suauata"), (3, "suatauauata"), (9, None)]
)
def test_trim_keeps_the_system_message_and_whole_turns(make, turns, kept):
    asks = reply(None, call("look"))
    assistant, _ = make(asks, DONE, DONE, asks, DONE, system="Be brief.")
    for question in "123":
        assistant.ask(question)
    assistant.trim(turns=turns)
    assert "".join(m["role"][0] for m in assistant.messages) == (kept or "suatauauata")


@pytest.mark.parametrize("turns", [-1, 1.5, "2", True])
def test_trim_refuses_what_is_not_a_count(make, turns):
    with pytest.raises(CourseError, match="whole number"):
        make()[0].trim(turns)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tools": [print]}, "must be a Tool"),
        ({"tools": [Tool("t", "", {}, print)] * 2}, "same name"),
        ({"max_steps": 0}, "1 or more"),
        ({"client": SimpleNamespace(messages=None, api_key="x")}, "needs an OpenAI client"),
        ({"on_event": asyncio.sleep}, "on_event is async.*Use AsyncAssistant"),
    ],
)
def test_an_assistant_that_cannot_work_is_refused_at_once(options, cause):
    with pytest.raises(CourseError, match=cause):
        DRIVERS["sync"](**{"client": client_for(DRIVERS["sync"], [])[0], "model": "m", **options})


def test_there_is_nothing_to_resume_after_an_answer(make):
    assistant, _ = make(DONE)
    for _ in range(2):
        with pytest.raises(CourseError, match="no unfinished turn"):
            assistant.resume()
        assistant.messages = [{"role": "assistant", "content": "Done."}]


@pytest.mark.parametrize(
    ("packet", "seconds", "cause"),
    [
        (b": keep-alive\n\n", 1, "nothing new in it for 10 seconds"),
        (events(chunk(role="assistant", content=""), done=False), 1, "nothing new"),
        (events(chunk(content="and "), done=False), 9, "limit of 200 seconds"),
        (events(chunk(content="x" * 9000), done=False), 0, "limit of 1,000,000 characters"),
        (b":\n", 0, "limit of 1,000 packets"),
        (b":" + b"x" * 500_000 + b"\n", 0.1, "or 2,000,000 bytes"),
    ],
    ids=range(6),
)
def test_a_stream_that_never_ends_is_ended(make, monkeypatch, packet, seconds, cause):
    clock = [0]
    monkeypatch.setattr(guard, "monotonic", lambda: clock[0])
    monkeypatch.setattr(guard, "MAX_PACKETS", 1000)
    monkeypatch.setattr(guard, "MAX_BYTES", 2_000_000)

    def for_ever():
        for clock[0] in itertools.count(0, seconds):
            yield packet

    assistant, _ = make(body := Packets(for_ever()))
    with pytest.raises(CourseError, match=cause):
        assistant.ask("?", stream=True)
    assert body.closed
    assert assistant.messages == []


def test_a_connection_that_breaks_after_a_whole_call_runs_nothing(make, ran):
    def breaking():
        yield events(WHOLE, done=False)
        raise httpx2.ReadError("gone")

    with pytest.raises(openai.APIConnectionError):
        make(Packets(breaking()))[0].ask("?", stream=True)
    assert ran == []


def test_nothing_is_read_after_done(make):
    body = Packets(itertools.chain([events(chunk(content="Hi"))], itertools.repeat(b"data: ?\n\n")))
    assert make(body)[0].ask("?", stream=True).text == "Hi"


def test_a_slow_reader_is_not_the_servers_fault(make, monkeypatch):
    clock = [0]
    monkeypatch.setattr(guard, "monotonic", lambda: sum(clock))
    body = Packets([events(chunk(content="Ho"), done=False), events(chunk(content="la"))])
    assistant, _ = make(body, on_event=lambda event: clock.append(3600))
    assert assistant.ask("?", stream=True).text == "Hola"


def test_a_brace_in_a_string_does_not_end_a_streamed_call(make, ran):
    pieces = ['{"city": "{}', '{}"', "}"]
    first = events(*(fragment(piece, "look", index=0) for piece in pieces))
    make(first, events(chunk(content="Done.")))[0].ask("?", stream=True)
    assert ran == ["{}{}"]


def test_a_stream_may_hold_pings_a_whole_message_a_refusal_and_vendor_fields(make):
    ping = b"event: ping\ndata: not JSON\n\n"
    refusal = chunk(refusal="No", extra={"a": 1}), chunk(refusal=".", extra={"b": 2})
    heard = []
    assistant, _ = make(ping + events(DONE), events(*refusal), on_event=heard.append)
    assert [assistant.ask("?", stream=True).stop for _ in range(2)] == ["done", "refusal"]
    assert [event.text for event in heard] == ["Done.", "No", "."]
    assert assistant.messages[-1]["extra"] == {"a": 1, "b": 2}


def test_text_beside_a_call_is_kept_and_is_the_reply_at_max_steps(make):
    flat = {"index": 0, "id": "a", "name": "look", "arguments": OSLO}
    assistant, _ = make(reply("One moment.", flat), max_steps=1)
    assert assistant.ask("?").text == "One moment."
    assert (
        assistant.messages[1]
        == reply("One moment.", call("look", OSLO, "a"))["choices"][0]["message"]
    )


def test_a_key_of_any_shape_is_kept_out_of_errors(make):
    def look():
        raise ToolError("Sent hunter2hunter2")

    failure = {"error": {"message": "Got hunter2hunter2", "code": 1}}
    script = reply(None, call("look")), events(failure)
    assistant, _ = make(*script, function=look, key="hunter2hunter2")
    assistant.max_steps = 1
    assistant.ask("?")
    with pytest.raises(CourseError, match=r"It said: Got \[hidden\]$"):
        assistant.resume(stream=True)
    assert results(assistant)[0]["error"].endswith("Sent [hidden]")


def test_a_reply_with_a_byte_order_mark_a_raw_newline_and_a_refusal_in_parts(make):
    body = json.dumps(reply([{"type": "refusal", "refusal": "No.\n"}])).replace("\\n", "\n")
    answer = make(httpx2.Response(200, content=body.encode("utf-8-sig")))[0].ask("?")
    assert (answer.text, answer.stop) == ("No.\n", "refusal")


def test_an_extra_body_goes_beside_the_tools(make):
    assistant, sent = make(DONE, options={"extra_body": {"top_k": 1}})
    assistant.ask("?")
    assert (sent[0]["top_k"], len(sent[0]["tools"])) == (1, 1)


def test_a_forced_call_is_forced_once_even_if_it_came_with_another(make, ran):
    def model(body):
        both = reply(None, call("look", OSLO, "a"), call("other", "{}", "b"))
        return both if "tool_choice" in body else DONE

    assistant, _ = make(model, model, model)
    assert (assistant.ask("?", tool_choice=LOOK).stop, ran) == ("done", ["Oslo"])


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_with_too_many_calls_runs_none(make, ran, stream):
    calls = [call("look", OSLO, f"c{n}", index=n) for n in range(4000)]
    assistant, _ = make(events(chunk(tool_calls=calls)) if stream else reply(None, *calls))
    with pytest.raises(CourseError, match="more than 100 calls"):
        assistant.ask("?", stream)
    assert (ran, assistant.messages) == ([], [])


def test_a_generators_work_is_inside_its_timeout(make):
    def look():
        time.sleep(1)
        yield 1

    assistant, _ = make(reply(None, call("look")), DONE, function=look)
    assistant.tools[0].timeout = 0.01
    assistant.ask("?")
    assert "Timed out" in results(assistant)[0]["error"]


@pytest.mark.parametrize("question", [None, 7, b"Hi", ["Hi"], {"role": "user"}])
def test_a_question_must_be_text_or_content_parts(make, question):
    assistant, _ = make(DONE)
    with pytest.raises(CourseError, match="must be text"):
        assistant.ask(question)
    assert assistant.ask([{"type": "text", "text": "Hi"}]).stop == "done"


def test_the_sdks_objects_are_saved_wherever_they_stand(make):
    said = openai.types.chat.ChatCompletionMessage
    asked = said(role="assistant", content=None, tool_calls=[call("look")])
    assistant, _ = make()
    assistant.messages += [
        said(role="assistant", content=None, refusal="No."),
        {"role": "assistant", "tool_calls": asked.tool_calls},
        {"role": "tool", "tool_call_id": "call_1", "content": "1"},
    ]
    assistant.restore(assistant.save())
    assert assistant.messages[1]["tool_calls"] == [call("look")]


@pytest.mark.parametrize("stray", ["Hi", {"content": "Hi"}, {"role": "tool", "content": "1"}])
def test_what_could_not_be_restored_is_not_saved(make, stray):
    assistant, _ = make()
    assistant.messages.append(stray)
    with pytest.raises(CourseError, match="messages"):
        assistant.save()


def test_an_on_event_that_hands_back_a_coroutine_is_an_error():
    client, _ = client_for(DRIVERS["sync"], [reply(None, call("look"))])
    assistant = DRIVERS["sync"](client, "a-model", on_event=lambda event: asyncio.sleep(0))
    with pytest.raises(CourseError, match="on_event is async"):
        assistant.ask("?")


def test_a_stream_that_goes_silent_has_timed_out(make):
    def silent():
        yield events(chunk(content="Ho"), done=False)
        raise httpx2.ReadTimeout("silent")

    with pytest.raises(CourseError, match="Timed out") as caught:
        make(Packets(silent()))[0].ask("?", stream=True)
    assert isinstance(caught.value, openai.APITimeoutError)


def test_a_stream_is_read_as_the_sdk_would_read_it(make):
    huge = events(chunk(content="Hi") | {"padding": "x" * 2_000_000}, done=False)
    answer = make(huge + b"data: [DONE] bye\n\n")[0].ask("?", stream=True)
    assert (answer.text, answer.stop) == ("Hi", "done")


def test_a_timeout_that_cannot_be_kept_is_refused(monkeypatch):
    monkeypatch.setattr(assistant, "HAS_THREADS", False)
    client, _ = client_for(DRIVERS["async"], [])
    DRIVERS["async"](client, "a-model", [Tool("nap", "", {}, asyncio.sleep, timeout=1)])
    with pytest.raises(CourseError, match="timeout of nap cannot be kept"):
        DRIVERS["async"](client, "a-model", [Tool("nap", "", {}, lambda: 0, timeout=1)])


def test_usage_counts_cache_writes_and_reasoning(make):
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cache_write_tokens": 8},
        "completion_tokens_details": {"reasoning_tokens": 3},
    }
    assistant, _ = make(reply(None, call("look"), usage=usage), reply("Hi", usage=usage))
    assistant.ask("?")
    assistant.restore(assistant.save())
    assert (assistant.usage.cache_write, assistant.usage.reasoning) == (16, 6)
