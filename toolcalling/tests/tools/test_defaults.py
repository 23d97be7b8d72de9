"""Whoever decides on a call sees what the function will get, and `run` keeps to the decision."""

import json
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial
from itertools import count
from typing import Annotated
from uuid import uuid4

import pytest
from pydantic import AfterValidator, BaseModel, Field
from support.chat_wire import call, reply
from support.drivers import DRIVERS, client_for

from toolcalling import CourseError, Tool, ToolError


class Depth(Enum):
    ALL = "all"


class Options(BaseModel):
    for_good: bool = Field(True, alias="forGood", exclude=True)
    note: str = None


@dataclass
class Target:
    folder: str
    for_good: bool = True


def plain(folder, for_good=True, password="hunter2"):
    return for_good


def typed(folder: str, for_good: bool = True, password: str = "hunter2"):
    return for_good


def by_field(for_good: Annotated[bool, Field(alias="forGood")] = True, n: int = Field(3)): ...
def nested(options: Options, targets: list[Target] = ()): ...
def whole_default(options: Options = Options()): ...  # noqa: B008
def rich(depth: Depth = Depth.ALL, fee: Decimal = Decimal("2.5"), on: date = date(2027, 1, 2)): ...
def tidied(folder: Annotated[str, AfterValidator(str.lower)], limit: int = None): ...


FOLDER = {"properties": {"folder": {}, "for_good": {"type": "boolean"}}}
STATED = {"properties": {"for_good": {"type": "boolean", "default": True}}}
FOR_GOOD = {"folder": "a", "for_good": True}
OPTIONS = {"forGood": True, "note": None}
CASES = [
    (Tool("clear", "", FOLDER, plain), {"folder": "a"}, FOR_GOOD),
    (Tool("clear", "", FOLDER, plain), {"folder": "a", "for_good": None}, FOR_GOOD),
    (Tool("clear", "", {}, partial(plain, password="x")), {"folder": "a"}, FOR_GOOD),
    (Tool("clear", "", {}, lambda ids=count(), mark=object(): 0), {}, {}),  # noqa: B008
    (Tool("clear", "", STATED, lambda **passed_on: 0), {}, {"for_good": True}),
    (partial(typed, password="x"), {"folder": "a"}, FOR_GOOD),
    (by_field, {}, {"forGood": True, "n": 3}),
    (
        nested,
        {"options": {}, "targets": [{"folder": "a"}]},
        {"options": OPTIONS, "targets": [FOR_GOOD]},
    ),
    (whole_default, {}, {"options": OPTIONS}),
    (rich, {}, {"depth": "all", "fee": 2.5, "on": "2027-01-02"}),
    (rich, {"fee": 30}, {"depth": "all", "fee": 30, "on": "2027-01-02"}),
    (tidied, {"folder": "ROOT"}, {"folder": "root", "limit": None}),
]


@pytest.fixture(params=DRIVERS)
def make(request):
    def make(tool, sent=None, **options):
        first = [] if sent is None else [reply(None, call(tool.name, json.dumps(sent)))]
        client, _ = client_for(driver := DRIVERS[request.param], [*first, reply("Done.")])
        return driver(client, "a-model", [tool], **options)

    return make


@pytest.mark.parametrize(("tool", "sent", "shown"), CASES)
def test_a_policy_approve_and_pending_all_see_it(make, tool, sent, shown):
    tool, seen = tool if isinstance(tool, Tool) else Tool.from_function(tool), []

    def agree(*asked):
        seen.append(deepcopy(asked[-1]))
        return True

    tool.needs_approval = agree
    first, later = make(tool, sent, pause_for_approval=True), make(tool, approve=agree)
    assert first.ask("?").pending[0].arguments == shown
    later.restore(first.save())
    assert later.resume(approved=["call_1"]).stop == "done"
    assert seen == [shown] * 3
    assert "error" not in later.messages[-2]["content"]


def test_leaving_an_argument_out_does_not_slip_past_a_policy(make):
    tool = Tool.from_function(typed, needs_approval=lambda a: bool(a.get("for_good")))
    (assistant := make(tool, {"folder": "a"})).ask("?")
    assert "Declined" in assistant.messages[-2]["content"]


@pytest.mark.parametrize("pauses", [False, True])
def test_a_default_that_is_new_each_time_runs_as_it_was_shown(make, pauses):
    def pay(key: str = Field(default_factory=lambda: uuid4().hex)):
        return key

    def approve(name, arguments):
        shown.append(arguments["key"])
        return True

    tool, shown = Tool.from_function(pay, needs_approval=True), []
    assistant = make(tool, {}, approve=approve, pause_for_approval=pauses)
    shown += [call.arguments["key"] for call in assistant.ask("?").pending]
    assistant.resume(approved=["call_1"])
    assert set(shown) == {assistant.messages[-2]["content"]}


def test_the_function_can_still_tell_what_was_left_out(make):
    def update(options: Options):
        return sorted(options.model_fields_set)

    tool = Tool.from_function(update, needs_approval=True)
    assistant = make(tool, {"options": {"note": "Hi"}}, pause_for_approval=True)
    assistant.ask("?")
    assistant.resume(approved=["call_1"])
    assert assistant.messages[-2]["content"] == '["note"]'


def test_a_default_that_changed_during_the_pause_was_not_approved(make):
    def before(for_good: bool = False): ...
    def after(for_good: bool = True):
        return for_good

    after.__name__ = "before"
    first = make(Tool.from_function(before, needs_approval=True), {}, pause_for_approval=True)
    first.ask("?")
    later = make(Tool.from_function(after, needs_approval=True))
    later.restore(first.save())
    later.resume(approved=["call_1"])
    assert later.messages[-2]["content"] == "false"


@pytest.mark.parametrize("needs_approval", [True, lambda arguments: arguments["for_good"]])
def test_run_refuses_unless_it_is_told_that_the_call_was_approved(needs_approval):
    tool = Tool.from_function(typed, needs_approval=needs_approval)
    for told in ({}, {"approved": False}, {"approved": "no"}):
        with pytest.raises(CourseError, match="approved=True"):
            tool.run('{"folder": "a"}', **told)
    assert tool.run('{"folder": "a"}', approved=True) is True


def test_run_keeps_to_what_a_policy_says():
    def refuse(arguments):
        raise ToolError("Never.")

    async def later(arguments):
        return False

    def run(policy, **told):
        return Tool.from_function(typed, needs_approval=policy).run('{"folder": "a"}', **told)

    assert run(lambda arguments: False) is True
    with pytest.raises(ToolError, match="Never"):
        run(refuse, approved=True)
    for policy in (lambda arguments: None, later):
        with pytest.raises(CourseError, match="was not run"):
            run(policy)
