"""Which exercises have been passed: one file for each, in the course's `progress` folder.

A file's name is the whole record, format number included. So kernels never contend for a file,
and damage to what is inside one loses nothing.
"""

from pathlib import Path

from helpers.replay.folder import course_root
from helpers.replay.settings import current_run

FORMAT = 1
PREFIX = f"v{FORMAT}-"
_unsaved: set[str] = set()


def has_passed(exercise: str) -> bool:
    if exercise in _unsaved:
        return True
    try:
        return not current_run() and _file(exercise).is_file()
    except OSError:
        return False


def all_are_saved() -> bool:
    return not _unsaved


def keep_pass(exercise: str) -> None:
    """Raises OSError if the pass will last only as long as this kernel."""
    _unsaved.add(exercise)
    if not current_run():  # `course check` and `course record` are nobody's work
        _file(exercise).parent.mkdir(exist_ok=True)
        _file(exercise).write_text(f"Exercise {exercise}: passed\n", "utf-8")
        _unsaved.remove(exercise)


def _file(exercise: str) -> Path:
    return course_root() / "progress" / f"{PREFIX}{exercise}.txt"
