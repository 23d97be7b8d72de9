"""Show the verdict on an answer, and keep a pass."""

from helpers.replay.settings import current_run
from helpers.teaching.boards import live_script, update_boards
from helpers.teaching.language import translated
from helpers.teaching.marks import as_metadata
from helpers.teaching.passes import keep_pass
from helpers.teaching.views import View, box, present, prose, stack

_COLOURS = {"passed": "green", "not yet": "amber", "not tried": "grey"}


def advice(sentence: str) -> View:
    # `course check` compares with saved outputs, which are in English.
    sentence = sentence if current_run() else translated(sentence)
    return View(prose(sentence), sentence)


def show_verdict(exercise: str, state: str, feedback: View) -> None:
    title = f"Exercise {exercise}: {state}"
    verdict = View(box(_COLOURS[state], title, feedback.html), f"{title}\n{feedback.text}")
    present(verdict, as_metadata(state, [exercise]))


def show_pass(exercise: str) -> None:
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
    show_verdict(exercise, "passed", View(praise.html + live_script(), praise.text))
