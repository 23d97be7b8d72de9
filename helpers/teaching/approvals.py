"""Asks a person about the calls that wait, so that no stray click can approve one."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import ipywidgets

from helpers.teaching.controls import blue_button
from helpers.teaching.views import panel
from toolcalling.plumbing import PendingCall
from toolcalling.text import readable_json

READING_TIME = 1.5  # seconds


class Approvals(ipywidgets.VBox):  # type: ignore[misc]
    """Each call keeps its own buttons in their place, so a second click meets the same call."""

    def __init__(self, calls: list[PendingCall], decided: Callable[[list[str]], object]) -> None:
        self._decided = decided
        self._answers: dict[str, bool] = {}
        self.buttons: dict[str, list[ipywidgets.Button]] = {}
        rows = []
        for number, call in enumerate(calls, 1):
            title = f"Allow {call.name}?"
            if len(calls) > 1:
                title += f" ({number} of {len(calls)})"
            card = panel(title, [readable_json(call.arguments, width=88)], "amber")
            approve, decline = blue_button("Approve"), ipywidgets.Button(description="Decline")
            self.buttons[call.id] = [approve, decline]
            for button in (approve, decline):
                button.disabled, button.layout.width = True, "8em"
                button.on_click(partial(self._choose, call.id, button is approve))
            rows += [ipywidgets.HTML(card._repr_html_()), ipywidgets.HBox([approve, decline])]
        super().__init__(rows, layout={"width": "100%"})

    def open_after_reading(self) -> None:
        """The buttons may have appeared under a pointer that is still clicking something else."""
        with suppress(KeyboardInterrupt):
            time.sleep(READING_TIME)
        for approve, decline in self.buttons.values():
            approve.disabled = decline.disabled = False

    def _choose(self, call_id: str, yes: bool, button: ipywidgets.Button) -> None:
        if button.disabled:
            return
        for each in self.buttons[call_id]:
            each.disabled = True
        button.description = "Approved" if yes else "Declined"
        self._answers[call_id] = yes
        if len(self._answers) == len(self.buttons):
            self._decided([id for id, approved in self._answers.items() if approved])
