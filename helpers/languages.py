"""Which languages there are, and which of them a folder of lessons is in."""

import html
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from helpers.files import PACKAGE
from toolcalling.files import read_json

NAMES = {"en": "English", "es": "Español", "ja": "日本語", "zh": "简体中文"}
CATALOGUES = PACKAGE / "translation" / "catalogues"
LANGUAGE_FILE = "language.json"
LANGUAGE_MARK = "course_language"  # in the metadata of a notebook that has been translated
# For a kernel that cannot see its notebook's folder, as in some browsers.
LANGUAGE_FOLDER = "_COURSE_LANGUAGE_FOLDER"
FIGURE_LABEL = re.compile(r'(?<= class="course-label">)[^<]+')  # as `label` in views.py marks one


class FolderLanguage(BaseModel):
    """Kept beside translated notebooks, so that a kernel needs no catalogue."""

    format: Literal[1] = 1
    language: str = "en"
    hints: dict[str, str] = {}
    # To tell whether a file holds work: its hash as we wrote it, and for a notebook, its cells'.
    written: dict[str, str] = {}
    cells: dict[str, str] = {}


_LANGUAGE = TypeAdapter(FolderLanguage)


def available() -> list[str]:
    """The languages that the course has been translated into."""
    return [code for code in NAMES if (CATALOGUES / code / "common.po").exists()]


def html_lang(code: str) -> str:
    return {"zh": "zh-Hans"}.get(code, code)


def language_of(folder: Path) -> FolderLanguage:
    path = folder / LANGUAGE_FILE
    return read_json(path, _LANGUAGE) if path.exists() else FolderLanguage()


def translated(hint: str) -> str:
    """A check's hint in the notebook's language, or as it is. A kernel starts in that folder."""
    return _hints().get(hint, hint)


def translated_figures(markup: str) -> str:
    """HTML, with its figures' fixed words in the notebook's language."""
    hints = _hints() if FIGURE_LABEL.search(markup) else {}
    return with_labels(markup, lambda words: hints.get(words, words))


def with_labels(markup: str, translate: Callable[[str], str]) -> str:
    return FIGURE_LABEL.sub(lambda found: html.escape(translate(html.unescape(found[0]))), markup)


def _hints() -> dict[str, str]:
    return language_of(Path(os.environ.get(LANGUAGE_FOLDER, "."))).hints
