"""Threads, tasks, timeouts and cancelling. These wait for events, never for the clock."""

import asyncio
import contextvars
import functools
import json
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.chat_wire import assert_legal, call, chunk, events, reply
from support.drivers import DRIVERS, client_for, results

from toolcalling import Assistant, AsyncAssistant, CourseError, Tool

DONE = reply("Done.")
PATIENCE = 30


def calls(*numbers):
    return reply(None, *(call("work", json.dumps({"n": n}), f"c{n}") for n in numbers))


def make(driver, function, *script, tool=None, **options):
    tools = [Tool.from_function(function, **(tool or {}))]
    return driver(client_for(driver, script)[0], "a-model", tools, **options)


def test_calls_run_concurrently_and_results_keep_their_order():
    ended = [asyncio.Event() for _ in range(4)]
    ended[3].set()

    async def work(n: int):
        await asyncio.wait_for(ended[n + 1].wait(), PATIENCE)
        ended[n].set()
        return n

    assistant = make(AsyncAssistant, work, calls(0, 1, 2), DONE)
    asyncio.run(assistant.ask("?"))
    assert results(assistant) == [0, 1, 2]


def test_plain_functions_run_concurrently_too_and_see_the_callers_context():
    all_in, user = threading.Barrier(40, timeout=PATIENCE), contextvars.ContextVar("user")
    user.set("Ana")

    def work(n: int):
        all_in.wait()
        return [user.get()]

    assistant = make(AsyncAssistant, work, calls(*range(40)), DONE)
    asyncio.run(assistant.ask("?"))
    assert results(assistant) == [["Ana"]] * 40


def test_cancelling_leaves_a_legal_history_that_says_what_is_known():
    started, ran = asyncio.Event(), []

    async def work(n: int):
        ran.append(n)
        if n == 1:
            await asyncio.Event().wait()
        return n

    async def approve(name, arguments):
        if arguments["n"] == 2:
            started.set()
            await asyncio.Event().wait()
        return True

    async def cancelled():
        turn = asyncio.create_task(assistant.ask("?"))
        await started.wait()
        turn.cancel()
        with pytest.raises(asyncio.CancelledError):
            await turn
        assert_legal(assistant.messages)
        assert len(asyncio.all_tasks()) == 1
        return await assistant.resume()

    tool = {"needs_approval": True}
    assistant = make(AsyncAssistant, work, calls(0, 1, 2), DONE, tool=tool, approve=approve)
    assert asyncio.run(cancelled()).stop == "done"
    done, unsure, never = results(assistant)
    assert (done, ran) == (0, [0, 1])
    assert "may have taken effect" in unsure["error"]
    assert "Not run" in never["error"]


def test_a_person_is_asked_one_thing_at_a_time_and_events_may_be_awaited():
    log = []

    async def approve(name, arguments):
        log.append("asked")
        await asyncio.sleep(0)
        log.append("answered")
        return False

    async def on_event(event):
        log.extend([event.text] * (event.kind == "text"))

    def work(n: int):
        pytest.fail("it was declined")

    first = events(chunk(**calls(0, 1)["choices"][0]["message"]))
    options = {"tool": {"needs_approval": True}, "approve": approve, "on_event": on_event}
    assistant = make(AsyncAssistant, work, first, events(chunk(content="No.")), **options)
    asyncio.run(assistant.ask("?", stream=True))
    assert log == ["asked", "answered"] * 2 + ["No."]


def test_one_calls_course_error_waits_for_the_others():
    async def work(n: int):
        if n == 0:
            raise CourseError("Set the key.")
        for _ in range(5):
            await asyncio.sleep(0)
        return n

    assistant = make(AsyncAssistant, work, calls(0, 1))
    with pytest.raises(CourseError, match="Set the key"):
        asyncio.run(assistant.ask("?"))
    assert results(assistant)[1] == 1


async def work(n: int):
    return n


@functools.wraps(work)
def decorated(**arguments):
    return work(**arguments)


def test_async_under_a_plain_decorator_is_awaited_or_refused():
    assistant = make(AsyncAssistant, decorated, calls(7), DONE)
    asyncio.run(assistant.ask("?"))
    assert results(assistant) == [7]
    with pytest.raises(CourseError, match="work is async.*AsyncAssistant"):
        make(Assistant, decorated, calls(7)).ask("?")


def test_assistant_refuses_an_async_approve():
    async def approve(name, arguments):
        return True

    def work(n: int):
        pytest.fail("nobody approved it")

    assistant = make(Assistant, work, calls(7), tool={"needs_approval": True}, approve=approve)
    with pytest.raises(CourseError, match="approve is async"):
        assistant.ask("?")


def test_what_is_for_the_other_assistant_is_refused_at_once():
    with pytest.raises(CourseError, match="work is async"):
        make(Assistant, functools.partial(work, n=1))
    with pytest.raises(CourseError, match="client is async"):
        Assistant(client_for(AsyncAssistant, [])[0], "a-model")
    with pytest.raises(CourseError, match="needs an AsyncOpenAI"):
        AsyncAssistant(client_for(Assistant, [])[0], "a-model")


@pytest.mark.parametrize("driver", DRIVERS.values())
def test_a_call_past_its_timeout_may_have_taken_effect(driver):
    released, ran_in = threading.Event(), queue.SimpleQueue()

    def work(n: int):
        ran_in.put(threading.current_thread())
        return released.wait(PATIENCE)

    assistant = make(driver, work, calls(0), DONE, tool={"timeout": 0.01})
    assert assistant.ask("?").stop == "done"
    assert ran_in.get(timeout=PATIENCE).daemon
    released.set()
    assert results(assistant) == [
        {"error": "Timed out after 0.01 seconds. It may have taken effect: check before retrying."}
    ]


def test_an_async_call_past_its_timeout_is_cancelled():
    async def work(n: int):
        await asyncio.Event().wait()

    assistant = make(AsyncAssistant, work, calls(0), DONE, tool={"timeout": 0.01})
    asyncio.run(assistant.ask("?"))
    assert "may have taken effect" in results(assistant)[0]["error"]


@pytest.mark.parametrize("driver", DRIVERS.values())
def test_within_its_timeout_a_tools_own_value_or_error_comes_through(driver, caplog):
    def work(n: int):
        if n:
            raise [TimeoutError("its own"), StopIteration()][n - 1]
        return n

    assistant = make(driver, work, calls(0, 1, 2), DONE, tool={"timeout": PATIENCE})
    assistant.ask("?")
    value, timed_out, stopped = results(assistant)
    assert (value, timed_out) == (
        0,
        {"error": "The tool failed. It may or may not have taken effect."},
    )
    assert stopped == timed_out
    assert "its own" in caplog.text
    assert "StopIteration" in caplog.text


@pytest.mark.parametrize("driver", DRIVERS.values())
def test_a_second_caller_is_refused_and_changes_nothing(driver):
    started, released = threading.Event(), threading.Event()

    def work(n: int):
        started.set()
        return released.wait(PATIENCE)

    assistant = make(driver, work, calls(0), DONE)
    saved = assistant.save()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(assistant.ask, "First")
        started.wait(PATIENCE)
        for second, argument in [("ask", "Second"), ("resume", 0), ("trim", 0), ("restore", saved)]:
            with pytest.raises(CourseError, match="middle of a turn"):
                getattr(assistant, second)(argument)
        released.set()
    assert first.result().stop == "done"
    assert [m["role"] for m in assistant.messages] == ["user", "assistant", "tool", "assistant"]


async def awaits_what_it_cancelled(n: int):
    (task := asyncio.create_task(asyncio.Event().wait())).cancel()
    await task


def runs_what_is_cancelled(n: int):
    raise asyncio.CancelledError


@pytest.mark.parametrize("numbers", [[1], [1, 2]])
@pytest.mark.parametrize("timeout", [None, PATIENCE])
@pytest.mark.parametrize(
    ("driver", "function"),
    [
        ("async", awaits_what_it_cancelled),
        ("async", runs_what_is_cancelled),
        ("sync", runs_what_is_cancelled),
    ],
)
def test_a_tools_own_cancelled_task_fails_the_call_and_not_the_turn(
    driver, function, timeout, numbers
):
    assistant = make(DRIVERS[driver], function, calls(*numbers), DONE, tool={"timeout": timeout})
    assistant.tools[0].name = "work"
    assert assistant.ask("?").stop == "done"
    assert all(result["error"].startswith("The tool failed") for result in results(assistant))
