"""Change each solution in every small way. Its check must notice, unless the change is harmless."""

import asyncio
from copy import deepcopy

import pytest
from support.course import LESSONS, cells
from support.lesson_runner import execute, exercises, notes_on, run_cells
from support.mutants import mutants

from helpers.teaching import exercises as judging
from helpers.teaching import runaway, watching


@pytest.fixture
def only_the_verdict(monkeypatch):
    """Stop at the first broken rule: nobody will read the report."""

    async def no_score(*_):
        return {}

    monkeypatch.setattr(watching, "shorter", lambda steps: [])
    monkeypatch.setattr(watching._Judge, "score", no_score)
    monkeypatch.setattr(judging, "show", lambda messages: judging.View("", ""))
    monkeypatch.setattr(runaway, "MOST_TURNS", 20_000)


async def survivors(exercise, names):
    for change, source in mutants(exercise.solution):
        # A mutant may change the lesson's own data, and the next must not inherit that.
        data = {name for name in names if name in source and type(names[name]) in (list, dict)}
        fresh = names | {name: deepcopy(names[name]) for name in data}
        try:
            said = await execute(f"{source}\n{exercise.check}", fresh)
        except Exception:
            continue  # the cell itself fails, before its check
        if f"Exercise {exercise.number}: passed" in said:
            yield change


async def unexplained(path):
    page, names, problems = cells(path), {"__name__": "lesson"}, []
    from_starters = await run_cells(page, names)
    names = {name: value for name, value in names.items() if name not in from_starters}
    for exercise in exercises(page):
        reasons = notes_on(path).STILL_RIGHT.get(exercise.number, {})
        listed = {start for starts in reasons.values() for start in starts}
        passed = [change async for change in survivors(exercise, names)]
        for change in passed:
            if not change.startswith(tuple(listed)):
                problems.append(f"{exercise.number} passes: {change}")
        for start in listed:
            if not any(change.startswith(start) for change in passed):
                problems.append(f"{exercise.number} lists a change that does not pass: {start}")
        await execute(exercise.solution, names)  # a later exercise may build on this one
    return problems


@pytest.mark.heavy
@pytest.mark.parametrize(
    "path", [path for path in LESSONS if list(exercises(cells(path)))], ids=lambda path: path.stem
)
def test_every_mutant_fails_its_check_or_is_still_right(path, course, only_the_verdict):
    if problems := asyncio.run(unexplained(path)):
        pytest.fail("\n".join(problems), pytrace=False)


def test_a_mutant_is_one_change():
    made = dict(mutants("def f(n):\n    return n < 5 and g(n, strict=True)"))
    assert made["n < 5 -> n <= 5"] == "def f(n):\n    return n <= 5 and g(n, strict=True)"
    assert made["drop strict=True"] == "def f(n):\n    return n < 5 and g(n)"
    assert {"5 -> 6", "5 -> 4", "True -> False", "n < 5 and g(n, strict=True) -> n < 5"} < set(made)
