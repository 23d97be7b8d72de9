"""The course folder: where its files are, and which language its lessons are in."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from toolcalling.files import read_json, write_whole

FOLDERS = ("notebooks", "data", "docs")  # what a course folder holds
PACKAGE_PAGES = ("CHANGELOG.md", "toolcalling/README.md")  # the manual, outside docs/
CHAT = "chat"  # the terminal chat, which has a recording and no notebook
LANGUAGE_FILE = "language.json"
# For a kernel that cannot see its notebook's folder, as in some browsers.
LANGUAGE_FOLDER = "_COURSE_LANGUAGE_FOLDER"
PACKAGE = Path(__file__).resolve().parents[1]
# An installed wheel carries the course inside the package; a checkout has it next door.
SHIPPED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent


def course_root() -> Path:
    """The course folder that we are working in or under, or else the one that was shipped."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "notebooks").is_dir() and (folder / "data" / "recordings").is_dir():
            return folder
    return SHIPPED


def data_file(name: str) -> Path:
    return course_root() / "data" / name


def write_new(path: Path, content: str | bytes) -> bool:
    """Write a whole file, unless something of that name is there. Say whether it was written."""
    if os.path.lexists(path):
        return False
    write_whole(path, content)
    return True


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


class FolderLanguage(BaseModel):
    """Kept beside translated notebooks, so that a kernel needs no catalogue."""

    format: Literal[1] = 1
    language: str = "en"
    hints: dict[str, str] = {}
    # To tell whether a file holds work: its hash as we wrote it, and for a notebook, its cells'.
    written: dict[str, str] = {}
    cells: dict[str, str] = {}


_LANGUAGE = TypeAdapter(FolderLanguage)


def language_of(folder: Path) -> FolderLanguage:
    path = folder / LANGUAGE_FILE
    return read_json(path, _LANGUAGE) if path.exists() else FolderLanguage()
