"""The edits that a lesson's "Try this" cells name, as cells to run.

`course record` runs them, so that a reader with no model can too. docs/authors/add-a-lesson.md
has the metadata that states each one.
"""

import copy
import re
from collections.abc import Container
from typing import Any

from toolcalling import CourseError

KEY = "try_this"
_CODE = re.compile(r"(?ms)^(> )?```python\n(.*?)^(?:> )?```")


def edits_in(cells: list[Any]) -> list[int]:
    return [index for index, cell in enumerate(cells) if KEY in cell.metadata]


def as_tried(cells: list[Any], edits: Container[int]) -> list[Any]:
    """The code cells in the order that a reader runs them, making these edits on the way."""
    page, runs = copy.deepcopy(cells), []
    for index, cell in enumerate(page):
        if cell.cell_type == "code":
            runs.append(copy.deepcopy(cell))
        elif index in edits:
            runs += copy.deepcopy(_make(cell, [c for c in page[:index] if c.cell_type == "code"]))
    return runs


def _make(cell: Any, above: list[Any]) -> list[Any]:
    """Make one edit, and return the cells to run after it."""
    edit, block = cell.metadata[KEY], _CODE.search(cell.source)
    if edit == "run" and block and above:
        new = copy.deepcopy(above[-1])
        new.source, new.metadata = re.sub(r"(?m)^> ?", "", block[2]) if block[1] else block[2], {}
        return [new]
    if not (isinstance(edit, dict) and all(isinstance(edit.get(k), str) for k in ("change", "to"))):
        raise CourseError(
            f'A cell\'s "{KEY}" must be {{"change": "…", "to": "…"}}, or "run" in a cell that '
            f"holds a python code block. This one is {edit!r}."
        )
    old = edit["change"]
    holding = [index for index, code in enumerate(above) if old in code.source]
    if not holding or above[holding[-1]].source.count(old) > 1:
        raise CourseError(
            f"A Try this changes {old!r}. The nearest code cell above it that holds those words "
            "must hold them exactly once."
        )
    again = above[holding[-1] :]
    again[0].source = again[0].source.replace(old, edit["to"])
    return again
