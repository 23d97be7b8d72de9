"""From documents to passages: whole blocks under their headings, few enough for a model to read."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from toolcalling import CourseError
from toolcalling.text import shorten

from .blocks import TITLE, Block, Unreadable
from .readers import from_markdown, read

LONGEST_PASSAGE = 1200  # in bytes of UTF-8, which track tokens better than characters do
LONGEST_HEADING = 150  # characters

_AFTER_A_SENTENCE = re.compile(r"(?<=[.!?;] )|(?<=[。！？；\n])")


class Passage(NamedTuple):
    id: str  # the file and its headings, such as "shipping.md#peru/cost"
    heading: str  # such as "Shipping > Peru > Cost", and then the page if there are pages
    text: str

    @property
    def file(self) -> str:
        return self.id.rpartition("#")[0]


def read_folder(folder: Path, skipped: Callable[[str], object] = print) -> Iterator[Passage]:
    """Every passage under `folder`. `skipped` is told of each file that gave none, and why."""
    for name in files_in(folder):
        passages, problem = read_file(folder, name)
        if problem:
            skipped(problem)
        yield from passages


def files_in(folder: Path) -> list[str]:
    if not folder.is_dir():
        raise CourseError(f"There is no folder {folder}. Put your documents there.")
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    names = (path.relative_to(folder).as_posix() for path in paths)
    return sorted(name for name in names if "/." not in f"/{name}")


def read_file(folder: Path, name: str) -> tuple[list[Passage], str]:
    """Its passages, or else a sentence that says why it has none."""
    try:
        name.encode()
        if passages := cut(name, read(folder / name)):
            return passages, ""
        reason = "it has no text. If it is a scan, run OCR on it first"
    except UnicodeEncodeError:
        reason = "its name is not Unicode, so rename it"
    except Unreadable as error:
        reason = str(error)
    return [], f"Skipped {name!r}: {reason}."


def split(name: str, document: str) -> list[Passage]:
    """The passages of a Markdown document."""
    return cut(name, from_markdown(document))


def cut(name: str, blocks: list[Block]) -> list[Passage]:
    """An id depends only on its headings, so an edit leaves the other sections' ids alone."""
    sections = list(_sections(name, blocks))
    has_one_title = len({chain[0] for chain, _, _ in sections}) == 1
    passages, counts = [], Counter[str]()
    for chain, page, body in sections:
        heading = " > ".join(chain) + (f" (page {page})" if page else "")
        below_the_title = chain[1:] if has_one_title else chain
        place = "/".join(map(_slug, below_the_title or chain))
        for text in _packed(body):
            counts[place] += 1
            number = f":{counts[place]}" if counts[place] > 1 else ""
            passages.append(Passage(f"{name}#{place}{number}", heading, text))
    return passages


def _sections(
    name: str, blocks: list[Block]
) -> Iterator[tuple[list[str], int | None, list[Block]]]:
    """Each run of blocks that share their headings and their page."""
    stem = PurePosixPath(name).stem.replace("_", " ")
    title = next((block.text for block in blocks if block.level == TITLE), "")
    blocks = [block for block in blocks if block.level != TITLE or block.text != title]
    tops = [block.text for block in blocks if block.level == 1]
    if len(tops) == 1 and (not title or tops[0] in title):
        root = []  # the first heading names the document
    else:
        root = [shorten(title or stem, LONGEST_HEADING)]

    above: list[Block] = []
    body: list[Block] = []
    for block, after in zip(blocks, [*blocks[1:], Block("", TITLE)], strict=False):
        if block.level is None:
            body.append(block)
        else:
            above = [one for one in above if (one.level or 0) < block.level] + [block]
            is_bare = after.level is not None and after.level <= block.level
            if is_bare or len(block.text) > LONGEST_HEADING:  # its words would be lost
                body.append(block)
        if body and (after.level is not None or after.page != block.page):
            chain = root + [shorten(one.text, LONGEST_HEADING) for one in above]
            yield chain or [title or stem], block.page, body
            body = []


def _packed(blocks: list[Block]) -> list[str]:
    """As many whole blocks as fit. A passage that starts inside a table repeats its first row."""
    texts: list[str] = []
    for block in blocks:
        lead = block.lead if _size(block.lead) < LONGEST_PASSAGE // 3 else ""
        room = LONGEST_PASSAGE - (_size(lead) + 1 if lead else 0)
        for piece in _pieces(block.text, room):
            if texts and _size(texts[-1]) + 1 + _size(piece) <= LONGEST_PASSAGE:
                texts[-1] += f"\n{piece}"
            else:
                texts.append(f"{lead}\n{piece}" if lead else piece)
    return texts


def _pieces(text: str, room: int) -> list[str]:
    """A block that is too long by itself is cut between sentences, into pieces of like size."""
    if (size := _size(text)) <= room:
        return [text]
    enough = size / (size // room + 1)
    pieces = [""]
    for sentence in _AFTER_A_SENTENCE.split(text):
        parts = [sentence]
        if _size(sentence) > room:
            parts = textwrap.wrap(sentence, room // 4, drop_whitespace=False)
        for part in parts:
            if _size(pieces[-1]) >= enough or _size(pieces[-1] + part) > room:
                pieces.append("")
            pieces[-1] += part
    return [piece.strip() for piece in pieces if piece.strip()]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _slug(heading: str) -> str:
    return "-".join(re.sub(r"[!-/:-@\[-`{-~]", " ", heading.lower()).split())[:60]
