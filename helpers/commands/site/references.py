"""Which of the course's files a page or a lesson names. Nothing else is ever published."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

from helpers.commands.shared.notebooks import files_in, is_hidden
from helpers.commands.translation.paragraphs import MARKDOWN
from helpers.replay.folder import FOLDERS, PACKAGE

_COMMENT = re.compile(r"(?m)^\s*#.*")
_STRING = re.compile(r"""(?:(\w+)\(\s*)?[rf]?(["'])([^"'\n]{1,200})\2""")
_IMPORT = re.compile(r"(?m)^\s*(?:import|from) (\w+)")
_TAKES_A_PATH = ("Path", "open", "listdir", "data_file")


def target_of(address: str, source: str) -> str | None:
    """The path in the course that a link leads to, from the file `source`. None for the web."""
    if re.match(r"[\w+.-]+:|//", address):
        return None
    path = unquote(urlsplit(address).path)
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), path)) if path else source


def linked_from(markdown: str, source: str) -> Iterator[str]:
    if not re.search(r"\]\(|\]:|href|src", markdown):  # most cells, and parsing is slow
        return
    for address in _addresses_in(markdown):
        if target := target_of(address, source):
            yield target


@lru_cache(maxsize=1024)
def _addresses_in(markdown: str) -> list[str]:
    page = BeautifulSoup(MARKDOWN.render(markdown), "html.parser")
    return [str(tag.get("href") or tag.get("src")) for tag in page.select("[href], [src]")]


def named_by(root: Path, notebook: Any, source: str) -> Iterator[str]:
    """What a lesson links to or shows, and the files and folders whose names are in its code."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield from linked_from(cell.source, source)
        elif cell.cell_type == "code":
            modules = (
                f"{name}{end}" for name in _IMPORT.findall(cell.source) for end in (".py", "/")
            )
            for name in [*_paths_in(cell.source), *modules]:
                yield from _files_at(root, f"notebooks/{name}")
                yield from _files_at(root, f"data/{name}")
            for output in cell.outputs:
                shown = output.get("data", {})
                yield from linked_from(
                    shown.get("text/html") or shown.get("text/markdown", ""), source
                )


def data_of_the_package(root: Path) -> Iterator[str]:
    """The data files that the course's own code reads."""
    for module in PACKAGE.rglob("*.py"):
        if "data_file(" in (code := module.read_text("utf-8")):
            for name in _paths_in(code):
                yield from _files_at(root, f"data/{name}")


def is_public(root: Path, name: str) -> bool:
    """A page may name any file, so one that is hidden, or is outside the course, never counts."""
    try:
        real = (root / name).resolve()
        is_inside = real.is_file() and real.is_relative_to(root.resolve())
    except (OSError, ValueError):  # no file could have such a name
        return False
    is_inside = is_inside and not Path(name).is_absolute()
    return is_inside and not any(map(is_hidden, (Path(name), real.relative_to(root.resolve()))))


def _paths_in(code: str) -> Iterator[str]:
    for function, _, text in _STRING.findall(_COMMENT.sub("", code)):
        if re.search(r"[*{]", text):  # a pattern stands for the folder that it begins with
            yield posixpath.dirname(re.split(r"[*{]", text)[0])
        elif function in _TAKES_A_PATH or re.search(r"[./]", text):
            yield text


def _files_at(root: Path, name: str) -> list[str]:
    name = posixpath.normpath(name)
    top, _, rest = name.partition("/")
    if top not in FOLDERS or not rest or name.startswith("data/recordings"):
        return []
    if is_public(root, name):
        return [name]
    paths = files_in(root / name) if os.path.isdir(root / name) else []
    return [path.relative_to(root).as_posix() for path in paths]
