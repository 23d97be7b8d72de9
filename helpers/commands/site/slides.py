"""Cut a notebook's cells into slides."""

import re
from collections.abc import Iterator
from typing import Any

import nbformat

ROOM = 25  # about the lines that fit a 720p projector at the smallest size that we allow
LINE = 100
PICTURE = 13


def cut_slides(cells: list[Any]) -> list[list[Any]]:
    slides: list[list[Any]] = []
    for piece, starts in _pieces([c for c in cells if _slide_type(c) not in ("skip", "notes")]):
        is_hint = piece.source.startswith("<details>")  # folded, and no use without its exercise
        if not slides or starts or (not is_hint and sum(map(_height, [*slides[-1], piece])) > ROOM):
            slides.append([])
        slides[-1].append(piece)
    return slides


def _pieces(cells: list[Any]) -> Iterator[tuple[Any, bool]]:
    """The smallest parts that can share a slide, and whether each has to start one."""
    for cell, following in zip(cells, [*cells[1:], None], strict=False):
        chosen = _slide_type(cell) in ("slide", "subslide")
        if cell.cell_type == "code":
            yield nbformat.from_dict({**cell, "outputs": []}), chosen
            if cell.outputs:
                hidden = {"transient": {"remove_source": True}}
                yield nbformat.from_dict({**cell, "source": "", "metadata": hidden}), False
        elif cell.cell_type != "markdown" or cell.source.startswith("<details>"):
            yield cell, chosen
        else:
            # Prose before a heading comments on the last output, so it stays with that.
            parts = re.split(r"\n(?=## )", cell.source)
            introduces = len(parts) == 1 and following and following.cell_type == "code"
            for part in parts:
                starts = bool(chosen or introduces or part.startswith("#"))
                yield nbformat.from_dict({**cell, "source": part}), starts


def _slide_type(cell: Any) -> Any:
    return cell.metadata.get("slideshow", {}).get("slide_type")


def _height(cell: Any) -> int:
    """A guess, in lines."""
    outputs = cell.get("outputs", [])
    texts = [cell.source, *(o.get("text") or o.get("data", {}).get("text/plain") for o in outputs)]
    lines = [line for text in texts for line in (text or "").splitlines()]
    return sum(PICTURE if line.startswith("![") else 1 + len(line) // LINE for line in lines)
