"""Both assistants on both APIs, through random replies, errors, pauses, saves and trims."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from copy import deepcopy
from itertools import count

import httpx2
import openai
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support.chat_wire import assert_legal, call, chunk, events, reply
from support.drivers import DRIVERS, client_for
from support.responses_wire import from_calls, streamed

from toolcalling import Assistant, AsyncAssistant, CourseError, Tool

# Even odds from a seed. Left to itself, hypothesis would keep nearly every reply empty.
DICE = st.randoms(use_true_random=True)
NAMES = ["order", "order", "order", "look", "look", "unknown.tool"]
FATES = ["works"] * 6 + ["raises", "is interrupted", 7]
ITEM = {"type": "object", "properties": {"count": {"type": "integer"}}}
ITEMS = [{"count": 1}, {"count": 2.0}, {}] * 3 + [{"cuont": 5}]
ENDINGS = ["tool_calls"] * 6 + ["stop", "length", "content_filter", "error", "dropped"]
FAILURES = [None] * 16 + ["rate limit", "overflow", "broken", "interrupt"]
EXPECTED = (CourseError, openai.OpenAIError, KeyboardInterrupt, asyncio.CancelledError)


class Machine(RuleBasedStateMachine):
    """Each call carries a serial number, so that we can tell which one ran, whatever its id."""

    def __init__(self, pauses):
        super().__init__()
        self.pauses = pauses
        self.serials, self.runs = count(), Counter()
        self.forbidden, self.need_approval, self.approved = set(), set(), set()
        self.no_calls = False
        self.sent, self.received, self.shown = {}, {}, {}  # each call's arguments, by its serial

    @initialize(driver=st.sampled_from(list(DRIVERS)), dice=DICE)
    def start(self, driver, dice):
        self.assistant = self.new(driver, dice)
        self.take_a_turn(dice)

    def new(self, driver, dice):
        is_async = driver == "async"
        kind = AsyncAssistant if is_async else Assistant
        schema = {"properties": {"serial": {}, "fate": {"type": "string"}, "item": ITEM}}
        work = self.work_async if is_async else self.work
        tools = [Tool("look", "", schema, work), Tool("order", "", schema, work, True)]
        client, _ = client_for(kind, iter(lambda: self.serve, None))
        how = {"pause_for_approval": True} if self.pauses else {"approve": self.approve}
        how["api"] = dice.choice(["chat", "responses"])
        return kind(client, "a-model", tools, "Be brief.", 3, on_event=self.on_event, **how)

    def on_event(self, event):
        if self.dice.random() < 0.04:
            raise CourseError("The page has gone.")

    def work(self, serial, fate, item):
        self.runs[serial] += 1
        self.received[serial] = {"serial": serial, "fate": fate, "item": item}
        if fate == "raises":
            raise ValueError(serial)
        if fate == "is interrupted":
            self.interrupt()
        return "x" * 200

    async def work_async(self, serial, fate, item):
        await asyncio.sleep(0)
        result = self.work(serial, fate, item)
        await asyncio.sleep(0)
        return result

    def interrupt(self):
        if isinstance(self.assistant, Assistant):
            raise KeyboardInterrupt
        self.task.cancel()

    def approve(self, name, arguments):
        answer = self.dice.choice([True, True, True, False, "no", None])
        self.approved |= {arguments["serial"]} if answer is True else set()
        self.show(arguments)
        return answer

    def show(self, arguments):
        """Whoever is shown the arguments may scribble on them."""
        self.shown[arguments["serial"]] = deepcopy(arguments)
        arguments["item"]["count"] = 99

    def serve(self, body):
        step, ending = self.dice.choice(FAILURES), self.dice.choice(ENDINGS)
        if step == "interrupt":
            self.interrupt()
        if step == "overflow":
            return httpx2.Response(400, json={"error": {"code": "context_length_exceeded"}})
        if step:
            return httpx2.ReadError("gone") if step == "broken" else httpx2.Response(429)
        calls = []
        for _ in range(self.dice.choice([0, 0, 1, 2, 3])):
            name, fate, id = map(self.dice.choice, (NAMES, FATES, ["a", "b", ""]))
            serial = next(self.serials)
            item = self.dice.choice(ITEMS)
            self.sent[serial] = {"serial": serial, "fate": fate, "item": item}
            calls.append(call(name, json.dumps(self.sent[serial]), id))
            if name == "order":
                self.need_approval.add(serial)
            if (
                ending not in ("tool_calls", "stop")
                or fate == 7
                or "cuont" in item
                or self.no_calls
            ):
                self.forbidden.add(serial)
        if "input" in body:
            whole = from_calls(calls, ending)
            if body.get("stream"):
                return streamed(whole, ends=ending != "dropped")
            return whole | {"status": "incomplete"} if ending == "dropped" else whole
        if not body.get("stream"):
            return reply(None, *calls, finish="length" if ending == "dropped" else ending)
        chunks = [chunk(tool_calls=[{**one, "index": n}]) for n, one in enumerate(calls)]
        return (
            events(*chunks, done=False) if ending == "dropped" else events(*chunks, chunk(ending))
        )

    def attempt(self, method, *arguments, **options):
        async def as_a_task(coroutine):
            self.task = asyncio.create_task(coroutine)
            return await self.task

        with suppress(*EXPECTED):
            outcome = getattr(self.assistant, method)(*arguments, **options)
            if isinstance(self.assistant, AsyncAssistant):
                outcome = asyncio.run(as_a_task(outcome))
            assert outcome.pending == self.assistant.pending
            assert (outcome.stop == "approval") == bool(outcome.pending)
            return outcome

    @rule(dice=DICE)
    def take_a_turn(self, dice):
        self.dice, stream = dice, dice.random() < 0.5
        if self.assistant.messages[-1]["role"] == "tool" and dice.random() < 0.8:
            chosen = [call for call in self.assistant.pending if dice.random() < 0.7]
            self.approved |= {call.arguments["serial"] for call in chosen}
            for one in chosen:
                self.show(one.arguments)
            raised = False
            for _ in range(dice.randint(1, 2)):  # an impatient second click
                outcome = self.attempt("resume", stream, approved=[call.id for call in chosen])
                raised |= outcome is None
                self.no_approval_was_lost(chosen, raised)
        else:
            self.no_calls = dice.random() < 0.15
            before = deepcopy(self.assistant.messages), self.assistant.pending
            self.attempt("ask", "?", stream, tool_choice="none" if self.no_calls else None)
            self.no_calls = False
            if len(self.assistant.messages) == len(before[0]):  # the question was taken back
                assert (self.assistant.messages, self.assistant.pending) == before

    def no_approval_was_lost(self, chosen, raised):
        """Each call ran. Or else the caller got an error, and it still waits or says so."""
        said = {m.get("tool_call_id"): m["content"] for m in self.assistant.messages}
        for one in chosen:
            still_waits = one.id in [call.id for call in self.assistant.pending]
            unsure = "may have taken effect" in said[one.id]
            assert self.runs[one.arguments["serial"]] or (raised and (still_waits or unsure))

    @rule(driver=st.sampled_from(list(DRIVERS)), dice=DICE)
    def carry_on_in_another_process(self, driver, dice):
        before, self.assistant = self.assistant, self.new(driver, dice)
        self.assistant.restore(before.save())
        assert self.assistant.messages == before.messages
        assert (self.assistant.pending, self.assistant.usage) == (before.pending, before.usage)
        self.take_a_turn(dice)

    @precondition(lambda self: len(self.assistant.messages) > 5)
    @rule(turns=st.integers(0, 2))
    def trim(self, turns):
        self.assistant.trim(turns)
        assert self.assistant.messages[0]["role"] == "system"

    @invariant()
    def the_history_is_legal(self):
        assert_legal(self.assistant.messages)

    @invariant()
    def no_call_runs_twice(self):
        assert set(self.runs.values()) <= {1}

    @invariant()
    def a_tool_receives_what_was_validated_and_approved(self):
        for serial, received in self.received.items():
            assert received == self.sent[serial] == self.shown.get(serial, received)

    @invariant()
    def none_runs_unapproved_or_cut_off(self):
        assert not self.runs.keys() & (self.forbidden | (self.need_approval - self.approved))


@pytest.mark.parametrize("pauses", [False, True])
@pytest.mark.parametrize("examples", [25, pytest.param(250, marks=pytest.mark.heavy)])
def test_whatever_happens(examples, pauses):
    machines = []

    def machine():
        machines.append(Machine(pauses))
        return machines[-1]

    seeded = settings(
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # a seed cannot be shrunk, and trying takes minutes
        max_examples=examples,
        stateful_step_count=15,
    )
    run_state_machine_as_test(machine, settings=seeded)
    # Rules that never let an order through would hold all of the above.
    assert sum(len(m.runs.keys() & m.need_approval) for m in machines) >= 2
