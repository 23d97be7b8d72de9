"""Check a learner's answer, and say what is wrong with it."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from helpers.errors import CourseError
from helpers.teaching.conversation import show
from helpers.teaching.expectations import Wrong, noting_returns
from helpers.teaching.runaway import Runaway, loops_limited
from helpers.teaching.views import COLOURS, View, box, code, kernel, present, prose, stack

LONGEST_WAIT = 60
_STATES = {"passed": "green", "not yet": "amber", "not tried": "grey"}
_passed: set[str] = set()
_boards: dict[str, Any] = {}


def check(exercise: str, answer: Any) -> None:
    """Try an answer, as in `check("01.2", my_function)`. A wrong one never raises."""
    run = _check_for(exercise)
    if inspect.iscoroutinefunction(run):
        raise CourseError(f'This one is async. Write: await check_async("{exercise}", ...)')
    with _judging(exercise, answer):
        run(_written(answer))


async def check_async(exercise: str, answer: Any) -> None:
    """The same, where the answer has to be awaited: `await check_async("14.1", my_function)`."""
    run = _check_for(exercise)
    with _judging(exercise, answer):
        if inspect.isawaitable(running := run(_written(answer))):
            try:
                async with asyncio.timeout(LONGEST_WAIT):
                    await running
            except TimeoutError:
                raise Wrong("It was still waiting after a minute, so we stopped it.") from None


def progress(lesson: str) -> None:
    """Show a lesson's exercises at a glance. It keeps up as you check them."""
    if kernel():
        from IPython.display import display

        _boards[lesson] = display(_board(lesson), display_id=True)
    else:
        present(_board(lesson))


@contextmanager
def _judging(exercise: str, answer: Any) -> Iterator[None]:
    """Show the verdict on a check that runs inside."""
    state = "not yet"
    try:
        with noting_returns() as returned, loops_limited(getattr(answer, "__module__", "")):
            yield
    except NotImplementedError:
        state, feedback = "not tried", _advice("Write your answer in this cell, then run it again.")
    except Runaway:
        feedback = _advice("It went round and round, so we stopped it. What should end its loop?")
    except Exception as error:
        feedback = _feedback(_as_wrong(error, returned))
    else:
        state, feedback = "passed", _advice("It handled every case that we tried.")
        _passed.add(exercise)
    # `course report` reads this first line from saved notebooks.
    title = f"Exercise {exercise}: {state}"
    present(View(box(_STATES[state], title, feedback.html), f"{title}\n{feedback.text}"))
    if (lesson := exercise.partition(".")[0]) in _boards:
        _boards[lesson].update(_board(lesson))


def _written(answer: Any) -> Any:
    if answer is ...:
        raise NotImplementedError
    return answer


def _as_wrong(error: Exception, returned: list[Any]) -> Wrong:
    wrong = error
    if not isinstance(wrong, Wrong):
        hint = "The check could not use your answer. Compare its form with the task."
        wrong = Wrong(hint, raised=f"{type(error).__name__}: {error}")
    if returned and all(got is None for got in returned) and not wrong.__cause__:
        wrong.hint = "It returned nothing. To hand a value back, use return; print only shows it."
    return wrong


def _feedback(wrong: Wrong) -> View:
    evidence = "\n".join(f"{label + ':':9} {text}" for label, text in wrong.evidence.items())
    parts = [View(code(evidence), evidence)] if evidence else []
    parts.append(_advice(wrong.hint))
    if wrong.messages:
        parts += [_advice("Here is its conversation with a scripted model."), show(wrong.messages)]
    return stack(*parts)


def _advice(sentence: str) -> View:
    return View(prose(sentence), sentence)


def _board(lesson: str) -> View:
    states = {name: "passed" if name in _passed else "to do" for name in checks_of(lesson)}
    score = f"{list(states.values()).count('passed')} of {len(states)} passed"
    chips = "".join(
        '<span style="display:inline-block;margin:2px 6px 2px 0;padding:1px 10px;border-radius:1em;'
        f'background-color:rgba({COLOURS[_STATES.get(state, "grey")]},0.22)">{name} {state}</span>'
        for name, state in states.items()
    )
    listed = ", ".join(f"{exercise} {state}" for exercise, state in states.items())
    return View(f'<div style="font-size:0.9em">{chips} <b>{score}</b></div>', f"{listed}: {score}")


def _check_for(exercise: str) -> Callable[[Any], Any]:
    checks = checks_of(exercise.partition(".")[0])
    if exercise not in checks:
        raise CourseError(f"There is no exercise {exercise}. There are: {', '.join(checks)}.")
    return checks[exercise]


def checks_of(lesson: str) -> dict[str, Callable[[Any], Any]]:
    name = f"helpers.teaching.checks.lesson_{lesson}"
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise CourseError(
            f"Lesson {lesson!r} has no exercises. Use a number such as '01'."
        ) from None
    return {f"{lesson}.{number}": run for number, run in enumerate(module.CHECKS, 1)}
