"""Figures that can be touched: steps, and tabs. And a progress bar.

A figure is plain HTML that holds all of its views in order. That is how it reads where no script
runs, as on GitHub. Anywhere else, figures.js adds the controls, and needs no kernel.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape as quoted
from itertools import product
from typing import TypeVar

from helpers.teaching.views import FIGURE, View, escape, label, panel
from toolcalling import CourseError

__all__ = ["picker", "stepper", "switches", "with_progress"]

T = TypeVar("T")

MOST_SWITCHES = 4  # each one doubles the views that the notebook saves


def stepper(frames: Sequence[View], label: str = "Step") -> View:
    """One view at a time, under Back, Next and a slider."""
    titles = [f"{label} {number} of {len(frames)}" for number in range(1, len(frames) + 1)]
    return _figure("steps", label, dict(zip(titles, frames, strict=True)))


def picker(views: Mapping[str, View], label: str = "Show") -> View:
    """One view at a time, under a row of tabs. `label` names the row for a screen reader."""
    return _figure("tabs", label, views)


def switches(names: Sequence[str], view_of: Callable[[set[str]], View], label: str = "On") -> View:
    """Tabs that are chosen by checkboxes. `view_of` is given each set of names that can be on."""
    if not 0 < len(set(names)) == len(names) <= MOST_SWITCHES:
        raise CourseError(f"A figure takes from 1 to {MOST_SWITCHES} switches, each named apart.")
    views = {}
    for states in product([False, True], repeat=len(names)):  # figures.js counts in this order
        on = [name for name, is_on in zip(names, states, strict=True) if is_on]
        views[f"{label}: {', '.join(on) or 'none'}"] = view_of(set(on))
    return _figure("switches", label, views, controls=[escape(name) for name in names])


def _figure(kind: str, name: str, views: Mapping[str, View], controls: Sequence[str] = ()) -> View:
    if not views:
        raise CourseError("A figure needs at least one view, and this one was given none.")
    if kind == "steps":
        controls = [label("Back"), label("Next")]
    words = "".join(f"<span>{one}</span>" for one in controls)
    sections = "".join(
        f'<section><div style="margin-top:8px"><b>{escape(title)}</b></div>{view.html}</section>'
        for title, view in views.items()
    )
    return View(
        f'<{FIGURE} data-kind="{kind}" role="group" aria-label="{quoted(name)}">'
        f"<div hidden>{words}</div>{sections}</{FIGURE}>",
        "\n".join(f"[{title}]\n{view.text}" for title, view in views.items()),
    )


def with_progress(items: Sequence[T]) -> Iterator[T]:
    """Loop over items under a progress bar."""
    import ipywidgets  # slow to import, and the figures do without it
    from IPython.display import display

    from helpers.teaching.controls import Interactive

    bar = ipywidgets.IntProgress(0, max=len(items))
    count = ipywidgets.Label(f"0 of {len(items)}")
    note = panel(f"A progress bar counts to {len(items)} while this cell runs", [], "grey")
    display(Interactive([ipywidgets.HBox([bar, count])], note))
    drawn = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        # Replay is quicker than the eye, and each update is a message to the page.
        if done == len(items) or time.monotonic() - drawn > 0.1:
            bar.value, count.value, drawn = done, f"{done} of {len(items)}", time.monotonic()
