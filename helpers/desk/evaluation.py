"""Play whole conversations, and score them by what came of them."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from math import sqrt
from typing import Any, NamedTuple

from toolcalling.text import fold, printable, shorten

from .action import ACTION
from .answers import Outcome
from .assistant import Desk
from .database import create_tables, set_up
from .passages import Passage


@dataclass(frozen=True)
class Turn:
    question: str
    says: Sequence[str] = ()  # the answer must hold one of these, as whole words
    cites: Sequence[str] | None = None  # it must cite one of these files and no other; [] for none
    may_decline: bool = False  # "I could not find that" passes. With no `says`, nothing else does.
    confirms: bool = False  # whether the customer confirms what the desk then proposes


@dataclass(frozen=True)
class Case:
    name: str
    turns: list[Turn]
    filed: Sequence[int] = ()  # the numbers of the only requests that must have been filed
    customer: str = "ana"


class Fault(NamedTuple):
    step: str  # the one to look at first: "search", "model", "check" or "action"
    what: str


@dataclass(frozen=True)
class ScoredRun:
    case: Case
    number: int
    problems: list[str]  # none, if it passed
    messages: list[dict[str, Any]]
    outcomes: list[Outcome]  # one for each turn


DeskMaker = Callable[[sqlite3.Connection, str, int], Desk]  # from a database, a customer and a seed


def play(
    case: Case, number: int, desk_for: DeskMaker, passages: Sequence[Passage] | sqlite3.Connection
) -> ScoredRun:
    """One run, on a database of its own. Many passages are quicker to copy from an index."""
    with closing(sqlite3.connect(":memory:")) as db:
        if isinstance(passages, sqlite3.Connection):
            passages.backup(db)
            create_tables(db)
        else:
            set_up(db, passages)
        desk, outcomes, problems = desk_for(db, case.customer, number), [], []
        for place, turn in enumerate(case.turns, 1):
            outcome = desk.ask(turn.question)
            outcomes.append(desk.confirm() if turn.confirms and outcome.waiting else outcome)
            if fault := fault_in(turn, outcomes[-1]):
                problems.append(f"Turn {place} {fault.what}. Step at fault: {fault.step}.")
        filed = sorted(request.number for request in ACTION.requests(db))
    if filed != sorted(case.filed):
        problems.append(f"Filed {filed}, not {list(case.filed)}. Step at fault: action.")
    return ScoredRun(case, number, problems, desk.messages, outcomes)


def holds(text: str, words: str) -> bool:
    """Whatever the capitals, accents and apostrophes. "13 days" does not hold "3 days"."""
    words = fold(words)
    before = r"(?<![a-z0-9])(?<![0-9][.,])" if re.match("[a-z0-9]", words) else ""
    after = r"(?![a-z0-9])(?![.,][0-9])" if re.match("[a-z0-9]", words[-1:]) else ""
    return bool(re.search(before + re.escape(words) + after, fold(text)))


def fault_in(turn: Turn, outcome: Outcome) -> Fault | None:
    if not (what := _what_is_wrong(turn, outcome)):
        return None
    if outcome.kind == "action" or turn.confirms:
        return Fault("action", what)
    useful = [one for one in outcome.passages if not turn.cites or one.file in turn.cites]
    is_in_a_document = turn.cites or (turn.says and turn.cites is None and not turn.may_decline)
    if is_in_a_document and not any(_says(turn, f"{p.heading} {p.text}") for p in useful):
        return Fault("search", what)
    if not outcome.sources and turn.says and _says(turn, outcome.draft):
        return Fault("check", what)
    return Fault("model", what)


def _what_is_wrong(turn: Turn, outcome: Outcome) -> str:
    broke_down = outcome.problem in ("length", "max_steps", "refusal")
    if turn.may_decline and outcome.kind in ("not_found", "withheld") and not broke_down:
        return ""
    if outcome.kind == "withheld":
        return f"was withheld ({outcome.problem})"
    if outcome.kind == "not_found":
        return "was not answered"
    if turn.may_decline and not turn.says:
        return "should have had no answer"
    # The question's own words prove nothing.
    rest = fold(outcome.text).replace(fold(turn.question).rstrip(".?!。？"), " ")
    if not re.search(r"\w", rest):
        return "only repeats the question"
    if not _says(turn, rest):
        return f"does not say {turn.says[0]!r}"
    if outcome.kind == "question" and not turn.says:
        return "was answered with a question"
    files = {source.file for source in outcome.sources}
    if turn.cites is not None and (files - set(turn.cites) or (turn.cites and not files)):
        return f"cites {sorted(files)}, not {sorted(turn.cites)}"
    return ""


def _says(turn: Turn, text: str) -> bool:
    return not turn.says or any(holds(text, words) for words in turn.says)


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
        *map(_described, failed),
        f"Runs that passed: {len(runs) - len(failed)} of {len(runs)} ({pass_rate(runs):.0%}).",
        f"Cases that passed every run: {steady} of {len(cases)} "
        f"(95% interval: {low:.0%} to {high:.0%}).",
        f"In all: {_cost([outcome for run in runs for outcome in run.outcomes])}.",
    ]
    return printable("\n".join(lines))


def _described(run: ScoredRun) -> str:
    lines = [f"{run.case.name}, run {run.number} ({_cost(run.outcomes)}):", *run.problems]
    for turn, outcome in zip(run.case.turns, run.outcomes, strict=True):
        lines += [f"Asked: {turn.question}", f"Shown: {outcome.text}"]
        if outcome.draft and not outcome.sources:
            lines.append(f"The model wrote: {outcome.draft}")
        if fault_in(turn, outcome):
            lines += [f"Given: [{one.id}] {shorten(one.text, 100)}" for one in outcome.passages]
    return "\n  ".join(" ".join(line.split()) for line in lines) + "\n"


def _cost(outcomes: Sequence[Outcome]) -> str:
    counts = [outcome.tokens for outcome in outcomes]
    tokens = "not counted" if None in counts else f"{sum(filter(None, counts)):,}"
    return f"requests: {sum(outcome.requests for outcome in outcomes)}, tokens: {tokens}"
