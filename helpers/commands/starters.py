"""Take a teacher's rehearsal out of a lesson: the answers that they typed, and their score."""

import re
from copy import deepcopy
from typing import Any

from helpers.teaching.marks import PASSED, marks_in

_CHECK = re.compile(r"""(?m)^(?:await )?check(?:_async)?\(\s*["'](\d+\.\d+)["'].*""")
_BOARD = re.compile(r"\bprogress\(")


def as_starters(notebook: Any, original: Any | None, only_passed: bool = False) -> Any:
    """A copy in which each exercise cell is as the original has it.

    With `only_passed`, a cell that does not pass its check is taken to be the new starter.
    """
    before = {cell.id: cell for cell in original.cells if "id" in cell} if original else {}
    exercises = filter(_is_exercise, reversed(original.cells if original else []))
    by_number = {number: cell for cell in exercises if (number := _number(cell))}
    notebook = deepcopy(notebook)
    present = {cell.get("id") for cell in notebook.cells}
    cells, under_exercise = [], False
    for cell in notebook.cells:
        twin = before.get(cell.get("id"))
        starter = twin if twin and _is_exercise(twin) else by_number.get(_number(cell))
        may_be_answer = cell.cell_type == "code" and (_passed(cell) or not only_passed)
        # An answer may be tried in a new cell: one that checks it again, or one just under it.
        is_extra = starter.get("id") in present if starter else under_exercise
        if may_be_answer and before and not twin and is_extra:
            continue
        if may_be_answer and (starter or _is_exercise(cell)):
            _start_again(cell, starter)
        elif _shows_a_pass(cell) or (_BOARD.search(cell.source) and not only_passed):
            _clear(cell)
        under_exercise = cell.cell_type == "code" and bool(starter)
        cells.append(cell)
    notebook.cells = cells
    return notebook


def passed_exercises(notebook: Any) -> list[str]:
    return [number for cell in notebook.cells if _passed(cell) and (number := _number(cell))]


def _start_again(cell: Any, starter: Any | None) -> None:
    if starter:
        cell.update({part: starter[part] for part in ("source", "outputs", "execution_count")})
    if _passed(cell):  # no starter is known
        checks = [found[0] for found in _CHECK.finditer(cell.source)]
        cell.source = "\n\n".join(["# Write your answer here.", *checks])
        _clear(cell)


def _is_exercise(cell: Any) -> bool:
    is_tagged = "exercise" in cell.metadata.get("tags", [])
    return cell.cell_type == "code" and (is_tagged or bool(_number(cell)) or _passed(cell))


def _number(cell: Any) -> str:
    found = _CHECK.search(cell.source) if cell.cell_type == "code" else None
    return found[1] if found else ""


def _passed(cell: Any) -> bool:
    """Whether it holds a right answer. A score shows passes too."""
    return _shows_a_pass(cell) and bool(_number(cell) or not _BOARD.search(cell.source))


def _shows_a_pass(cell: Any) -> bool:
    return any(PASSED in marks_in(output).values() for output in cell.get("outputs", []))


def _clear(cell: Any) -> None:
    if cell.cell_type == "code":
        cell.outputs, cell.execution_count = [], None
