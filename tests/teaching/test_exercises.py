"""What a learner is told, whatever the exercise. Each lesson's own are in test_lessons.py."""

import asyncio
import json
import math
import sys
import textwrap
import tracemalloc
from contextlib import suppress
from types import SimpleNamespace

import pytest

from helpers import CourseError, connect
from helpers.replay.settings import Run
from helpers.teaching import check, check_async, checks, exercises, rules, runaway
from helpers.teaching.checks.samples import result, tidied
from helpers.teaching.expectations import Wrong, expect, same
from helpers.teaching.watching import planned, scenario, watch, watch_async
from helpers.testing import FakeModel, call

HI = {"role": "user", "content": "Hi"}


def round_trip(answer):
    def act(play):
        play.ask(lambda client, model: answer(client))

    calls_once = scenario("a model that calls once", planned(call("f"), gives={"n": 1}), "Done.")
    watch(act, [rules.stops_in_time, rules.sends_results, rules.returns_the_text], [calls_once])


async def greeting(answer):
    async def act(play):
        await play.ask_async(lambda client, model: answer(client))

    its_rules = [rules.stops_in_time, rules.returns_the_text]
    await watch_async(act, its_rules, [scenario("a model that greets", "Hello.")])


def halve(answer):
    expect(answer, 4, gives=2, hint="Divide by two.")
    expect(answer, 3, gives=None, hint="Three is odd.")
    expect(answer, 0, gives=0, hint="Zero is even.")


@pytest.fixture
def told(monkeypatch, capsys, course):
    lesson = SimpleNamespace(CHECKS=[round_trip, greeting, halve])
    monkeypatch.setattr(checks, "lessons_with_checks", lambda: ["99"])
    monkeypatch.setitem(sys.modules, "helpers.teaching.checks.lesson_99", lesson)

    def told(number, answer):
        if number == "99.2":
            asyncio.run(check_async(number, answer))
        else:
            check(number, answer)
        return capsys.readouterr().out

    return told


def ask(client, *messages):
    response = client.chat.completions.create(model=FakeModel.model, messages=[HI, *messages])
    return response.choices[0].message


def answered(client, content='{"n": 1}'):
    history = []
    while (message := ask(client, *history)).tool_calls:
        history += [message, *(result(one.id, content) for one in message.tool_calls)]
    return message.content


def test_a_wrong_answer_is_shown_its_conversation(told):
    assert told("99.1", answered).startswith("Exercise 99.1: passed\n")
    said = told("99.1", lambda client: answered(client, "oops"))
    assert said.startswith("Exercise 99.1: not yet\nScenario: a model that calls once\n")
    assert "Send back what" in said
    assert "Result of call 1: f: oops" in said
    assert "Scripted model: This is answer 2." in said


def test_an_answer_that_trips_the_check_up_is_shown_its_conversation_too(told):
    said = told("99.1", lambda client: ask(client).content["text"])
    assert "Raised:   TypeError" in said
    assert "Scripted model asks for call 1" in said


def test_a_refused_request_is_told_the_rule(told):
    said = told("99.1", lambda client: ask(client, ask(client)))
    assert "Refused:  400: An assistant message" in said
    assert "asks for call 1" in said


def test_an_answer_that_ignores_its_client_is_told_so(told):
    assert "It sent no request" in told("99.1", lambda client: "Done.")
    lesson = connect("00_start_here")
    assert "It sent no request" in told("99.1", lambda client: ask(lesson.client))
    said = told("99.1", lambda client: connect("no such lesson"))
    assert "Raised:   CourseError" in said
    assert "It sent no request" not in said


def test_print_in_place_of_return_is_named_but_a_mistaken_none_is_not(told):
    assert "It returned nothing" in told("99.1", lambda client: print(answered(client)))
    assert "It returned nothing" not in told("99.3", lambda n: None)
    assert "It returned nothing" not in told("99.3", lambda n: print("here"))
    assert "It returned nothing" in told("99.3", lambda n: print(n // 2))
    assert "Zero is even" in told("99.3", lambda n: n // 2 if n and n % 2 == 0 else None)


def test_an_endless_loop_ends_whatever_it_swallows(told, monkeypatch):
    monkeypatch.setattr(runaway, "MOST_TURNS", 100)

    def spins(_):
        while True:
            try:  # noqa: SIM105
                int("x")
            except:  # noqa: E722
                pass

    def asks_for_ever(client, swallowed=Exception):
        while True:
            with suppress(swallowed):
                ask(client)

    before = sys.gettrace()
    assert "round and round" in told("99.3", spins)
    assert "round and round" in told("99.1", spins)
    assert "Send no request after it" in told("99.1", asks_for_ever)
    assert "round and round" in told("99.1", lambda c: asks_for_ever(c, BaseException))
    assert sys.gettrace() is before


ENDLESS = {
    "one line": "while True: pass",
    "a string that doubles": "t = 'x'\nwhile True: t += t",
    "a list that doubles inside a dict": "d = {0: [0]}\nwhile True: d[0] += d[0]",
    "a generator": "def more():\n    while True: yield 1\nsum(more())",
    "a generator that doubles": "def more(t):\n    while True: yield (t := t + t)\nall(more('x'))",
    "a comprehension": "[n for n in iter(int, 1)]",
    "a bare except": "while True:\n    try:\n        while True: pass\n    except: pass",
    "a loop of exceptions": "while True:\n    try: 1 / 0\n    except Exception: continue",
}


@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_any_endless_loop_is_stopped_without_the_clock(told, monkeypatch, body):
    monkeypatch.setattr(runaway, "MOST_TURNS", 2000)
    monkeypatch.setattr(runaway, "MOST_BYTES", 1_000_000)
    monkeypatch.setattr(runaway, "PATIENCE", math.inf)
    exec("def answer(n):\n" + textwrap.indent(body, "    "), names := {"__name__": "lesson"})
    before = sys.gettrace()
    said = told("99.3", names["answer"])
    assert "round and round" in said
    assert "At:       line" in said
    assert sys.gettrace() is before
    assert not tracemalloc.is_tracing()


def test_a_hint_about_a_case_is_not_given_for_a_value_of_a_new_type(told):
    assert "Zero is even" in told("99.3", {4: 2, 3: None, 0: 7}.get)
    assert told("99.3", {4: 2, 3: None, 0: "0"}.get).endswith("Got:      '0'\n")


def test_an_async_answer_is_awaited(told, monkeypatch):
    async def greets(client):
        response = await client.chat.completions.create(model=FakeModel.model, messages=[HI])
        return response.choices[0].message.content

    async def twice(client):
        async with asyncio.TaskGroup() as group:
            group.create_task(greets(client))
            group.create_task(greets(client))

    async def hangs(client):
        await asyncio.Event().wait()

    async def spins():
        while True:
            pass

    async def spins_in_a_task(client):
        async with asyncio.TaskGroup() as group:
            group.create_task(spins())

    assert "passed" in told("99.2", greets)
    assert "round and round" in told("99.2", spins_in_a_task)
    assert "Send no request after it" in told("99.2", twice)
    assert "with async def" in told("99.2", lambda client: "Hello.")
    assert "not with async def" in told("99.3", greets)
    assert "not tried" in told("99.2", ...)
    monkeypatch.setattr(exercises, "LONGEST_WAIT", 0.01)
    assert "still waiting" in told("99.2", hangs)
    with pytest.raises(CourseError, match="await check_async"):
        check("99.2", greets)


def test_a_harmless_key_does_not_count_against_a_result():
    assert tidied({**result("a", '{"n":1}'), "name": "f"}) == result("a", '{"n": 1}')
    assert tidied({"role": "function", "name": "f", "content": "1"})["name"] == "f"


def test_a_hint_is_in_the_folders_language_except_under_course_check(told, course, monkeypatch):
    language = {"format": 1, "language": "es", "hints": {"Divide by two.": "Divide entre dos."}}
    (course / "language.json").write_text(json.dumps(language))
    said = told("99.3", abs)
    assert said.startswith("Exercise 99.3: not yet")
    assert "Divide entre dos." in said
    for name, value in Run("replay").environment().items():
        monkeypatch.setenv(name, value)
    assert "Divide by two." in told("99.3", abs)


def test_pythons_own_words_are_shown_to_a_learner_and_never_saved(told, monkeypatch):
    assert "Raised:   ValueError: invalid literal" in told("99.3", lambda n: int("x"))
    for name, value in Run("replay").environment().items():
        monkeypatch.setenv(name, value)
    assert "Raised:   ValueError\n" in told("99.3", lambda n: int("x"))
    assert "Raised:   CourseError: " in told("99.3", lambda n: connect("no such lesson"))


def test_on_a_slow_computer_only_a_long_loop_meets_the_clock(monkeypatch):
    monkeypatch.setattr(runaway, "PATIENCE", -1)

    def loop(turns):
        return [n for n in range(turns)]

    with runaway.loops_limited(__name__):
        assert len(list(map(loop, [5] * 100))) == 100
        with pytest.raises(runaway.Runaway):
            loop(100)


def test_a_value_of_another_type_is_called_one():
    with pytest.raises(Wrong) as caught:
        same({"a"}, ["a"])
    assert caught.value.evidence["Got"] == "a set, not a list: {'a'}"


def test_an_answer_that_exits_or_fails_a_test_gets_a_verdict(told):
    assert "Raised:   SystemExit" in told("99.3", sys.exit)
    assert "Raised:   Failed: No." in told("99.3", lambda n: pytest.fail("No."))


def test_a_half_built_answer_has_been_tried(told):
    def half(n):
        if n % 2:
            raise NotImplementedError
        return n // 2

    said = told("99.3", half)
    assert "not yet" in said
    assert ": raise NotImplementedError" in said
