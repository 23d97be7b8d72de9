"""Everything that is translated, gathered from the lessons, their checks and the site."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from html import unescape
from pathlib import Path
from typing import Any

from helpers.commands.translation.catalogues import COMMON, DIAGRAM, HINT, LABEL, PROSE
from helpers.commands.translation.diagrams import Label
from helpers.commands.translation.paragraphs import paragraphs
from helpers.commands.translation.translator import CHEAT_SHEET, NOTICE, UNTRANSLATED
from helpers.replay.folder import PACKAGE
from helpers.teaching.language import FIGURE_LABEL

SHARED_BY = 3  # pages, before an entry such as "Hint" is translated once for all of them

_JUDGES = (
    "exercises.py",
    "expectations.py",
    "rules.py",
    "watching.py",
    "verdicts.py",
    "boards.py",
)
_SENTENCE = re.compile(r"\S+ \S.*[.?!][\"')]?", re.DOTALL)
# Text passed to these is a scripted model's or is for authors, so it is not translated.
_NOT_ADVICE = {
    "scenario",
    "ToolError",
    "says",
    "call",
    "result",
    "cut_off",
    "refusal",
    "FakeModel",
    "CourseError",
}
_SITE_LABEL = re.compile(r'(?<![\w.])_\(\s*"([^"]+)"\s*\)')
_LABEL_CALL = re.compile(r'(?<![\w.])label\(\s*"([^"\\]+)"\s*[,)]')


def gather(
    lessons: dict[str, Any],
    cheat_sheet: str,
    diagrams: Mapping[str, list[Label]],
    parts: Iterable[str],
) -> dict[str, dict[str, str]]:
    """For each catalogue, its entries in reading order, each with its kind."""
    checks = {path.stem: path for path in sorted(PACKAGE.glob("teaching/checks/*.py"))}
    pages = {}
    for name, notebook in sorted(lessons.items()):
        prose = [
            p for c in notebook.cells if c.cell_type == "markdown" for p in paragraphs(c.source)
        ]
        check = checks.pop(f"lesson_{name[:2]}", None)
        pages[Path(name).stem] = dict.fromkeys(prose, PROSE) | (hints_in(check) if check else {})
    pages[CHEAT_SHEET] = dict.fromkeys(paragraphs(cheat_sheet), PROSE)

    uses = Counter(entry for page in pages.values() for entry in page.items())
    common = dict.fromkeys([NOTICE, UNTRANSLATED], PROSE)
    common |= dict(entry for entry, n in uses.items() if n >= SHARED_BY)
    for path in [*(PACKAGE / "teaching" / name for name in _JUDGES), *checks.values()]:
        common |= hints_in(path)
    labels = [*_site_labels(), *_figure_labels(lessons)]
    common |= {label: LABEL for label in labels if label not in common}
    common |= dict.fromkeys(parts, PROSE)
    own = {
        name: {text: kind for text, kind in page.items() if text not in common}
        for name, page in pages.items()
    }
    for name, drawn in diagrams.items():  # never shared, since each has its own room to fit
        own[name] |= {label.text: DIAGRAM for label in drawn if label.text not in own[name]}
    return {COMMON: common, **own}


def hints_in(path: Path) -> dict[str, str]:
    return dict.fromkeys(_sentences(ast.parse(path.read_bytes())), HINT)


def _sentences(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Expr(ast.Constant()) | ast.JoinedStr():  # a docstring; a text built from pieces
            return
        case ast.Constant(str(text)) if _SENTENCE.fullmatch(text):
            yield text
        case ast.Call(ast.Name(name)) if name in _NOT_ADVICE:
            return
    for child in ast.iter_child_nodes(node):
        yield from _sentences(child)


def _figure_labels(lessons: dict[str, Any]) -> Iterator[str]:
    """Those that the lessons show, and those that a learner's own conversation may bring."""
    for _, notebook in sorted(lessons.items()):
        for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
            yield from map(
                unescape, FIGURE_LABEL.findall(output.get("data", {}).get("text/html", ""))
            )
    for path in sorted(PACKAGE.glob("teaching/*.py")):
        yield from _LABEL_CALL.findall(path.read_text("utf-8"))
    yield from hints_in(PACKAGE / "teaching/walkthrough.py")  # its captions


def _site_labels() -> Iterator[str]:
    for path in sorted(PACKAGE.glob("commands/site/**/*.*")):
        if path.suffix in (".html", ".py"):
            yield from _SITE_LABEL.findall(path.read_text("utf-8"))
