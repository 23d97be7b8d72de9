"""The score: a lesson's at its foot, or the whole course's.

An output outlives the kernel that drew it, so a score is drawn as a saved copy, and says so. A
script then keeps it up to date, and hides that note for as long as it can.
"""

import json
from pathlib import Path
from typing import Any

from helpers.replay.folder import course_root
from helpers.replay.settings import current_run
from helpers.teaching.checks import checks_of, lessons_with_checks
from helpers.teaching.language import translated
from helpers.teaching.marks import PASSED, as_metadata
from helpers.teaching.passes import PREFIX, all_are_saved, has_passed
from helpers.teaching.views import COLOURS, View, escape, present, stack

_SAVED_COPY = "This score is a saved copy. Run the cell to bring it up to date."
_TINTS = {name: f"rgba({COLOURS[name]},0.22)" for name in ("green", "grey")}
_shown: dict[str | None, Any] = {}


def progress(lesson: str | None = None) -> None:
    """Show which exercises you have passed, in one lesson or in all. It keeps up as you work."""
    if handle := present(*_board(lesson), display_id=True):
        _shown[lesson] = handle


def update_boards() -> None:
    """The script changes only the page. This changes what the notebook saves."""
    for lesson, handle in _shown.items():
        board, metadata = _board(lesson)
        handle.update(board, metadata=metadata)


def live_script() -> str:
    """HTML that keeps the scores in its notebook true, from the passes that are saved."""
    # The page sees the outermost course's passes, which are not those of a hand-in inside it.
    is_nested = any((folder / "data/recordings").is_dir() for folder in course_root().parents)
    if current_run() or is_nested or not all_are_saved():
        return ""
    script = Path(__file__).with_name("live_boards.js").read_text("utf-8").strip()
    return f"<script>{script}({json.dumps({'prefix': PREFIX, **_TINTS})})</script>"


def _board(lesson: str | None) -> tuple[View, dict[str, Any]]:
    lessons = lessons_with_checks() if lesson is None else [lesson]
    scores = {one: {name: has_passed(name) for name in checks_of(one)} for one in lessons}
    rows = stack(*(_row(one, passed) for one, passed in scores.items()))
    passes = [name for passed in scores.values() for name, done in passed.items() if done]
    return View(rows.html + _note() + live_script(), rows.text), as_metadata(PASSED, passes)


def _note() -> str:
    # `course check` compares with saved outputs, which are in English.
    note = escape(_SAVED_COPY if current_run() else translated(_SAVED_COPY))
    return f'<div{_hook("course-saved-copy")} style="font-size:0.9em"><i>{note}</i></div>'


def _hook(name: str) -> str:
    """The script finds a score by its class. It must not redraw one with a pass it cannot see."""
    return f' class="{name}"' if all_are_saved() else ""


def _row(lesson: str, passed: dict[str, bool]) -> View:
    labels = {name: f"{name} {'passed' if done else 'to do'}" for name, done in passed.items()}
    score = f"{sum(passed.values())} of {len(passed)} passed"
    chips = "".join(
        '<span style="display:inline-block;min-width:7em;margin:2px 6px 2px 0;padding:1px 10px;'
        f'border-radius:1em;background-color:{_TINTS["green" if done else "grey"]}">'
        f"{labels[name]}</span>"
        for name, done in passed.items()
    )
    hook = _hook(f"course-score-{lesson}")
    return View(
        f'<div{hook} style="font-size:0.9em">{chips} <b>{score}</b></div>',
        f"{', '.join(labels.values())}: {score}",
    )
