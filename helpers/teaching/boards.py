"""The score: a lesson's at its foot, and the whole course's in lesson 00."""

import json
from typing import Any

from helpers.teaching.checks import checks_of, lessons_with_checks
from helpers.teaching.passes import has_passed
from helpers.teaching.views import COLOURS, View, kernel, present, stack

_shown: dict[str | None, Any] = {}


def progress(lesson: str | None = None) -> None:
    """Show which exercises you have passed, in one lesson or in all. It keeps up as you work."""
    if kernel():
        from IPython.display import display

        _shown[lesson] = display(_board(lesson), display_id=True)
    else:
        present(_board(lesson))


def update_boards() -> None:
    for lesson, handle in _shown.items():
        handle.update(_board(lesson))


def catch_up_script(lesson: str) -> str:
    """HTML that redraws this lesson's score wherever the page shows an older one.

    Jupyter forgets which outputs a kernel can update when the page reloads or the kernel restarts.
    """
    count = sum(map(has_passed, checks_of(lesson)))
    return (
        f'<script>for (const old of document.querySelectorAll(".course-score-{lesson}")) '
        f"if ((old.dataset.passed ?? 0) < {count}) old.outerHTML = {json.dumps(_row(lesson).html)}"
        "</script>"
    )


def _board(lesson: str | None) -> View:
    return stack(*map(_row, lessons_with_checks() if lesson is None else [lesson]))


def _row(lesson: str) -> View:
    passed = {exercise: has_passed(exercise) for exercise in checks_of(lesson)}
    labels = {name: f"{name} {'passed' if done else 'to do'}" for name, done in passed.items()}
    count = sum(passed.values())
    score = f"{count} of {len(passed)} passed"
    chips = "".join(
        '<span style="display:inline-block;min-width:7em;margin:2px 6px 2px 0;padding:1px 10px;'
        f'border-radius:1em;background-color:rgba({COLOURS["green" if done else "grey"]},0.22)">'
        f"{labels[name]}</span>"
        for name, done in passed.items()
    )
    return View(
        f'<div class="course-score-{lesson}" data-passed="{count}" style="font-size:0.9em">'
        f"{chips} <b>{score}</b></div>",
        f"{', '.join(labels.values())}: {score}",
    )
