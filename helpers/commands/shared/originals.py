"""A lesson as its teacher left it, in English, whatever a learner has done to it since.

It is the one on the branch that was cloned, or else the one in `.originals/`. What `course record`
puts there comes first, until the branch has another version of that lesson.
"""

import subprocess
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from helpers.commands.shared.ipynb import parse
from helpers.commands.shared.notebooks import recorded_in
from helpers.commands.translation.languages import LANGUAGE_MARK
from helpers.replay.folder import SHIPPED, content_of, digest, write_new

ORIGINALS = ".originals"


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
        if _is_english(content := lesson.read_bytes()):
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
