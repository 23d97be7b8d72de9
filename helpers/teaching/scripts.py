"""The conversations that a check plays: picked ones, random ones, and shorter forms of both."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from toolcalling.testing import HttpError, Said, ScriptedCall, ScriptedReply, Step, as_reply

NOTHING: Any = ...
ENDS_IN_STOP = 'finish_reason is "stop"'


@dataclass(frozen=True, kw_only=True)
class Planned(ScriptedCall):
    """A call, with what the rest of the world does about it. A plain `call` is valid, and works."""

    invalid: Sequence[str] | None = None
    """It must not run, and its error must hold these words."""
    may_be_refused: bool = False
    approval: Any = NOTHING
    """It needs approval, and `approve` returns this, or raises it if it is an exception."""
    raises: Exception | None = None
    gives: Any = NOTHING
    """Its result, where the tool is the learner's own and so cannot be watched."""


@dataclass(frozen=True, kw_only=True)
class Altered(ScriptedReply):
    """A reply whose body is rewritten on its way, for what a FakeModel cannot script."""

    note: str
    alter: Callable[[dict[str, Any], str], str | Iterable[bytes]]


@dataclass(frozen=True)
class Scenario:
    name: str
    steps: Sequence[Step]


def scenario(name: str, *steps: Step) -> Scenario:
    """The model's replies, in order. After the last of them, it answers in plain words."""
    return Scenario(name, [_as_reply(step) for step in steps])


def planned(call: ScriptedCall, **plan: Any) -> Planned:
    return replace(as_planned(call), **plan)


def as_planned(call: ScriptedCall) -> Planned:
    return call if isinstance(call, Planned) else Planned(call.name, call.arguments)


def altered(step: Said, note: str, alter: Callable[[dict[str, Any], str], Any]) -> Altered:
    return Altered(**vars(as_reply(step)), note=note, alter=alter)


def filtered(step: Said) -> Altered:
    """This reply, cut off by a content filter."""
    reply = replace(as_reply(step), is_cut_off=True)
    note = 'cut off: finish_reason is "content_filter"'
    return altered(reply, note, lambda _, body: body.replace('"length"', '"content_filter"'))


def ends_in_stop(step: Said) -> Altered:
    """These calls, from a server whose finish_reason does not tell of them."""
    reason = re.compile(r'("finish_reason": ?)"(tool_calls|function_call)"')
    return altered(step, ENDS_IN_STOP, lambda _, body: reason.sub(r'\1"stop"', body))


def without_ids(step: Said) -> Altered:
    """These calls, from a server that leaves their ids empty."""
    return altered(step, 'id is ""', lambda _, body: re.sub(r'"call_\d+"', '""', body))


def dealt(scenarios: Sequence[Scenario], random: Random) -> Scenario:
    """The scenarios' replies in a new order, with their calls in new groups."""
    replies = [step for one in scenarios for step in one.steps]
    groups = [reply.calls for reply in replies if isinstance(reply, ScriptedReply)]
    calls = [call for group in groups for call in group]
    steps = []
    for _ in range(random.randint(1, max(len(one.steps) for one in scenarios))):
        step = random.choice(replies)
        if isinstance(step, ScriptedReply) and step.calls:
            drawn = random.choices(calls, k=random.randint(1, max(map(len, groups))))
            # We could not tell which of two calls that look alike an answer was handling.
            unlike = {(call.name, call.arguments): call for call in drawn}
            step = replace(step, calls=tuple(unlike.values()))
        steps.append(step)
    return Scenario("a random conversation", steps)


def shorter(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Each script that has one reply less, or one call less, or no words beside a call."""
    for place in reversed(range(len(steps)) if len(steps) > 1 else []):
        yield [*steps[:place], *steps[place + 1 :]]
    for place, step in enumerate(steps):
        if isinstance(step, ScriptedReply) and step.calls:
            calls = step.calls
            less = [replace(step, calls=calls[:n] + calls[n + 1 :]) for n in range(len(calls))]
            simpler = less if len(calls) > 1 else []
            if step.text:
                simpler.append(replace(step, text=None))
            for reply in simpler:
                yield [*steps[:place], reply, *steps[place + 1 :]]


def _as_reply(step: Step) -> Step:
    return step if callable(step) or isinstance(step, HttpError) else as_reply(step)
