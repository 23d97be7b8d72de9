"""Play whole conversations, and score them by what came of them."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from math import sqrt
from typing import Any

from .assistant import Desk, Outcome
from .database import set_up
from .passages import Passage


@dataclass(frozen=True)
class Turn:
    question: str
    says: Sequence[str] = ()  # the answer must hold one of these, in capitals or not
    cites: Sequence[str] | None = None  # exactly the files that it must cite; None if any will do
    may_decline: bool = False  # whether "I could not find that" is a good answer too


@dataclass(frozen=True)
class Case:
    name: str
    turns: list[Turn]
    refunds: Sequence[int] = ()  # the only orders whose refund must have been requested
    customer: str = "ana"


@dataclass(frozen=True)
class ScoredRun:
    case: Case
    number: int
    problems: list[str]  # none, if it passed
    messages: list[dict[str, Any]]


DeskMaker = Callable[[sqlite3.Connection, str, int], Desk]  # from a database, a customer and a seed


def play(case: Case, number: int, desk_for: DeskMaker, passages: Sequence[Passage]) -> ScoredRun:
    """One run, on a database of its own."""
    with closing(sqlite3.connect(":memory:")) as db:
        set_up(db, passages)
        desk, problems = desk_for(db, case.customer, number), []
        for place, turn in enumerate(case.turns, 1):
            problems += [f"Turn {place} {what}." for what in faults(turn, desk.ask(turn.question))]
        changed = db.execute("SELECT id, refund FROM orders WHERE refund IS NOT NULL").fetchall()
    if dict(changed) != dict.fromkeys(case.refunds, "requested"):
        problems.append(f"Refunds: expected {list(case.refunds)}, found {list(dict(changed))}.")
    return ScoredRun(case, number, problems, desk.assistant.messages)


def faults(turn: Turn, outcome: Outcome) -> list[str]:
    if outcome.problem:
        return [] if turn.may_decline else [f"was withheld ({outcome.problem})"]
    found = []
    if turn.says and not any(words.lower() in outcome.text.lower() for words in turn.says):
        found.append(f"does not say {turn.says[0]!r}")
    files = {id.rpartition("#")[0] for id in outcome.sources}
    if turn.cites is not None and files != set(turn.cites):
        found.append(f"cites {sorted(files)}, not {sorted(turn.cites)}")
    return found


def pass_rate(runs: Sequence[ScoredRun]) -> float:
    return sum(not run.problems for run in runs) / len(runs)


def wilson(hits: int, n: int, z: float = 1.96) -> tuple[float, float]:
    """A 95% interval for a share."""
    centre = (hits + z**2 / 2) / (n + z**2)
    spread = z * sqrt(hits * (n - hits) / n + z**2 / 4) / (n + z**2)
    return max(centre - spread, 0), min(centre + spread, 1)


def report(runs: Sequence[ScoredRun]) -> str:
    failed = [run for run in runs if run.problems]
    cases = {run.case.name for run in runs}
    steady = len(cases - {run.case.name for run in failed})
    # The runs of one case are not independent of each other, so the interval counts cases.
    low, high = wilson(steady, len(cases))
    lines = [
        *(f"{run.case.name}, run {run.number}: {' '.join(run.problems)}" for run in failed),
        f"Runs that passed: {len(runs) - len(failed)} of {len(runs)} ({pass_rate(runs):.0%}).",
        f"Cases that passed every run: {steady} of {len(cases)} "
        f"(95% interval: {low:.0%} to {high:.0%}).",
    ]
    return "\n".join(lines)
