"""Replace a site with a newer one, and touch no file that somebody else made or changed."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from helpers.replay.folder import digest
from toolcalling import CourseError
from toolcalling.files import write_whole

MANIFEST = ".course-site.json"


class Manifest(BaseModel):
    """Each file that we wrote, with its digest. It has two while it is being replaced."""

    format: Literal[1]
    files: dict[str, list[str]]


@contextmanager
def rebuilding(folder: Path) -> Iterator[Path]:
    """Give an empty folder to build in. Its files move to `folder` only if the build succeeds."""
    old, existed = _earlier_site(folder), folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Inside the folder, so that moving a file is a rename and needs no room on the disk.
        with tempfile.TemporaryDirectory(prefix=".building-", dir=folder) as draft:
            yield Path(draft)
            _replace(folder, old, Path(draft))
    finally:
        if not existed:
            _remove_if_empty(folder)


def _replace(folder: Path, old: dict[str, list[str]], draft: Path) -> None:
    paths = sorted(filter(Path.is_file, draft.rglob("*")))
    new = {path.relative_to(draft).as_posix(): [_text_digest(path)] for path in paths}
    known = {name: [*old.get(name, []), *new.get(name, [])] for name in old | new}
    if theirs := [name for name in new if _is_in_the_way(folder, name, known[name])]:
        more = f" and {len(theirs) - 1} more" if theirs[1:] else ""
        raise CourseError(
            f"This would overwrite {folder / theirs[0]}{more}, which `course site` did not write "
            "or which was changed since. Move that away, or give another folder."
        )
    _write_manifest(folder, known)  # so that a run that is killed here can be run again
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    # Only what is found in the folder is removed, whatever paths the manifest may hold.
    for path in sorted(folder.rglob("*"), reverse=True):
        name = path.relative_to(folder).as_posix()
        if name in old and name not in new and not _is_in_the_way(folder, name, old[name]):
            path.unlink()
            for parent in Path(name).parents[:-1]:
                _remove_if_empty(folder / parent)
    _write_manifest(folder, new)


def _is_in_the_way(folder: Path, name: str, our_digests: list[str]) -> bool:
    path = folder / name
    parents = [folder / parent for parent in Path(name).parents[:-1]]
    if any(parent.is_symlink() or parent.is_file() for parent in parents):
        return True
    return os.path.lexists(path) and not (path.is_file() and _text_digest(path) in our_digests)


def _earlier_site(folder: Path) -> dict[str, list[str]]:
    if (folder / MANIFEST).exists():
        try:
            return Manifest.model_validate_json((folder / MANIFEST).read_bytes()).files
        except ValidationError:
            raise CourseError(
                f"{folder / MANIFEST} is damaged, or is from a newer version. Give another folder."
            ) from None
    if any(folder.glob("[!.]*")):
        raise CourseError(f"{folder} holds other files. Give a new or empty folder.")
    return {}


def _write_manifest(folder: Path, files: dict[str, list[str]]) -> None:
    write_whole(folder / MANIFEST, json.dumps(Manifest(format=1, files=files).model_dump()))


def _text_digest(path: Path) -> str:
    # Git on Windows changes line ends, and that is nobody's work.
    return digest(path.read_bytes().replace(b"\r\n", b"\n"))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
