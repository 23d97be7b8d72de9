"""Show the verdict on an answer, and keep a pass."""

from typing import Literal

from helpers.languages import translated
from helpers.run import current_run
from helpers.teaching.boards import live_script, update_boards
from helpers.teaching.marks import as_metadata
from helpers.teaching.passes import keep_pass
from helpers.teaching.views import View, box, present, prose, stack

_COLOURS = {"passed": "green", "not yet": "amber", "not tried": "grey"}


def show_pass(exercise: str) -> None:
    _show(exercise, "passed", _pass(exercise))


def show_miss(exercise: str, state: Literal["not yet", "not tried"], feedback: View) -> None:
    _show(exercise, state, feedback)


def advice(sentence: str) -> View:
    # `course check` compares with saved outputs, which are in English.
    sentence = sentence if current_run() else translated(sentence)
    return View(prose(sentence), sentence)


def _show(exercise: str, state: str, feedback: View) -> None:
    title = f"Exercise {exercise}: {state}"
    verdict = View(box(_COLOURS[state], title, feedback.html), f"{title}\n{feedback.text}")
    present(verdict, as_metadata(state, [exercise]))


def _pass(exercise: str) -> View:
    praise = advice("It handled every case that we tried.")
    try:
        keep_pass(exercise)
    except OSError as error:
        warning = (
            "This pass could not be saved in the progress folder, so a restart will forget it."
        )
        praise = stack(praise, advice(warning), advice(f"Cause: {error.strerror}."))
    update_boards()
    # After a reload, the notebook's scores may have come back without their script.
    return View(praise.html + live_script(), praise.text)
