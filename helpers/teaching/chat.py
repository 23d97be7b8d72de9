"""A chat window for an Assistant. In replay it offers only what it can answer."""

from collections.abc import Callable

import ipywidgets
import openai

from helpers.calling.assistant import Assistant, Event
from helpers.calling.history import NOT_RUN, UNFINISHED
from helpers.errors import CourseError
from helpers.lesson import Lesson
from helpers.teaching.conversation import show
from helpers.teaching.views import View, panel, stack
from helpers.teaching.widgets import Interactive

__all__ = ["ChatWindow"]

_ENDINGS = {
    "length": "The answer was cut off.",
    "refusal": "The model declined to answer.",
    "max_steps": "Stopped: the model was still calling tools at max_steps.",
}


class ChatWindow(Interactive):
    def __init__(self, new_assistant: Callable[[], Assistant], lesson: Lesson) -> None:
        self.new_assistant, self.lesson = new_assistant, lesson
        self.page = ipywidgets.HTML()
        self.offers = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
        self.entry = ipywidgets.Text(placeholder="Ask anything", continuous_update=False)
        self.entry.observe(self._typed, "value")
        restart = ipywidgets.Button(description="Start over")
        restart.on_click(lambda _: self.start_over())
        self.start_over()
        controls = ipywidgets.HBox([self.entry, restart] if lesson.live else [restart])
        openers = ["It opens with these questions:", *lesson.questions(self.assistant)]
        stand_in = panel("Run this cell for a chat window", openers, "grey")
        super().__init__([self.page, self.offers, controls], stand_in)

    def start_over(self) -> None:
        self.assistant = self.new_assistant()
        self.assistant.on_event = self._progress
        self._settle("Ask a question." if self.lesson.live else "Pick a question.")

    def ask(self, question: str) -> None:
        self.offers.children = []
        asked = {"role": "user", "content": question}
        self._draw(show([*self._said(), asked]), panel("Waiting for the model…", [], "grey"))
        try:
            reply = self.assistant.ask(question)
        except (CourseError, openai.OpenAIError) as error:
            self._settle(str(error), "red")
        else:
            tokens = self.assistant.total_tokens
            spent = f"Tokens so far: {'unknown' if tokens is None else tokens}."
            self._settle(f"{_ENDINGS.get(reply.stop, '')} {spent}".strip())

    def _said(self) -> list[dict[str, object]]:
        pending = (NOT_RUN, UNFINISHED)
        messages = self.assistant.messages
        return [m for m in messages if m["role"] != "system" and m["content"] not in pending]

    def _progress(self, event: Event) -> None:
        doing = f"Running {event.name}…" if event.kind == "call" else "Waiting for the model…"
        self._draw(show(self._said()), panel(doing, [], "grey"))

    def _settle(self, status: str, colour: str = "grey") -> None:
        questions = self.lesson.questions(self.assistant)
        if not (questions or self.lesson.live):
            status += " No more questions were recorded from here. Start over to try another."
        said = [show(self._said())] if self._said() else []
        self._draw(*said, panel(status, [], colour))
        self.offers.children = [self._offer(question) for question in questions]

    def _offer(self, question: str) -> ipywidgets.Button:
        colours = {"button_color": "#1d4ed8", "text_color": "white"}  # legible in either theme
        button = ipywidgets.Button(description=question, style=colours, layout={"width": "auto"})
        button.on_click(self._clicked)
        return button

    def _clicked(self, button: ipywidgets.Button) -> None:
        # A second click can be on its way before the button has left the page.
        if button in self.offers.children:
            self.ask(button.description)

    def _typed(self, change: dict[str, str]) -> None:
        if question := change["new"].strip():
            self.entry.value = ""
            self.ask(question)

    def _draw(self, *views: View) -> None:
        self.page.value = stack(*views)._repr_html_()
