"""A chat window for an Assistant. In replay it offers only what it can answer."""

from collections.abc import Callable
from functools import partial

import ipywidgets
import openai

from helpers.lesson import Lesson, latest_lesson
from helpers.teaching.transcripts import show
from helpers.teaching.views import View, collecting_notes, kernel, panel, small_print, stack
from helpers.teaching.widgets import Interactive, QuestionBox
from toolcalling import Assistant, CourseError, Event, Reply
from toolcalling.core.history import NOT_RUN, UNFINISHED, WAITING
from toolcalling.text import readable_json, redact

__all__ = ["ChatWindow"]

_ENDINGS = {
    "length": "The answer was cut off.",
    "refusal": "The model declined to answer.",
    "max_steps": "Stopped: the model was still calling tools at max_steps.",
}

_NO_RESULT_YET = (NOT_RUN, WAITING, UNFINISHED)

_Choices = dict[str, Callable[[], object]]  # the words on each button, and what it does


class ChatWindow(Interactive):
    def __init__(self, new_assistant: Callable[[], Assistant], lesson: Lesson) -> None:
        self.new_assistant, self.lesson = new_assistant, lesson
        self.page = ipywidgets.HTML()
        self.offers = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
        self.controls = ipywidgets.HBox()
        self.box = QuestionBox(self.ask)
        self.entry = self.box.entry
        self.restart = ipywidgets.Button(description="Start over", layout={"flex": "none"})
        self.restart.on_click(lambda _: self.start_over())
        self._first_client = lesson.client
        self.start_over()
        if shell := kernel():
            shell.events.register("post_run_cell", self._follow_the_banner)
        openers = ["It opens with these questions:", *self.lesson.questions(self.assistant)]
        stand_in = panel("Run this cell for a chat window", openers, "grey")
        super().__init__([self.page, self.offers, self.controls], stand_in)

    def start_over(self) -> None:
        self.lesson = self._newest_lesson()
        self.assistant = self.new_assistant()
        if not isinstance(self.assistant, Assistant):
            raise CourseError("ChatWindow needs a function that returns a new Assistant.")
        # That function may have been made for the first client alone.
        if self.assistant.client is self._first_client is not self.lesson.client:
            self.assistant.client, self.assistant.model = self.lesson.client, self.lesson.model
        self.assistant.on_event = self._progress
        self._notes: list[str] = []
        self._invite("Ask a question." if self._takes_typing else "Pick a question.")

    def ask(self, question: str) -> None:
        self._follow_the_banner()
        self._work(partial(self.assistant.ask, question), question)

    @property
    def _takes_typing(self) -> bool:
        return self.lesson.mode != "replay"

    def _newest_lesson(self) -> Lesson:
        latest = latest_lesson()
        return latest if latest and latest.name == self.lesson.name else self.lesson

    def _follow_the_banner(self, *_: object) -> None:
        """Running `connect` again may change the mode, and the old client must then go unused."""
        if self._newest_lesson() is not self.lesson:
            self.start_over()

    def _work(self, step: Callable[[], Reply], question: str = "") -> None:
        before = len(self.assistant.messages)
        self._notes = []
        self._draw(panel("Waiting for the model…", [], "grey"), {}, question)
        try:
            with collecting_notes(self._notes):
                reply = step()
        except (Exception, KeyboardInterrupt) as error:
            self._recover(error, question if len(self.assistant.messages) == before else "")
            return
        if reply.pending:
            self._ask_approval([])
        else:
            tokens = self.assistant.total_tokens
            spent = f"Tokens so far: {'unknown' if tokens is None else tokens}."
            self._invite(f"{_ENDINGS.get(reply.stop, '')} {spent}".strip())

    def _recover(self, error: BaseException, unanswered: str) -> None:
        """Say what went wrong. Trying again never repeats a call that has run."""

        def again() -> None:
            if self.entry.value == unanswered:
                self.entry.value = ""
            if self.assistant.pending:
                self._ask_approval([])
            elif unanswered:
                self.ask(unanswered)
            else:
                self._work(self.assistant.resume)

        self.entry.value = self.entry.value or unanswered
        cause = redact(_cause(error), self.assistant.client.api_key)
        status = panel("No answer", [cause], "red")
        self._draw(status, {"Try again": again, **self._questions()}, unanswered)

    def _ask_approval(self, decisions: list[bool]) -> None:
        """Ask about each waiting call in turn, and then carry on."""
        calls = self.assistant.pending
        if len(decisions) == len(calls):
            approved = [call.id for call, yes in zip(calls, decisions, strict=True) if yes]
            self._work(partial(self.assistant.resume, approved=approved))
            return
        call = calls[len(decisions)]
        status = panel(f"Allow {call.name}?", [readable_json(call.arguments, width=88)], "amber")
        choices: _Choices = {
            "Approve": partial(self._ask_approval, [*decisions, True]),
            "Decline": partial(self._ask_approval, [*decisions, False]),
        }
        self._draw(status, choices)

    def _invite(self, status: str) -> None:
        questions = self._questions()
        if not (questions or self._takes_typing):
            status += " No more questions were recorded from here. Start over to try another."
        self._draw(panel(status, [], "grey"), questions)

    def _questions(self) -> _Choices:
        return {text: partial(self.ask, text) for text in self.lesson.questions(self.assistant)}

    def _progress(self, event: Event) -> None:
        doing = f"Running {event.name}…" if event.kind == "call" else "Waiting for the model…"
        self._draw(panel(doing, [], "grey"), {})

    def _draw(self, status: View, choices: _Choices, question: str = "") -> None:
        said = [
            message
            for message in self.assistant.messages
            if message["role"] != "system" and message["content"] not in _NO_RESULT_YET
        ]
        said += [{"role": "user", "content": question}] if question else []
        notes = map(small_print, dict.fromkeys(self._notes))
        self.page.value = stack(*[show(said)] * bool(said), *notes, status)._repr_html_()
        self.offers.children = [self._button(*choice) for choice in choices.items()]
        may_type = self._takes_typing and not self.assistant.pending
        self.controls.children = [self.box, self.restart] if may_type else [self.restart]

    def _button(self, words: str, action: Callable[[], object]) -> ipywidgets.Button:
        def clicked(button: ipywidgets.Button) -> None:
            self._follow_the_banner()
            # A second click can be on its way before the button has left the page.
            if button in self.offers.children:
                action()

        colours = {"button_color": "#1d4ed8", "text_color": "white"}  # legible in either theme
        button = ipywidgets.Button(description=words, style=colours, layout={"width": "auto"})
        button.on_click(clicked)
        return button


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "You stopped it."
    if isinstance(error, CourseError | openai.OpenAIError):
        return str(error)
    return f"{type(error).__name__}: {error}"
