"""Check a learner's answer, and keep track of which exercises have passed in this kernel."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from helpers.errors import CourseError
from helpers.teaching.expectations import Wrong
from helpers.teaching.views import COLOURS, View, box, code, kernel, present, prose, stack

_STATES = {"passed": "green", "not yet": "amber", "not tried": "grey"}
_results: dict[str, str] = {}
_boards: dict[str, Any] = {}


def check(exercise: str, answer: Any) -> None:
    """Try an answer, as in `check("01.2", my_function)`. A wrong one never raises."""
    lesson = exercise.partition(".")[0]
    checks = _checks(lesson)
    if exercise not in checks:
        raise CourseError(f"There is no exercise {exercise}. There are: {', '.join(checks)}.")
    state, body, text = _judge(checks[exercise], answer)
    _results[exercise] = state
    title = f"Exercise {exercise}: {state}"
    present(stack(View(box(_STATES[state], title, body), f"{title}\n{text}"), _board(lesson)))
    if lesson in _boards:
        _boards[lesson].update(_board(lesson))


def progress(lesson: str) -> None:
    """Show a lesson's exercises at a glance. It keeps up as you check them."""
    if kernel():
        from IPython.display import display

        _boards[lesson] = display(_board(lesson), display_id=True)
    else:
        present(_board(lesson))


def _judge(run_check: Callable[[Any], None], answer: Any) -> tuple[str, str, str]:
    try:
        if answer is ...:
            raise NotImplementedError
        run_check(answer)
    except NotImplementedError:
        state, advice = "not tried", "Write your answer in this cell, then run it again."
    except Wrong as wrong:
        evidence = "\n".join(f"{label + ':':10}{text}" for label, text in wrong.evidence.items())
        return "not yet", code(evidence) + prose(wrong.hint), f"{evidence}\n{wrong.hint}"
    except Exception as error:
        state, advice = "not yet", f"Your answer led to {type(error).__name__}: {error}"
    else:
        state, advice = "passed", "It handled every case that we tried."
    return state, prose(advice), advice


def _board(lesson: str) -> View:
    states = {exercise: _results.get(exercise, "not tried") for exercise in _checks(lesson)}
    score = f"{list(states.values()).count('passed')} of {len(states)} passed"
    chips = "".join(
        '<span style="display:inline-block;margin:2px 6px 2px 0;padding:1px 10px;border-radius:1em;'
        f'background-color:rgba({COLOURS[_STATES[state]]},0.22)">{exercise} {state}</span>'
        for exercise, state in states.items()
    )
    listed = ", ".join(f"{exercise} {state}" for exercise, state in states.items())
    return View(f'<div style="font-size:0.9em">{chips} <b>{score}</b></div>', f"{listed}: {score}")


def _checks(lesson: str) -> dict[str, Callable[[Any], None]]:
    try:
        module = import_module(f"helpers.teaching.checks.lesson_{lesson}")
    except ModuleNotFoundError:
        raise CourseError(
            f"Lesson {lesson!r} has no exercises. Use a number such as '01'."
        ) from None
    return {f"{lesson}.{number}": run for number, run in enumerate(module.CHECKS, 1)}
