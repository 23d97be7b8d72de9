"""Check a learner's answer, and say what is wrong with it."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from helpers.teaching.checks import checks_of
from helpers.teaching.expectations import Wrong, as_wrong, noting_returns
from helpers.teaching.runaway import Runaway, loops_limited
from helpers.teaching.transcripts import show
from helpers.teaching.verdicts import advice, show_miss, show_pass
from helpers.teaching.views import View, code, stack
from toolcalling import CourseError

LONGEST_WAIT = 60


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


@contextmanager
def _judging(exercise: str, answer: Any) -> Iterator[None]:
    """Show the verdict on a check that runs inside."""
    try:
        with noting_returns() as returned, loops_limited(getattr(answer, "__module__", "")):
            yield
    except NotImplementedError:
        feedback = advice("Write your answer in this cell, then run it again.")
        show_miss(exercise, "not tried", feedback)
    except Exception as error:
        show_miss(exercise, "not yet", _feedback(_blaming_print(as_wrong(error), returned)))
    except (Runaway, BaseExceptionGroup):  # a task group wraps what its tasks raise
        feedback = advice("It went round and round, so we stopped it. What should end its loop?")
        show_miss(exercise, "not yet", feedback)
    else:
        show_pass(exercise)


def _written(answer: Any) -> Any:
    if answer is ...:
        raise NotImplementedError
    return answer


def _blaming_print(wrong: Wrong, returned: list[Any]) -> Wrong:
    if returned and all(got is None for got in returned) and not wrong.__cause__:
        wrong.hint = "It returned nothing. To hand a value back, use return; print only shows it."
    return wrong


def _feedback(wrong: Wrong) -> View:
    evidence = "\n".join(f"{label + ':':9} {text}" for label, text in wrong.evidence.items())
    parts = [View(code(evidence), evidence)] if evidence else []
    parts.append(advice(wrong.hint))
    if wrong.messages:
        parts += [advice("Here is its conversation with a scripted model."), show(wrong.messages)]
    return stack(*parts)


def _check_for(exercise: str) -> Callable[[Any], Any]:
    checks = checks_of(exercise.partition(".")[0])
    if exercise not in checks:
        raise CourseError(f"There is no exercise {exercise}. There are: {', '.join(checks)}.")
    return checks[exercise]
