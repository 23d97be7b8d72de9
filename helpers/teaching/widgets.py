"""Small interactive views. Each call builds new widgets, so handlers never pile up."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import ipywidgets
from IPython.display import display

from helpers.teaching.controls import Interactive
from helpers.teaching.views import View, folded, panel, stack

__all__ = ["picker", "stepper", "with_progress"]

T = TypeVar("T")


def picker(views: Mapping[str, View], label: str = "Show") -> Interactive:
    """A menu of views."""
    menu = ipywidgets.Dropdown(options=list(views), description=label)
    page = ipywidgets.HTML(views[menu.value]._repr_html_())
    menu.observe(lambda change: page.set_trait("value", views[change.new]._repr_html_()), "value")
    every = [View(folded(name, v.html), f"{name}\n{v.text}") for name, v in views.items()]
    note = panel("Run this cell for a menu", ["Until then, open any entry below."], "grey")
    return Interactive([menu, page], stack(note, *every))


def stepper(frames: Sequence[View], label: str = "Chunk") -> Interactive:
    """A slider and a play button over a series of views."""
    slider = ipywidgets.IntSlider(1, min=1, max=len(frames), description=label)
    play = ipywidgets.Play(1, min=1, max=len(frames), interval=200, show_repeat=False)
    ipywidgets.jslink((play, "value"), (slider, "value"))
    page = ipywidgets.HTML(frames[0]._repr_html_())
    slider.observe(lambda c: page.set_trait("value", frames[c.new - 1]._repr_html_()), "value")
    note = panel(f"Run this cell to play all {len(frames)} steps", ["Here is the last."], "grey")
    return Interactive([ipywidgets.HBox([play, slider]), page], stack(note, frames[-1]))


def with_progress(items: Sequence[T]) -> Iterator[T]:
    """Loop over items under a progress bar."""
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
