"""Check a learner's answer, and say what is wrong with it."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from helpers.teaching.checks import checks_of
from helpers.teaching.expectations import NOT_THE_ANSWERS_FAULT, Wrong, as_wrong, one_check
from helpers.teaching.runaway import Runaway, loops_limited
from helpers.teaching.transcripts import show
from helpers.teaching.verdicts import advice, show_pass, show_verdict
from helpers.teaching.views import View, code, escape, stack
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
        running = run(_written(answer))
        if inspect.isawaitable(running):
            try:
                async with asyncio.timeout(LONGEST_WAIT):
                    await running
            except TimeoutError:
                raise Wrong("It was still waiting after a minute, so we stopped it.") from None


@contextmanager
def _judging(exercise: str, answer: Any) -> Iterator[None]:
    """Show the verdict on a check that runs inside."""
    wrong = None
    try:
        with one_check(), loops_limited(getattr(answer, "__module__", "")):
            try:
                yield
            except (NotImplementedError, *NOT_THE_ANSWERS_FAULT):
                raise
            except BaseException as error:
                # A task group wraps what its tasks raise.
                if isinstance(error, BaseExceptionGroup) and error.subgroup(Runaway):
                    raise Runaway from None
                wrong = as_wrong(error)
    except NotImplementedError:
        feedback = advice("Write your answer in this cell, then run it again.")
        show_verdict(exercise, "not tried", feedback)
        return
    except Runaway as error:
        hint = "It went round and round, so we stopped it. What should end its loop?"
        wrong = Wrong(hint, at=error.line)
    if wrong:
        show_verdict(exercise, "not yet", _feedback(wrong))
    else:
        show_pass(exercise)


def _written(answer: Any) -> Any:
    if answer is ...:
        raise NotImplementedError
    return answer


def _feedback(wrong: Wrong) -> View:
    hint = advice(wrong.hint) if wrong.hint else View("", "")
    rule = {"Rule": advice(wrong.rule).text} if wrong.rule else {}
    evidence = _evidence(wrong.evidence | rule)
    # On a page the advice leads. In a terminal it comes last, where the eye is.
    html = f'<div style="font-size:1.1em;margin:4px 0">{hint.html}</div>{evidence.html}'
    parts = [View(html, f"{evidence.text}\n{hint.text}".strip())]
    if wrong.messages:
        parts += [advice("Here is its conversation with a scripted model."), show(wrong.messages)]
    return stack(*parts)


def _evidence(facts: dict[str, str]) -> View:
    rows = "".join(
        '<div style="margin:3px 0;overflow:hidden">'
        f'<div style="float:left;width:6em;font-weight:600">{escape(label)}</div>'
        f'<div style="margin-left:6em;padding-top:0.2em">{code(text)}</div></div>'
        for label, text in facts.items()
    )
    line = "1px solid rgba(128,128,128,0.35)"
    html = f'<div style="margin:6px 0;padding:3px 0;border-top:{line}">{rows}</div>' if rows else ""
    lines = [
        f"{label + ':':9} {text}".replace("\n", "\n" + " " * 10) for label, text in facts.items()
    ]
    return View(html, "\n".join(lines))


def _check_for(exercise: str) -> Callable[[Any], Any]:
    checks = checks_of(exercise.partition(".")[0])
    if exercise not in checks:
        raise CourseError(f"There is no exercise {exercise}. There are: {', '.join(checks)}.")
    return checks[exercise]
