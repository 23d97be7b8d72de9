"""Play one script to a learner's function, and note all that it sends, runs, asks and returns."""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import dataclass, field
from functools import cached_property, wraps
from itertools import count
from random import Random
from typing import Any

import httpx2
from pydantic import BaseModel

from helpers.teaching.expectations import (
    NOT_THE_ANSWERS_FAULT,
    Wrong,
    awaited,
    is_untried,
    named,
    not_async,
    one_attempt,
)
from helpers.teaching.observations import (
    NOTHING,
    Round,
    Seen,
    SeenCall,
    as_python,
    calls_in,
    results_in,
)
from helpers.teaching.runaway import Runaway, untraced
from helpers.teaching.scripts import Altered, as_planned
from helpers.testing import FakeModel
from toolcalling.plumbing import announce_when_read
from toolcalling.testing import HttpError, ScriptedReply, Step, as_reply
from toolcalling.text import json_or_text

SPARE_REPLIES = 8
_playing: list["Play"] = []  # not a ContextVar, which a learner's threads would not see


class TooManyRequests(Runaway):
    """Far past the end of the script. A rule will have something to say about that."""


class ApproveFailed(Exception):
    """`approve` raised, and the answer let that through. It may, and the play ends there."""


@dataclass(eq=False)
class Play:
    """One conversation. `judge` is shown what each call of the learner's function did."""

    script: Sequence[Step]
    judge: Callable[[Seen], None]
    random: Random
    rounds: list[Round] = field(default_factory=list)
    story: list[str] = field(default_factory=list)
    planted: list[BaseException] = field(default_factory=list)
    """The exceptions that watched tools and `approve` have raised."""

    def __post_init__(self) -> None:
        self.fake = _Model(self)
        self.refusals: list[tuple[str, list[dict[str, Any]]]] = []  # the reason, and the history
        self._approve_raised: Exception | None = None
        self.histories: list[list[dict[str, Any]]] = []

    @property
    def has_more(self) -> bool:
        return len(self.rounds) < len(self.script)

    def ask(self, answer: Callable[..., Any], **given: Any) -> Any:
        """Call `answer(client, model, *given.values())`, and hold what it does to the rules."""
        with self._seeing(given) as seen:
            seen.outcome = not_async(answer(self._client, self.fake.model, *given.values()))
        return seen.outcome

    async def ask_async(self, answer: Callable[..., Any], **given: Any) -> Any:
        with self._seeing(given) as seen:
            client = self.fake.async_client
            seen.outcome = await awaited(answer(client, self.fake.model, *given.values()))
        return seen.outcome

    def approve(self, name: Any, arguments: Any) -> Any:
        """The customer, who answers as the script says, and says no to anything else."""
        unasked = [one for one in self._calls_like(name, arguments) if not one.was_asked]
        answer = unasked[0].plan.approval if unasked and unasked[0].needs_approval else False
        if unasked:
            unasked[0].asked_with = deepcopy(arguments)
        elif self.rounds:
            self.rounds[-1].stray_questions.append(deepcopy((name, arguments)))
        if isinstance(answer, Exception):
            self.story.append(f"approve({name!r}, {arguments!r}) raised {named(answer)}")
            self._approve_raised = copy(answer)
            self.planted.append(self._approve_raised)
            raise self._approve_raised
        self.story.append(f"approve({name!r}, {arguments!r}) returned {answer!r}")
        return answer

    def run(self, name: str, arguments: dict[str, Any], function: Callable[[], Any]) -> Any:
        written = as_python(name, arguments)
        # Of two calls that are alike, it is the approved one that is meant.
        waiting = [one for one in self._calls_like(name, arguments) if one.ran_with is None]
        call = max(waiting, key=lambda one: one.is_approved, default=None)
        if call:
            call.ran_with, call.ran_approved = deepcopy(arguments), call.is_approved
        elif self.rounds:
            self.rounds[-1].stray_runs.append((name, deepcopy(arguments)))
        try:
            if call and call.plan.raises:
                raise copy(call.plan.raises) from call.plan.raises.__cause__
            value = function()
        except Exception as error:
            self.story.append(f"{written} raised {named(error)}")
            self.planted.append(error)
            if call:
                call.raised = error
            raise
        self.story.append(f"{written} ran")
        if call:
            call.gave = deepcopy(value)
        return value

    @cached_property
    def _client(self) -> Any:
        with untraced():
            client: Any = self.fake.client
        client.post = untraced()(client.post)
        client.chat.completions.create = _without_type_walk(client.chat.completions.create)
        return client

    def _calls_like(self, name: Any, arguments: Any) -> list[SeenCall]:
        latest = self.rounds[-1].calls if self.rounds else []
        is_like = isinstance(arguments, dict)
        return [one for one in latest if is_like and (one.name, one.values) == (name, arguments)]

    @contextmanager
    def _seeing(self, given: dict[str, Any]) -> Iterator[Seen]:
        seen = Seen(given, earlier=list(self.rounds))
        _playing.append(self)
        try:
            with one_attempt():
                yield seen
            self.story.append(f"your function returned {seen.outcome!r}")
        except TooManyRequests as error:
            seen.raised = error
        except (Wrong, *NOT_THE_ANSWERS_FAULT):
            raise
        except BaseException as error:
            if is_untried(error) and not self.fake.requests:
                raise
            if isinstance(error, BaseExceptionGroup) and error.subgroup(Runaway):
                raise Runaway from None
            if error is self._approve_raised:
                raise ApproveFailed from None
            seen.raised = error
        finally:
            _playing.remove(self)
        seen.rounds = self.rounds[len(seen.earlier) :]
        seen.refused = self.refusals[0][1] if self.refusals else []
        if seen.rounds:
            seen.rounds[-1].is_last = True
        with untraced():
            self.judge(seen)


def _without_type_walk(create: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK walks every message against its types, which is a third of a check's time.

    It does not walk `extra_body`, and the JSON that it sends is the same.
    """

    @wraps(create)
    def quick_create(*values: Any, **request: Any) -> Any:
        extra_body = dict(request.get("extra_body") or {})
        for key in request.keys() & {"messages", "tools"}:
            with suppress(TypeError, ValueError, AttributeError):  # a generator needs the walk
                json.dumps(request[key], default=BaseModel.model_dump)
                extra_body.setdefault(key, request[key])
                request[key] = []
        return create(*values, **request | {"extra_body": extra_body})

    return quick_create


def watched(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a tool, or a method, note each run in the conversation that is being played."""
    signature = inspect.signature(function)

    @wraps(function)
    def watching(*values: Any, **keywords: Any) -> Any:
        arguments = signature.bind(*values, **keywords).arguments
        arguments.pop("self", None)
        if not _playing:
            return function(*values, **keywords)
        return _playing[-1].run(function.__name__, arguments, lambda: function(*values, **keywords))

    return watching


class _Model(FakeModel):
    """Plays the script, and then answers in plain words, so that any part of a script is one."""

    def __init__(self, play: Play) -> None:
        super().__init__(self._reply for _ in count())
        self.play = play

    def _reply(self, request: dict[str, Any]) -> ScriptedReply | HttpError:
        script, number = self.play.script, len(self.play.rounds)
        step = script[number] if number < len(script) else f"This is answer {number + 1}."
        said = step(request) if callable(step) else step
        if isinstance(said, HttpError):
            self.play.rounds.append(Round(request, ScriptedReply(), status=said.status))
            return said
        reply = as_reply(said)
        plans = map(as_planned, reply.calls)
        calls = [
            SeenCall(plan, json_or_text(plan.arguments or "{}"), gave=plan.gives) for plan in plans
        ]
        self.play.rounds.append(Round(request, reply, calls))
        return reply

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        play, before = self.play, len(self.play.rounds)
        if len(self.requests) >= len(play.script) + SPARE_REPLIES:
            raise TooManyRequests
        response = super()._handle(request)
        self._keep_history()
        if len(play.rounds) == before:
            reason = f"{response.status_code}: {response.json()['error']['message']}"
            play.refusals.append((reason, self.messages))
            return response
        round = play.rounds[-1]
        if before:
            _note_results(play.rounds[-2], round, self.messages)
        ids = [id for id, _ in calls_in(self.messages)]
        for call, id in zip(reversed(round.calls), reversed(ids), strict=False):
            call.id = id
        calls = ": " + "; ".join(map(str, round.calls)) if round.calls else ""
        play.story.append(f"request {before + 1} got {round.summary}{calls}")
        if not isinstance(round.reply, Altered):
            return response
        content = round.reply.alter(round.request, response.text)
        kind = response.headers["content-type"]
        response = httpx2.Response(200, content=content, headers={"content-type": kind})
        return announce_when_read(response, is_scripted=True)

    def _keep_history(self) -> None:
        """A request that builds on the one before stands for both. Any other starts afresh."""
        histories = self.play.histories
        if histories and len(self.messages) > len(histories[-1]):
            histories.pop()
        histories.append(self.messages)


def _note_results(earlier: Round, round: Round, history: list[dict[str, Any]]) -> None:
    """An answer may give a call a new id, so the calls that it has added go by their order."""
    added = [id for id, _ in calls_in(round.messages)][len(calls_in(earlier.messages)) :]
    if len(added) == len(earlier.calls) and set(added) != {call.id for call in earlier.calls}:
        for call, id in zip(earlier.calls, added, strict=True):
            call.id = id
    results = results_in(history)
    for call in earlier.calls:
        call.result = results.get(call.id, NOTHING)
