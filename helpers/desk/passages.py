"""From a folder of documents to passages: pieces that are short enough to give to a model."""

import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from toolcalling import CourseError

SUFFIXES = (".md", ".markdown", ".rst", ".txt")
LARGEST_FILE = 5_000_000  # bytes
LONGEST_PASSAGE = 800  # characters

# A block of code is matched whole, so that a comment in it is not taken for a heading.
_CODE_OR_HEADING = re.compile(
    r"^(?P<fence>```|~~~)(?s:.*?)(?:^(?P=fence)|\Z)"
    r"|^#{1,6}[ \t]+(?P<marked>\S.*)"
    r"|^(?P<underlined>[^\s=-].*)\n(?:={3,}|-{3,})[ \t]*$",
    re.MULTILINE,
)


class Passage(NamedTuple):
    id: str  # the file and a number, such as "delivery.md#2"
    heading: str
    text: str


def read_folder(folder: Path, skipped: Callable[[str], object] = print) -> Iterator[Passage]:
    """Every passage under `folder`. `skipped` is told of each file that gave none, and why."""
    if not folder.is_dir():
        raise CourseError(f"There is no folder {folder}. Put your documents there.")
    for name, path in sorted((p.relative_to(folder).as_posix(), p) for p in folder.rglob("*")):
        if name.startswith(".") or "/." in name or (path.is_dir() and not path.is_symlink()):
            continue
        try:
            name.encode()  # SQLite cannot store a name that is not Unicode
            passages = split(name, _read(path))
            if not passages:
                raise ValueError("it has no text")
        except (OSError, ValueError) as error:
            skipped(f"Skipped {name!r}: {getattr(error, 'strerror', None) or error}.")
        else:
            yield from passages


def split(name: str, document: str) -> list[Passage]:
    """A passage for each section, or several for a long one. Each keeps the document's title."""
    found: list[tuple[str, str]] = []
    title, bare = "", []  # `bare` holds the latest headings that have had no text under them
    for heading, body in _sections(document):
        title = title or heading
        bare.append(heading)
        if texts := _pieces(body):
            label = ": ".join(filter(None, dict.fromkeys([title, *bare])))
            found += [(label, text) for text in texts]
            bare = []
    found += [(title, text) for text in _pieces("\n\n".join(bare))]
    return [Passage(f"{name}#{number}", *one) for number, one in enumerate(found, 1)]


def _read(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise ValueError("it is a link or a special file, and could lead outside the folder")
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"only {', '.join(SUFFIXES)} files are read, so convert it first")
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"it is larger than {LARGEST_FILE:,} bytes, so split it first")
    try:
        if "\0" not in (text := path.read_text("utf-8-sig")):
            return text
    except UnicodeDecodeError:
        pass
    raise ValueError("it is not UTF-8 text, so save it as UTF-8")


def _sections(document: str) -> Iterator[tuple[str, str]]:
    heading, start = "", 0
    for found in _CODE_OR_HEADING.finditer(document):
        if words := found["marked"] or found["underlined"]:
            yield heading, document[start : found.start()]
            heading, start = words.strip()[:100], found.end()
            if len(words) > 100:  # too long for a heading, so it is kept as text too
                start = found.start()
    yield heading, document[start:]


def _pieces(body: str) -> list[str]:
    """Whole paragraphs, as many as fit. Only a paragraph that is too long by itself is cut."""
    pieces: list[str] = []
    for paragraph in filter(None, map(str.strip, re.split(r"\n[ \t]*\n", body))):
        if len(paragraph) > LONGEST_PASSAGE:
            pieces += textwrap.wrap(paragraph, LONGEST_PASSAGE, replace_whitespace=False)
        elif pieces and len(pieces[-1]) + len(paragraph) + 2 <= LONGEST_PASSAGE:
            pieces[-1] += f"\n\n{paragraph}"
        else:
            pieces.append(paragraph)
    return pieces
