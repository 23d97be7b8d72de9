"""Keep an answer that passes out of the original, when a lesson is recorded with one in it."""

import re
from copy import deepcopy
from typing import Any

from helpers.teaching.marks import CHECK_CALL, PASSED, marks_in

_CHECK_LINE = re.compile(rf"(?m)^(?:await )?{CHECK_CALL.pattern}.*")
_BOARD = re.compile(r"\bprogress\(")


def as_starters(notebook: Any, original: Any | None) -> Any:
    """A copy in which each exercise that passes is as the original has it.

    A cell that does not pass its check is the new starter.
    """
    before = {cell.id: cell for cell in original.cells if "id" in cell} if original else {}
    exercises = filter(_is_exercise, reversed(original.cells if original else []))
    by_number = {number: cell for cell in exercises if (number := _number(cell))}
    notebook = deepcopy(notebook)
    present = {cell.get("id") for cell in notebook.cells}
    cells = []
    for cell in notebook.cells:
        twin = before.get(cell.get("id"))
        starter = twin if twin and _is_exercise(twin) else by_number.get(_number(cell))
        if _passed(cell):
            if not twin and starter and starter.get("id") in present:
                continue  # a new cell, beside the exercise's own
            _start_again(cell, starter)
        elif _shows_a_pass(cell):
            _clear(cell)
        cells.append(cell)
    notebook.cells = cells
    return notebook


def passed_exercises(notebook: Any) -> list[str]:
    return [number for cell in notebook.cells if _passed(cell) and (number := _number(cell))]


def _start_again(cell: Any, starter: Any | None) -> None:
    if starter:
        cell.update({part: starter[part] for part in ("source", "outputs", "execution_count")})
    if _passed(cell):  # no starter is known
        checks = [found[0] for found in _CHECK_LINE.finditer(cell.source)]
        cell.source = "\n\n".join(["# Write your answer here.", *checks])
        _clear(cell)


def _is_exercise(cell: Any) -> bool:
    is_tagged = "exercise" in cell.metadata.get("tags", [])
    return cell.cell_type == "code" and (is_tagged or bool(_number(cell)) or _passed(cell))


def _number(cell: Any) -> str:
    found = _CHECK_LINE.search(cell.source) if cell.cell_type == "code" else None
    return found[1] if found else ""


def _passed(cell: Any) -> bool:
    """Whether it holds a right answer. A `progress` cell shows passes, and holds none."""
    return _shows_a_pass(cell) and bool(_number(cell) or not _BOARD.search(cell.source))


def _shows_a_pass(cell: Any) -> bool:
    return any(PASSED in marks_in(output).values() for output in cell.get("outputs", []))


def _clear(cell: Any) -> None:
    cell.outputs, cell.execution_count = [], None
