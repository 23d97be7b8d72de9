"""Checks that watch rules, on an exercise of our own. The lessons' are in test_lessons.py."""

import json
import re
import sys
from types import SimpleNamespace

import pytest
from support.course import ROOT

from helpers.teaching import check, checks

# The manual's example is the check under test, so an author can rely on it.
PAGE = (ROOT / "docs/authors/add-a-lesson.md").read_text("utf-8")
[EXAMPLE] = [code for code in re.findall(r"```python\n(.*?)```", PAGE, re.S) if "watch(" in code]


@pytest.fixture
def told(monkeypatch, capsys, course):
    exec(EXAMPLE, names := {"__name__": "lesson_20"})
    monkeypatch.setattr(checks, "lessons_with_checks", lambda: ["20"])
    monkeypatch.setitem(sys.modules, "helpers.teaching.checks.lesson_20", SimpleNamespace(**names))

    def told(answer):
        check("20.1", answer)
        return capsys.readouterr().out

    return told


def loop(run=lambda tool, call, earlier: tool.run(call.function.arguments), cap=200):
    def ask(client, model, question, tool):
        messages, calls = [{"role": "user", "content": question}], []
        for _ in range(5):
            message = (
                client.chat.completions.create(
                    model=model,
                    messages=messages,
                    tools=[tool.as_chat()],
                    max_completion_tokens=cap,
                )
                .choices[0]
                .message
            )
            messages.append(message)
            if not message.tool_calls:
                return message.content
            for call in message.tool_calls:
                try:
                    result = run(tool, call, calls)
                except Exception:
                    result = {"error": "It failed."}
                calls.append(call)
                content = json.dumps(result)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": content})

    return ask


def test_a_right_answer_passes_and_an_authors_own_rule_is_held(told):
    assert told(loop()).startswith("Exercise 20.1: passed")
    assert "Set max_completion_tokens." in told(loop(cap=None))


def test_a_random_conversation_finds_what_no_scenario_does_and_is_cut_to_the_shortest(told):
    def tires(tool, call, earlier):
        is_tired = any("Atlantis" in one.function.arguments for one in earlier)
        return {"error": "No."} if is_tired else tool.run(call.function.arguments)

    said = told(loop(tires))
    assert "Scenario: a random conversation" in said
    assert "valid, but it was refused" in said
    assert said.count("asks for call") == 2
    assert told(loop(tires)) == said


def test_a_swallowed_exception_is_shown_with_its_line_and_only_that_runs_prints(told):
    def mistyped(tool, call, earlier):
        print("about to run")
        return tool.runn(call)

    said = told(loop(mistyped))
    assert "Caught:   AttributeError" in said
    assert ": return tool.runn(call)" in said
    assert said.count("about to run") == 1


def test_a_crash_that_breaks_no_rule_gets_its_line_and_no_advice(told):
    def crashes(client, model, question, tool):
        loop()(client, model, question, tool)
        return {}["text"]

    facts = told(crashes).partition("Here is its conversation")[0].splitlines()[1:]
    assert "Raised:   KeyError: 'text'" in facts
    assert facts[2].endswith('return {}["text"]')
    assert all(re.match(r"\w+: | ", line) for line in facts)


def test_a_dict_of_rules_quotes_the_one_that_is_broken(told, monkeypatch):
    module = sys.modules["helpers.teaching.checks.lesson_20"]
    names = module.ask.__globals__
    words = {module.sets_a_cap: "Cap every request."}
    monkeypatch.setitem(names, "watch", lambda act, _, scenes: module.watch(act, words, scenes))
    assert "Rule:     Cap every request.\nSet max_completion_tokens." in told(loop(cap=None))


def test_a_check_sends_whatever_the_sdk_would_such_as_a_generator(told):
    def ask(client, model, question, tool):
        def create(messages, tools, **request):
            return client.chat.completions.create(
                messages=iter(messages), tools=(one for one in tools), **request
            )

        lazy = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
        return loop()(lazy, model, question, tool)

    assert "passed" in told(ask)
