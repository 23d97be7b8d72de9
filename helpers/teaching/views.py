"""Things to look at. Each has an HTML form for people, and a text form that says the same."""

import html
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from helpers.replay import scripted
from helpers.replay.settings import current_run
from helpers.teaching.language import translated_figures
from toolcalling.plumbing import plain
from toolcalling.text import json_or_text, printable, readable_json

# Used as translucent tints under the theme's own text colour, so they suit light and dark.
COLOURS = {
    "blue": "59,130,246",
    "green": "22,163,74",
    "amber": "217,119,6",
    "red": "220,38,38",
    "violet": "139,92,246",
    "grey": "128,128,128",
}
FIGURE = "course-figure"
_WRAP = "white-space:pre-wrap;overflow-wrap:anywhere"
_SAMPLE_NOTE = "The weather above is a sample, whatever its source field says."


@dataclass(frozen=True, repr=False)
class View:
    html: str
    text: str

    def _repr_html_(self) -> str:
        shown, script = self.html, ""
        if f"<{FIGURE}" in shown:
            # Whatever strips the script strips its style too, which leaves this note in view.
            note = label("Run this cell to get the controls. Until then, here is every view.")
            shown, script = (
                f'<div class="course-still"><i>{note}</i></div>{shown}',
                _figure_script(),
            )
        # `course check` compares with saved outputs, which are in English.
        shown = shown if current_run() else translated_figures(shown)
        return f'<div style="max-width:62em;line-height:1.45">{shown}</div>{script}'

    def __repr__(self) -> str:
        return printable(self.text)


@cache
def _figure_script() -> str:
    script = Path(__file__).with_name("figures.js").read_text("utf-8")
    return f"<style>.course-still{{display:none}}</style><script>{script}</script>"


def escape(text: object) -> str:
    # Jupyter typesets whatever lies between two dollar signs, unless a tag comes between.
    return re.sub(r"\$|\\(?=[(\[]|begin)", r"<span>\g<0></span>", html.escape(printable(str(text))))


def label(text: str, tag: str = "span") -> str:
    """A figure's own fixed words, marked so that they can be translated."""
    return f'<{tag} class="course-label">{html.escape(text)}</{tag}>'


def prose(text: object) -> str:
    return f'<div style="{_WRAP}">{escape(text)}</div>'


def code(text: object) -> str:
    style = f"margin:0;padding:0;background:none;font-size:0.92em;word-break:normal;{_WRAP}"
    return f'<pre style="{style}">{html.escape(printable(str(text)))}</pre>'


def box(colour: str, title: str, body: str, indent: int = 0) -> str:
    rgb = COLOURS[colour]
    return (
        f'<div style="margin:4px 0 4px {indent}em;padding:6px 12px;border-radius:4px;'
        f'border-left:4px solid rgb({rgb});background-color:rgba({rgb},0.1)">'
        f"<b>{escape(title)}</b>{body}</div>"
    )


def folded(title: str, body: str) -> str:
    return f'<details><summary style="cursor:pointer">{escape(title)}</summary>{body}</details>'


def panel(title: str, lines: Iterable[str], colour: str) -> View:
    lines = list(lines)
    return View(box(colour, title, "".join(map(prose, lines))), "\n".join([title, *lines]))


def stack(*views: View) -> View:
    return View("".join(view.html for view in views), "\n".join(view.text for view in views))


def small_print(text: str) -> View:
    style = f"font-size:0.9em;padding-left:8px;border-left:4px solid rgb({COLOURS['amber']})"
    return View(f'<div style="{style}"><i>{escape(text)}</i></div>', text)


def holds_a_sample(value: Any) -> bool:
    """Whether a scripted result is anywhere in this value, as a dict or as a string of JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = json_or_text(value)
    if isinstance(value, dict):
        return scripted.is_marked(value) or holds_a_sample(list(value.values()))
    return isinstance(value, list) and any(map(holds_a_sample, value))


def _with_sample_note(view: View, value: Any) -> View:
    return stack(view, small_print(_SAMPLE_NOTE)) if holds_a_sample(plain(value)) else view


def json_code(value: Any, width: int = 88) -> View:
    text = readable_json(plain(value), width=width)
    return View(code(text), text)


def show_json(value: Any) -> View:
    return _with_sample_note(json_code(value), value)


def side_by_side(values: Mapping[str, Any]) -> View:
    """Several JSON values or views in columns, each under its title."""
    views = {
        title: value if isinstance(value, View) else json_code(value, width=44)
        for title, value in values.items()
    }
    columns = "".join(
        '<div style="display:inline-block;vertical-align:top;width:27em;max-width:100%;'
        f'margin-right:8px">{box("grey", title, view.html)}</div>'
        for title, view in views.items()
    )
    text = "\n".join(f"{title}\n{view.text}" for title, view in views.items())
    return _with_sample_note(View(columns, text), values)


def table(rows: Iterable[Mapping[str, Any]]) -> View:
    """One row for each dict. True and False are shown as yes and no."""
    rows = list(rows)
    if not rows:
        return View(prose("No rows."), "No rows.")
    columns = list(dict.fromkeys(name for row in rows for name in row))
    head = "".join(f'<th style="text-align:left">{escape(name)}</th>' for name in columns)
    body = "".join(
        f"<tr>{''.join(_cell(row.get(name, '')) for name in columns)}</tr>" for row in rows
    )
    lines = [columns, *([_cell_text(row.get(name, "")) for name in columns] for row in rows)]
    view = View(
        '<table style="margin:0;font-size:1em;table-layout:auto">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>",
        "\n".join(" | ".join(line) for line in lines),
    )
    return _with_sample_note(view, rows)


def _cell_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _cell(value: Any) -> str:
    text = _cell_text(value)
    style = "text-align:left;vertical-align:top;max-width:40em;"
    if len(text) > 24:
        style += "white-space:pre-wrap;overflow-wrap:break-word"
    if isinstance(value, bool):
        style += f"background-color:rgba({COLOURS['green' if value else 'red']},0.2)"
    return f'<td style="{style}">{escape(text)}</td>'


def kernel() -> Any:
    """The running IPython, if there is one. A plain script should not pay to import it."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def present(view: View, metadata: dict[str, Any] | None = None, **options: Any) -> Any:
    if kernel():
        from IPython.display import display

        return display(view, metadata=metadata, **options)
    # A script's output may be piped to something that has no letter for 上海.
    encoding = sys.stdout.encoding or "utf-8"
    print(repr(view).encode(encoding, "backslashreplace").decode(encoding))


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting_notes(notes: list[str]) -> Iterator[None]:
    """A click belongs to no cell, so a widget has to show its notes itself."""
    token = _collected.set(notes)
    try:
        yield
    finally:
        _collected.reset(token)


class Notes:
    """Small print about where a reply came from, said once in each cell.

    A `standing` note is said only in the first cell that it is true of.
    """

    def __init__(self, standing: Iterable[str] = ()) -> None:
        self._standing = set(standing)
        self._said: set[str] = set()
        self._previous_cell: object = None

    def add(self, text: str) -> None:
        if (notes := _collected.get()) is not None:
            notes.append(text)
            return
        # Not the execution count, which stands still under nbval.
        previous_cell = kernel() and kernel().last_execution_result
        if previous_cell is not self._previous_cell:
            self._said, self._previous_cell = self._said & self._standing, previous_cell
        if text not in self._said:
            self._said.add(text)
            present(small_print(text))
