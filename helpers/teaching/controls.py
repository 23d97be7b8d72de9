"""What the chat window is made of. These need a kernel, which a figure does not."""

from collections.abc import Callable
from typing import Any

import ipywidgets

from helpers.teaching.views import View


class Interactive(ipywidgets.VBox):  # type: ignore[misc]
    """Widgets, and a saved view for wherever there is no kernel: GitHub, the site, nbval."""

    def __init__(self, children: list[Any], saved_view: View) -> None:
        super().__init__(children)
        self.saved_view = saved_view

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = {"text/html": self.saved_view._repr_html_(), "text/plain": repr(self.saved_view)}
        return {**super()._repr_mimebundle_(**options), **still}


def blue_button(words: str) -> ipywidgets.Button:
    colours = {"button_color": "#1d4ed8", "text_color": "white"}  # legible in either theme
    return ipywidgets.Button(description=words, style=colours, layout={"width": "auto"})


class QuestionBox(ipywidgets.HBox):  # type: ignore[misc]
    """A line to type in. Enter and Send send it; clicking elsewhere leaves it as a draft."""

    def __init__(self, on_send: Callable[[str], object]) -> None:
        self.on_send = on_send
        self.entry = ipywidgets.Text(
            placeholder="Ask anything", continuous_update=False, layout={"flex": "1"}
        )
        self.button = ipywidgets.Button(description="Send", layout={"width": "auto"})
        self.button.on_click(self._send)
        # The browser reports Enter before the text. One trip there and back lets the text arrive.
        self._there, self._back = ipywidgets.IntText(), ipywidgets.IntText()
        ipywidgets.jsdlink((self._there, "value"), (self._back, "value"))
        self.entry.on_msg(self._pressed)
        self._back.observe(self._text_arrived, "value")
        self._presses = 0
        super().__init__([self.entry, self.button], layout={"width": "40em", "max_width": "99%"})

    def lock(self, reason: str) -> None:
        """Take no typing, and say why. With no reason, take it again."""
        self.entry.disabled = self.button.disabled = bool(reason)
        self.entry.placeholder = reason or "Ask anything"

    def _pressed(self, entry: object, message: dict[str, Any], buffers: object) -> None:
        if message.get("event") == "submit":
            self._presses += 1
            self._there.value += 1

    def _text_arrived(self, _: object) -> None:
        if self._back.value == self._there.value:
            presses, self._presses = self._presses, 0
            # More means that the kernel was busy, and the box may hold several questions by now.
            if presses == 1:
                self._send(_)

    def _send(self, _: object) -> None:
        if (question := self.entry.value.strip()) and not self.entry.disabled:
            self.entry.value = ""
            self.on_send(question)
