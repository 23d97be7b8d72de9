"""A lesson as its teacher last recorded it, in English, whatever has been done to it since.

Only this may be published.
It is the one on the branch that was cloned, or else the one in `.originals/`. What `course record`
puts there comes first, until the branch has another version of that lesson.

`course record` stores a checksum of the cells in the notebook's metadata. Jupyter keeps that as
the cells change, so the working file says which version to look for, and any copy can be checked.
"""

import json
import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from helpers.commands.shared.notebooks import parse, recorded_in
from helpers.commands.translation.languages import LANGUAGE_MARK
from helpers.replay.folder import SHIPPED, content_of, digest, write_new
from toolcalling import CourseError

ORIGINALS = ".originals"

CHECKSUM = "course_checksum"
_CONTENT = ("source", "outputs", "attachments")


def original(root: Path, name: str) -> bytes | None:
    kept, cloned = root / ORIGINALS / name, _on_cloned_branch(root, name)
    if cloned and content_of(_replaces(kept)) != digest(cloned).encode():
        return cloned
    if root == SHIPPED:
        return content_of(kept) or git(root, "show", f"HEAD:./notebooks/{name}") or None
    return content_of(kept) or content_of(SHIPPED / "notebooks" / name)


def original_notebook(root: Path, name: str) -> Any | None:
    content = original(root, name)
    return parse(content, f"The original of {name}") if content else None


def as_original(root: Path, name: str, content: bytes) -> dict[Path, bytes]:
    """The files to write, for this to become the lesson's original."""
    kept = root / ORIGINALS / name
    cloned = _on_cloned_branch(root, name)
    return {kept: content} | ({_replaces(kept): digest(cloned).encode()} if cloned else {})


def keep_originals(root: Path) -> None:
    """A download with no git history has no other clean copy, so take one before any editing."""
    for lesson in recorded_in(root):
        content = lesson.read_bytes()
        if _is_english(content):
            write_new(root / ORIGINALS / lesson.name, content)


def _on_cloned_branch(root: Path, name: str) -> bytes | None:
    ask = partial(git, root)
    # Git lists the branches in the order in which they were made, so the cloned one is first.
    tracked = ask("config", "--local", "--name-only", "--get-regexp", r"^branch\..*\.merge$")
    first = tracked.decode().partition("\n")[0].removeprefix("branch.").removesuffix(".merge")
    remote = ask("rev-parse", "--symbolic-full-name", f"{first}@{{upstream}}").decode().strip()
    if not remote:
        return None
    # What was pushed from this clone is its owner's work, and was not handed to them.
    updates = ask("reflog", "show", "--format=%gs", remote).splitlines()
    pushes = len(list(takewhile(lambda update: update == b"update by push", updates)))
    shared = ask("merge-base", "HEAD", f"{remote}@{{{pushes}}}" if pushes else remote)
    content = ask("show", f"{shared.decode().strip()}:./notebooks/{name}") if shared else b""
    return content if content and _is_english(content) else None


def _is_english(content: bytes) -> bool:
    return f'"{LANGUAGE_MARK}":'.encode() not in content


def _replaces(kept: Path) -> Path:
    """This file holds the digest of the branch's version, which `kept` was recorded to replace."""
    return kept.with_suffix(".replaces")


def git(root: Path, *words: str) -> bytes:
    """What git prints, or nothing where there is no git, no clone or no such thing in it."""
    if not (root / ".git").exists():
        return b""
    try:
        return subprocess.run(["git", *words], cwd=root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return b""


def checksum(notebook: Any) -> str:
    """A hash of all that a reader sees. Opening a lesson and saving it leaves it the same."""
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
