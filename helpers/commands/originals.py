"""Where a lesson can be had as it was released, whatever has been done to it since."""

import subprocess
from pathlib import Path

from helpers.files import SHIPPED

ORIGINALS = ".originals"


def original(root: Path, name: str) -> bytes | None:
    # A clone's history keeps up with `git pull`, which the copies in .originals do not.
    published = _published(root) if root == SHIPPED else None
    if published and (content := _last_by_an_author(root, published, name)):
        return content
    if (root / ORIGINALS / name).is_file():
        return (root / ORIGINALS / name).read_bytes()
    if root == SHIPPED:
        return _last_by_an_author(root, "HEAD", name)
    shipped = SHIPPED / "notebooks" / name
    return shipped.read_bytes() if shipped.is_file() else None


def _published(root: Path) -> str | None:
    """The newest commit that this clone shares with where it came from."""
    for remote in ("upstream/HEAD", "origin/HEAD", "@{upstream}"):
        if commit := _git(root, "merge-base", "HEAD", remote):
            return commit.decode().strip()
    return None


def _last_by_an_author(root: Path, tip: str, name: str) -> bytes | None:
    """A learner's commits may have been pushed too. The authors are those who wrote `helpers`."""
    authors = set(_git(root, "log", "--format=%ae", tip, "--", "helpers").splitlines())
    for line in _git(root, "log", "--format=%H %ae", tip, "--", f"notebooks/{name}").splitlines():
        commit, _, author = line.partition(b" ")
        if author in authors:
            return _git(root, "show", f"{commit.decode()}:./notebooks/{name}") or None
    return None


def _git(root: Path, *words: str) -> bytes:
    """What git prints, or nothing where there is no git, no clone or no such thing in it."""
    if not (root / ".git").exists():
        return b""
    try:
        return subprocess.run(["git", *words], cwd=root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return b""
