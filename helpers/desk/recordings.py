"""Each run of each case has a recording of its own, so a change redoes only the runs it touches."""

import hashlib
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from toolcalling import CourseError
from toolcalling.plumbing import load_model_settings
from toolcalling.testing import Recorded

from .assistant import Desk
from .evaluation import Case, ScoredRun, play


def evaluate(
    cases: list[Case],
    runs: int,
    index: sqlite3.Connection,
    folder: Path,
    record_with: Path | None = None,
    say: Callable[[str], object] = print,
) -> list[ScoredRun]:
    """Replay every run. With `record_with`, the folder of a `.env`, record any that is outdated."""
    jobs = {path_of(folder, case, n): (case, n) for case in cases for n in range(1, runs + 1)}
    if not jobs or len(jobs) < len(cases) * runs:
        raise CourseError("Write at least one case, and give each case a name of its own.")
    model = load_model_settings(record_with).model if record_with else None
    scored, outdated = [], []
    for place, (path, (case, number)) in enumerate(jobs.items(), 1):
        try:
            scored.append(_played(case, number, index, Recorded(path), model))
        except CourseError as error:
            if not record_with:
                outdated.append(f"{case.name}, run {number}: {error}")
                continue
            say(f"Recording {place} of {len(jobs)}: {case.name}, run {number}")
            scored.append(_played(case, number, index, Recorded(path, record_with), model))
    if outdated:
        names = "; ".join(line.partition(": ")[0] for line in outdated)
        raise CourseError(f"These runs need recording: {names}.\n\nThe first is {outdated[0]}")
    if record_with:
        for path in set(folder.glob("*.json")) - jobs.keys():  # of cases that are gone
            path.unlink()
    return scored


def path_of(folder: Path, case: Case, number: int) -> Path:
    words = re.sub(r"[^a-z0-9]+", "-", case.name.lower())[:50].strip("-")
    return folder / f"{words}-{hashlib.sha256(case.name.encode()).hexdigest()[:6]}-{number}.json"


def _played(
    case: Case, number: int, index: sqlite3.Connection, recorded: Recorded, model: str | None
) -> ScoredRun:
    with closing(recorded):
        if model and recorded.model != model:
            raise CourseError("It was recorded on another model.")
        run = play(case, number, partial(Desk, recorded.client, recorded.model), index)
        recorded.finish()
    if recorded.problems:
        raise CourseError(recorded.problems[0])
    return run
