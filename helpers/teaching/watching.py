"""Hold an answer to its rules in many conversations, and report the shortest that breaks one."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from helpers.teaching.expectations import Wrong, as_wrong, named, same, swallowed
from helpers.teaching.observations import NeverReturned, Rule, Seen
from helpers.teaching.plays import ApproveFailed, Play, TooManyRequests, watched
from helpers.teaching.rules import answers_every_call, repairs_ids_and_names
from helpers.teaching.runaway import Runaway, learners_line
from helpers.teaching.scripts import Scenario, dealt, filtered, planned, scenario, shorter
from toolcalling.testing import Step
from toolcalling.text import shorten

__all__ = ["Play", "Seen", "filtered", "planned", "scenario", "watch", "watch_async", "watched"]

RANDOM_CONVERSATIONS = 12
REFUSED = "OpenAI would refuse this request too, for the reason shown."
NO_REQUEST = "It sent no request to the client that it was given."


def watch(
    act: Callable[[Play], Any],
    rules: Iterable[Rule],
    scenarios: Sequence[Scenario],
    *,
    lessons: dict[Rule, str] | None = None,
) -> None:
    """`act` hands the answer to `play.ask`. Raises `Wrong` for the first rule seen broken.

    `rules` may be a dict, from each rule to the words in which the exercise states it.
    With `lessons`, which says where rules are taught, the report also counts the scenarios.
    """
    # Nothing in it waits unless `act` does, so it runs to its end in one step, with no event loop.
    with suppress(StopIteration):
        watch_async(act, rules, scenarios, lessons=lessons).send(None)


async def watch_async(
    act: Callable[[Play], Any],
    rules: Iterable[Rule],
    scenarios: Sequence[Scenario],
    *,
    lessons: dict[Rule, str] | None = None,
) -> None:
    """The same, where `act` awaits `play.ask_async`."""
    words = rules if isinstance(rules, Mapping) else dict.fromkeys(rules, "")
    judge = _Judge(act, words, lessons or {})
    random = Random(0)
    extra = [dealt(scenarios, random) for _ in range(RANDOM_CONVERSATIONS)]
    for seed, one in enumerate([*scenarios, *extra]):
        if wrong := await judge.play(one.steps, seed):
            # It may be asking a real model, which we must not make it do again and again.
            if wrong.hint != NO_REQUEST:
                wrong = await judge.shortest(one.steps, seed, wrong)
                wrong.evidence |= await judge.score(scenarios, seed) if lessons else {}
            wrong.evidence = {"Scenario": one.name} | wrong.evidence
            raise wrong


@dataclass
class _Judge:
    act: Callable[[Play], Any]
    rules: Mapping[Rule, str]
    lessons: dict[Rule, str]

    async def play(self, steps: Sequence[Step], seed: int) -> Wrong | None:
        play = Play(steps, lambda seen: self._judge(play, seen), Random(seed))
        try:
            acting = self.act(play)
            if inspect.isawaitable(acting):
                await acting
        except ApproveFailed:
            return None
        except Wrong as wrong:
            if play.story:
                lines = [f"{n}. {shorten(line, 240)}" for n, line in enumerate(play.story, 1)]
                wrong.evidence["Steps"] = "\n".join(lines)
            wrong.messages = [message for history in play.histories for message in history]
            return wrong
        return None

    async def shortest(self, steps: Sequence[Step], seed: int, wrong: Wrong) -> Wrong:
        """With all else taken away, what is left of the conversation is what the fault needs."""
        for fewer in shorter(steps):
            if again := await self.play(fewer, seed):
                return await self.shortest(fewer, seed, again)
        return wrong

    async def score(self, scenarios: Sequence[Scenario], first_failed: int) -> dict[str, str]:
        """Scenarios that share a name count as one."""
        to_do: list[str] = []
        for seed, one in list(enumerate(scenarios))[first_failed:]:
            if one.name not in to_do and await self.play(one.steps, seed):
                to_do.append(one.name)
        total = len({one.name for one in scenarios})
        passed = {"Passed": f"{total - len(to_do)} of {total} scenarios"}
        return passed | ({"To do": "; ".join(to_do)} if to_do else {})

    def _judge(self, play: Play, seen: Seen) -> None:
        wrong, error = self._broken_rule(play, seen), seen.raised
        if isinstance(error, TooManyRequests):
            raise wrong or Runaway
        if error:
            wrong = wrong or Wrong()
            if not play.refusals:
                wrong.evidence["Raised"] = shorten(named(error), 400)
            if line := learners_line(error):
                wrong.evidence["At"] = line
        elif wrong and not play.refusals:
            wrong.evidence |= swallowed(but=play.planted)
        if wrong:
            raise wrong

    def _broken_rule(self, play: Play, seen: Seen) -> Wrong | None:
        if play.refusals:
            wrong = Wrong(REFUSED, refused=play.refusals[0][0])
            if cause := self._first_broken([repairs_ids_and_names, answers_every_call], seen):
                wrong.rule = cause.rule
            return wrong
        if not seen.rounds and (play.has_more or seen.raised or seen.earlier):
            used_another = "not in the recording" in str(seen.raised)
            return Wrong(NO_REQUEST) if used_another or not seen.raised else None
        return self._first_broken([partial(_asks_the_model, play.fake.model), *self.rules], seen)

    def _first_broken(self, rules: list[Rule], seen: Seen) -> Wrong | None:
        for rule in rules:
            try:
                rule(seen)
            except NeverReturned:
                continue
            except Exception as error:
                wrong = as_wrong(error)
                wrong.rule = self.rules.get(rule, "")
                if rule in self.lessons:
                    wrong.evidence = {"Reread": f"lesson {self.lessons[rule]}", **wrong.evidence}
                return wrong
        return None


def _asks_the_model(model: str, seen: Seen) -> None:
    for round in seen.rounds:
        hint = "Ask for the model that you are given."
        same(round.request.get("model"), model, of="the request's model", hint=hint)
