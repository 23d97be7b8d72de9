"""The language of the lessons that we are working in. `translation/` makes such folders."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from helpers.files import read_json

LANGUAGE_FILE = "language.json"
# For a kernel that cannot see its notebook's folder, as in some browsers.
LANGUAGE_FOLDER = "_COURSE_LANGUAGE_FOLDER"


class FolderLanguage(BaseModel):
    """Kept beside translated notebooks, so that a kernel needs no catalogue."""

    format: Literal[1] = 1
    language: str = "en"
    hints: dict[str, str] = {}


_LANGUAGE = TypeAdapter(FolderLanguage)


def language_of(folder: Path) -> FolderLanguage:
    path = folder / LANGUAGE_FILE
    return read_json(path, _LANGUAGE) if path.exists() else FolderLanguage()


def translated(hint: str) -> str:
    """A check's hint in the notebook's language, or as it is. A kernel starts in that folder."""
    folder = Path(os.environ.get(LANGUAGE_FOLDER, "."))
    return language_of(folder).hints.get(hint, hint)
