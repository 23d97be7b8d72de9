"""Hints and the labels of figures, in the language of the notebook that shows them."""

import html
import os
import re
from collections.abc import Callable
from pathlib import Path

from helpers.replay.folder import LANGUAGE_FOLDER, language_of

FIGURE_LABEL = re.compile(r'(?<= class="course-label">)[^<]+')  # as `label` in views.py marks one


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
