"""Pausing for a person, and carrying a conversation to another process."""

import json
import sys

import httpx2
import openai
import pytest
from support.chat_wire import KEY, call, chunk, events, reply
from support.drivers import DRIVERS, client_for, results
from support.system import run

from toolcalling import CourseError, Tool, ToolError

DONE = reply("Done.", usage={"prompt_tokens": 3, "completion_tokens": 1})
ORDERS = reply(
    "One moment.",
    call("order", '{"bottles": 2.0}', "two"),
    call("look", "{}", "look"),
    call("order", '{"bottles": 6}', "six"),
    usage={"prompt_tokens": 3, "completion_tokens": 1},
)
DECLINED = "Declined: the user did not approve this call. Do not retry it."
# Format 1, written out here so that it keeps opening whatever the code comes to write.
FORMAT_1 = r"""{"format": 1, "messages": [{"role": "user", "content": "Two gins"},
{"role": "assistant", "content": null, "tool_calls": [{"id": "two", "type": "function",
"function": {"name": "order", "arguments": "{\"bottles\": 2}"}}]},
{"role": "tool", "tool_call_id": "two",
"content": "{\"error\": \"Not run: it is waiting for the user's approval.\"}"}],
"pending": [{"id": "two", "name": "order", "arguments": {"bottles": 2}}],
"usage": {"input": 3, "output": 1, "cached": null, "total": 4}, "tool_choice": null,
"retired_ids": []}"""


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=DRIVERS)
def make(request, ran):
    def order(bottles: int):
        ran.append(bottles)
        return bottles

    def look():
        ran.append("look")

    def make(*script, **options):
        driver = DRIVERS[request.param]
        tools = [Tool.from_function(order, needs_approval=True), Tool.from_function(look)]
        client, _ = client_for(driver, script)
        return driver(client, "a-model", tools, pause_for_approval=True, **options)

    return make


def test_a_pause_is_carried_over_and_only_what_is_listed_runs(make, ran):
    first = make(ORDERS)
    paused = first.ask(f"Order for {KEY}")
    assert (paused.stop, paused.text, ran) == ("approval", "One moment.", ["look"])
    assert repr([(c.id, c.name, c.arguments) for c in paused.pending]) == repr(
        [("two", "order", {"bottles": 2}), ("six", "order", {"bottles": 6})]
    )
    text = first.save()
    assert KEY not in text
    assert json.loads(text)["format"] == 2

    later = make(DONE)
    later.restore(text)
    assert later.pending == paused.pending
    done = later.resume(approved=["two"])
    assert (done.stop, done.pending, later.pending, ran) == ("done", [], [], ["look", 2])
    assert results(later)[:2] == [2, None]
    assert "Declined" in results(later)[2]["error"]
    assert later.usage.input == 6


def test_another_process_can_approve(make):
    script = """
import sys
from toolcalling import Assistant, Tool
from toolcalling.testing import FakeModel
model = FakeModel(["Done."])
tool = Tool("order", "", {}, lambda bottles: print("ordered", bottles), needs_approval=True)
assistant = Assistant(model.client, "a-model", [tool], pause_for_approval=True)
assistant.restore(sys.stdin.read())
print(assistant.resume(approved=["six"]).stop)
"""
    assistant = make(ORDERS)
    assistant.ask("?")
    assert run(sys.executable, "-c", script, input=assistant.save()) == (0, "ordered 6\ndone\n")


def test_format_1_opens(make, ran):
    assistant = make(DONE)
    assistant.restore(FORMAT_1)
    assert assistant.usage.reasoning is None
    assert assistant.resume(approved=["two"]).stop == "done"
    assert (ran, assistant.total_tokens) == ([2], 8)


@pytest.mark.parametrize(("fails_on", "so_far"), [("call", []), ("result", [2])])
def test_an_approved_call_that_never_started_still_waits(make, ran, fails_on, so_far):
    first = make(ORDERS)
    first.ask("?")
    first.on_event = lambda event: 1 / (event.kind != fails_on)
    with pytest.raises(ZeroDivisionError):
        first.resume(approved=["two", "six"])
    assert sorted(ran[1:])[:1] == so_far  # concurrent calls run in either order
    assistant = make(DONE)
    assistant.restore(first.save())
    if assistant.pending:  # concurrent calls have both started by the first result
        with pytest.raises(CourseError, match="was approved, and has not run"):
            assistant.resume()
    assert assistant.resume(approved=["two", "six"]).stop == "done"
    assert sorted(ran[1:]) == [2, 6]


def test_a_question_that_fails_leaves_the_calls_waiting(make, ran):
    assistant = make(ORDERS, httpx2.Response(429), DONE)
    waiting = assistant.ask("?").pending
    with pytest.raises(openai.RateLimitError):
        assistant.ask("And a rum?")
    assert assistant.pending == waiting
    assistant.resume(approved=["two"])
    assert ran == ["look", 2]


@pytest.mark.parametrize("words", ["Not run: it is waiting for the user's approval.", DECLINED])
def test_a_tools_own_words_never_pass_for_a_status(make, ran, words):
    assistant = make(ORDERS, httpx2.Response(429), DONE)
    assistant.tools[0].function = lambda bottles: ran.append(bottles) or {"error": words}
    assistant.ask("?")
    with pytest.raises(openai.RateLimitError):
        assistant.resume(approved=["two"])
    assistant.restore(assistant.save())
    assert assistant.pending == []
    assert (assistant.resume(approved=["two"]).stop, ran) == ("done", ["look", 2])


def test_a_call_that_waits_in_format_1_gains_its_defaults(make, ran):
    assistant = make(DONE)
    assistant.tools[0].parameters["properties"]["gift"] = {"type": "boolean"}
    assistant.tools[0].function = lambda bottles, gift=True: ran.append(gift)
    assistant.restore(FORMAT_1)
    assert assistant.pending[0].arguments == {"bottles": 2, "gift": True}
    assert (assistant.resume(approved=["two"]).stop, ran) == ("done", [True])


def test_an_approval_that_comes_after_a_decline_is_an_error(make, ran):
    assistant = make(ORDERS, DONE)
    assistant.ask("?")
    assistant.ask("Never mind")
    with pytest.raises(CourseError, match="No call with the id 'two'"):
        assistant.resume(approved=["two"])


def test_approving_again_after_the_turn_has_ended_does_nothing(make, ran):
    assistant = make(ORDERS, reply("Half", finish="length"))
    assistant.ask("?")
    ended = assistant.resume(approved=["two"])
    assistant.restore(assistant.save())
    assert (assistant.resume(approved=["two"]), ran) == (ended, ["look", 2])


@pytest.mark.parametrize("ids", [["two"], [], "two"])
def test_ids_in_the_place_of_stream_are_an_error(make, ids):
    assistant = make()
    assistant.restore(FORMAT_1)
    with pytest.raises(CourseError, match=r"approved="):
        assistant.resume(ids)
    assert len(assistant.pending) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda assistant: assistant.tools.pop(0),
        lambda assistant: assistant.tools.insert(0, Tool.from_function(renamed(lambda crates: 0))),
        lambda assistant: setattr(assistant, "approve", lambda *_: 1 / 0),
    ],
)
def test_an_approval_that_cannot_be_carried_out_is_an_error_and_still_waits(make, ran, change):
    assistant = make()
    assistant.restore(FORMAT_1)
    change(assistant)
    with pytest.raises((CourseError, ZeroDivisionError)):
        assistant.resume(approved=["two"])
    assert (ran, len(assistant.pending)) == ([], 1)


def renamed(function):
    function.__name__ = "order"
    return function


def test_approve_cannot_change_what_runs(make, ran):
    assistant = make(DONE, approve=lambda name, arguments: not arguments.update(bottles=99))
    assistant.restore(FORMAT_1)
    assistant.resume(approved=["two"])
    assert ran == [2]


@pytest.mark.parametrize(
    ("saved", "own", "sent"),
    [("Old.", "New.", ["New."]), (None, "New.", ["New."]), ("Old.", None, ["Old."])],
)
def test_restore_keeps_the_assistants_own_system_message(make, saved, own, sent):
    first, later = make(DONE, system=saved), make(system=own)
    first.ask("?")
    later.restore(first.save())
    assert [message["content"] for message in later.messages] == [*sent, "?", "Done."]


def test_resume_can_stream(make):
    heard = []
    assistant = make(events(chunk(content="Done.")), on_event=heard.append)
    assistant.restore(FORMAT_1)
    assistant.resume(stream=True, approved=["two"])
    assert [(event.kind, event.text) for event in heard] == [
        ("call", '{"bottles": 2}'),
        ("result", "2"),
        ("text", "Done."),
    ]


def test_what_runs_is_what_was_shown(make, ran):
    assistant = make(ORDERS, DONE)
    assistant.ask("?").pending[0].arguments["bottles"] = 99
    assistant.resume(approved=["two"])
    assert ran == ["look", 2]


def test_approving_again_after_a_failed_request_runs_nothing_again(make, ran):
    assistant = make(ORDERS, httpx2.Response(429), DONE)
    assistant.ask("?")
    with pytest.raises(openai.RateLimitError):
        assistant.resume(approved=["two"])
    assistant.restore(assistant.save())
    assert assistant.resume(approved=["two"]).stop == "done"
    assert ran == ["look", 2]


@pytest.mark.parametrize("approved", ["two", {"two": False}, True, ["look"], ["two", "tw"]])
def test_a_doubtful_approval_changes_nothing(make, ran, approved):
    assistant = make(ORDERS)
    assistant.ask("?")
    before = assistant.save()
    with pytest.raises(CourseError, match="list of ids|No call with the id"):
        assistant.resume(approved=approved)
    assert (assistant.save(), ran) == (before, ["look"])


@pytest.mark.parametrize("move_on", [lambda a: a.resume(), lambda a: a.ask("Never mind")])
def test_moving_on_declines(make, ran, move_on):
    assistant = make(ORDERS, DONE)
    assistant.ask("?")
    assert move_on(assistant).stop == "done"
    assert (ran, assistant.pending) == (["look"], [])
    assert "Declined" in results(assistant)[0]["error"]


def test_approve_has_to_agree_as_well(make, ran):
    assistant = make(ORDERS, DONE, approve=lambda name, arguments: arguments["bottles"] < 6)
    assert assistant.ask("?").stop == "approval"
    assistant.resume(approved=["two", "six"])
    assert ran == ["look", 2]


@pytest.mark.parametrize(
    "first",
    [
        reply(None, call("order", '{"bottles": "two"}')),
        reply(None, call("order", '{"bottles": 2}'), finish="length"),
    ],
)
def test_nobody_is_asked_about_a_call_that_could_not_run(make, first):
    assert make(first, DONE).ask("?").stop == "done"


def test_an_old_approval_never_fits_a_new_call_even_after_trim(make, ran):
    assistant = make(ORDERS, DONE, ORDERS)
    assistant.ask("?")
    assistant.resume(approved=["two"])
    assistant.trim(turns=0)
    assistant.restore(assistant.save())
    assistant.trim(turns=0)
    assistant.ask("?")
    with pytest.raises(CourseError, match="No call with the id 'two'"):
        assistant.resume(approved=["two"])
    assert ran == ["look", 2, "look"]


def test_a_call_that_was_taken_out_of_the_history_no_longer_waits(make):
    assistant = make(ORDERS)
    assistant.ask("?")
    assistant.messages.clear()
    assistant.restore(assistant.save())
    assert assistant.pending == []


def test_a_save_from_inside_a_tool_never_runs_it_again(make, ran):
    saves = []
    assistant = make(DONE)
    assistant.tools[0].function = lambda bottles: saves.append(assistant.save())
    assistant.restore(FORMAT_1)
    assistant.resume(approved=["two"])
    after_a_crash = make(DONE)
    after_a_crash.restore(saves[0])
    after_a_crash.resume(approved=["two"])
    assert ran == []
    assert "may have taken effect" in results(after_a_crash)[0]["error"]


def changed(**parts):
    return json.dumps(json.loads(FORMAT_1) | parts)


QUESTION, CALL, RESULT = json.loads(FORMAT_1)["messages"]
[WAITS] = json.loads(FORMAT_1)["pending"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FORMAT_1[:-9], "damaged"),
        (None, "damaged"),
        ('{"pending": [], ' + FORMAT_1[1:], "appears twice"),
        ("[" * 100_000, "damaged"),
        ("[]", "no format number"),
        (changed(format=True), "no format number"),
        (changed(format=0), "no format number"),
        ('{"format": 3}', "format 3.*Upgrade"),
        (changed(format=2), "has no statuses"),
        (changed(format=2, statuses={}, corrections=[]), "waiting is not"),
        (changed(format=2, statuses={"two": "done"}, corrections=[]), "statuses.two"),
        (changed(format=2, statuses={"two": "waiting"}, corrections=[1]), "correction is not"),
        (changed(format=2, statuses={"two": "waiting"}, corrections=[3]), "correction is not"),
        ('{"format": 1, "messages": []}', "has no pending"),
        (changed(usage={"input": "many"}), "usage.input"),
        (changed(messages=[{"role": "robot", "content": ""}]), "role"),
        (changed(messages=[{"role": "user"}]), "message 1 is empty"),
        (changed(messages=[QUESTION, CALL]), "has no result"),
        (changed(messages=[QUESTION, RESULT]), "do not match at message 2"),
        (changed(messages=[CALL, QUESTION, RESULT]), "do not match at message 2"),
        (changed(messages=[QUESTION, CALL, RESULT | {"content": "2"}]), "waiting is not"),
        (changed(pending=[WAITS, WAITS]), "waiting is not"),
        (changed(pending=[WAITS | {"name": "refund"}]), "waiting is not"),
    ],
    ids=range(23),
)
def test_unsound_text_gets_a_clear_error_and_changes_nothing(make, text, cause):
    assistant = make(ORDERS)
    assistant.ask("?")
    before = assistant.save()
    with pytest.raises(CourseError, match=cause):
        assistant.restore(text)
    assert assistant.save() == before


def test_a_policy_asks_runs_or_refuses_by_the_arguments(make, ran):
    def policy(arguments):
        if arguments["bottles"] > 10:
            raise ToolError("We have only 10.")
        return arguments.pop("bottles") > 2

    orders = (call("order", json.dumps({"bottles": n}), f"c{n}") for n in (2, 6, 12))
    assistant = make(reply(None, *orders), DONE)
    assistant.tools[0].needs_approval = policy
    assert [(c.id, c.arguments) for c in assistant.ask("?").pending] == [("c6", {"bottles": 6})]
    assistant.resume(approved=["c6"])
    assert (ran, results(assistant)) == ([2, 6], [2, 6, {"error": "We have only 10."}])


def test_a_policy_is_asked_again_on_resume_and_sees_what_has_run(make, ran):
    def policy(arguments):
        if sum(n for n in ran if n != "look") + arguments["bottles"] > 6:
            raise ToolError("Sold out.")
        return True

    assistant = make(ORDERS, DONE)
    assistant.tools[0].needs_approval = policy
    assistant.resume(approved=[call.id for call in assistant.ask("?").pending])
    assert (ran, results(assistant)[2]) == (["look", 2], {"error": "Sold out."})


@pytest.mark.parametrize("answer", [None, "no", 0, 1])
def test_a_policy_that_says_anything_else_runs_nothing(make, ran, answer):
    assistant = make(ORDERS)
    assistant.tools[0].needs_approval = lambda arguments: answer
    with pytest.raises(CourseError, match="needs_approval must return True or False"):
        assistant.ask("?")
    assert (ran, assistant.pending) == ([], [])


def test_a_policy_that_raises_runs_nothing_and_leaks_nothing(make, ran, caplog):
    assistant = make(ORDERS, DONE)
    assistant.tools[0].needs_approval = lambda arguments: arguments["hunter2"]
    assert (assistant.ask("?").stop, ran) == ("done", ["look"])
    assert "hunter2" in caplog.text
    assert "hunter2" not in assistant.save()
