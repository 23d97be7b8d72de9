"""A lesson as it was last recorded, which is all that may be published.

`course record` stores a checksum of the cells in the notebook's metadata. Jupyter keeps that as
the cells change, so the working file says which version to look for, and any copy can be checked.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from helpers.commands.shared.ipynb import parse
from helpers.commands.shared.originals import ORIGINALS, git, original
from helpers.replay.folder import SHIPPED, content_of, digest
from toolcalling import CourseError

CHECKSUM = "course_checksum"
_CONTENT = ("source", "outputs", "attachments")


def checksum(notebook: Any) -> str:
    """Of all that a reader sees. Opening a lesson and saving it changes none of that."""
    cells = [
        [
            *(cell.get(part) or None for part in ("cell_type", *_CONTENT)),
            cell.get("metadata", {}).get("tags") or None,
            slide_type(cell),
        ]
        for cell in notebook.cells
        if any(map(cell.get, _CONTENT))  # Shift+Enter leaves an empty cell at the end
    ]
    return digest(json.dumps(cells, sort_keys=True).encode())


def slide_type(cell: Any) -> str | None:
    return cell.get("metadata", {}).get("slideshow", {}).get("slide_type") or None


def last_recorded(root: Path, name: str) -> Any | None:
    if wanted := _stored(notebook_in(content_of(root / "notebooks" / name))):
        copies = filter(None, map(notebook_in, _copies(root, name)))
        return next((copy for copy in copies if checksum(copy) == wanted), None)
    notebook = notebook_in(original(root, name))
    if stored := _stored(notebook):
        return notebook if checksum(notebook) == stored else None
    # Release 1.2 stored no checksum. It left out Python's version, which Jupyter's saves add.
    is_rehearsed = notebook and "version" in notebook.metadata.get("language_info", {})
    return None if is_rehearsed else notebook


def notebook_in(content: bytes | None) -> Any | None:
    """None for a file that is missing or damaged."""
    try:
        notebook = parse(content or b"", "")
    except CourseError:
        return None
    return notebook if "metadata" in notebook else None


def _stored(notebook: Any | None) -> str:
    return str(notebook.metadata.get(CHECKSUM, "")) if notebook else ""


def _copies(root: Path, name: str) -> Iterator[bytes | None]:
    path = f"notebooks/{name}"
    for course in dict.fromkeys([root, SHIPPED]):
        yield content_of(course / path)
        yield content_of(course / ORIGINALS / name)
        for commit in git(course, "log", "--format=%H", "--", path).decode().split():
            yield git(course, "show", f"{commit}:./{path}")
