"""A chat window for an Assistant. In replay it offers only what it can answer."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import ipywidgets
import openai

from helpers.lesson import Lesson, latest_lesson
from helpers.overflow import can_make_room, make_room
from helpers.teaching.approvals import Approvals
from helpers.teaching.controls import Interactive, QuestionBox, blue_button
from helpers.teaching.transcripts import ENDINGS, show
from helpers.teaching.views import View, box, collecting_notes, kernel, panel, small_print, stack
from toolcalling import Assistant, CourseError, Event, Reply
from toolcalling.secrets import redact

__all__ = ["ChatWindow"]

_HOW_TO_STOP = "The window is locked until then. To stop waiting, choose Kernel > Interrupt Kernel."
_NOT_RECORDED = (
    "Replay has no answers for this system message and these tools. Undo your edit, run its cell "
    "and press Start over. Or use explore mode, which lesson 00 explains, to ask anything."
)
# With its kernel gone, no Python can speak for the window. Jupyter adds this class instead.
_IF_THE_KERNEL_IS_GONE = """<style>
.chat-window .chat-gone { display: none }
.chat-window.jupyter-widgets-disconnected .chat-gone { display: block }
.chat-window.jupyter-widgets-disconnected :is(button, input) { opacity: 0.3; pointer-events: none }
:is(.chat-window, .chat-window *).jupyter-widgets-disconnected::before { content: none }
</style><div class="chat-gone">%s</div>"""
_GONE = panel("This window has stopped", ["The kernel has restarted. Run the cells again."], "red")


_Choices = dict[str, Callable[[], object]]  # the words on each button, and what it does


class ChatWindow(Interactive):
    """`watch` gives titles, each with a function whose view is kept up to date under the chat."""

    def __init__(
        self,
        new_assistant: Callable[[], Assistant],
        lesson: Lesson,
        watch: Mapping[str, Callable[[], View]] | None = None,
    ) -> None:
        self.new_assistant, self.lesson, self.watch = new_assistant, lesson, watch or {}
        self.page, self.watched = ipywidgets.HTML(), ipywidgets.HTML()
        self.offers = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
        self.controls = ipywidgets.HBox(layout={"flex_flow": "row wrap"})
        self.box = QuestionBox(self.ask)
        self.entry = self.box.entry
        self.restart = ipywidgets.Button(description="Start over", layout={"flex": "none"})
        self.restart.on_click(self._restart_clicked)
        self._first_client = lesson.client
        self.start_over()
        if shell := kernel():
            shell.events.register("post_run_cell", self._follow_the_banner)
        openers = ["It opens with these questions:", *self.lesson.questions(self.assistant)]
        saved_view = panel("Run this cell for a chat window", openers, "grey")
        gone = ipywidgets.HTML(_IF_THE_KERNEL_IS_GONE % _GONE._repr_html_())
        super().__init__([self.page, self.offers, self.controls, self.watched, gone], saved_view)
        self.add_class("chat-window")

    def start_over(self) -> None:
        self.lesson = self._newest_lesson()
        assistant = self.new_assistant()
        if not isinstance(assistant, Assistant):
            raise CourseError("ChatWindow needs a function that returns a new Assistant.")
        # That function may have been made for the first client alone.
        if assistant.client is self._first_client is not self.lesson.client:
            assistant.client, assistant.model = self.lesson.client, self.lesson.model
        assistant.on_event = self._progress
        self.assistant = assistant
        self._notes: list[str] = []
        if self.lesson.live or self._questions():
            self._invite("Ask a question." if self.lesson.live else "Pick a question.")
        else:
            self._draw(panel("Nothing to ask", [_NOT_RECORDED], "amber"), {})

    def ask(self, question: str) -> None:
        self._follow_the_banner()
        self._work(partial(self.assistant.ask, question), question)

    def _newest_lesson(self) -> Lesson:
        latest = latest_lesson()
        return latest if latest and latest.name == self.lesson.name else self.lesson

    def _follow_the_banner(self, *_: object) -> None:
        """Running `connect` again may change the mode, and the old client must then go unused."""
        if self._newest_lesson() is not self.lesson:
            self.start_over()

    def _restart_clicked(self, _: object) -> None:
        try:
            self.start_over()
        except Exception as error:  # from a click, it would reach only Jupyter's log
            self._draw(panel("Cannot start over", [self._cause(error)], "red"), {})

    def _work(self, step: Callable[[], Reply], question: str = "") -> None:
        before = len(self.assistant.messages)
        self._notes = []
        self._draw_busy("Waiting for the model…", question)
        try:
            with collecting_notes(self._notes), self._noting_exceptions():
                reply = step()
        except (Exception, KeyboardInterrupt) as error:
            self._recover(error, question if len(self.assistant.messages) == before else "")
            return
        if reply.pending:
            self._ask_approval()
        else:
            tokens = self.assistant.total_tokens
            spent = f"Tokens so far: {'unknown' if tokens is None else tokens}."
            self._invite(f"{ENDINGS.get(reply.stop, '')} {spent}".strip())

    @contextmanager
    def _noting_exceptions(self) -> Iterator[None]:
        """A tool's exception goes to the log, and no cell shows what is logged during a click."""

        def note(record: logging.LogRecord) -> bool:
            if record.exc_info and (error := record.exc_info[1]):
                self._notes.append(
                    f"{record.getMessage()}. The model was not told why: {self._cause(error)}"
                )
            return True

        log = logging.getLogger("toolcalling")
        log.addFilter(note)
        try:
            yield
        finally:
            log.removeFilter(note)

    def _recover(self, error: BaseException, unanswered: str) -> None:
        """Say what went wrong. Trying again never repeats a call that has run."""

        def again() -> None:
            if self.entry.value == unanswered:
                self.entry.value = ""
            if self.assistant.pending:
                self._ask_approval()
            elif unanswered:
                self.ask(unanswered)
            else:
                self._work(self.assistant.resume)

        def forget() -> None:
            make_room(self.assistant)
            again()

        choices: _Choices = {"Try again": again}
        if can_make_room(self.assistant, error, keep_last=not unanswered):
            choices = {"Forget the oldest turns, and try again": forget}
        if not self.assistant.pending:
            choices |= self._questions()
        self.entry.value = self.entry.value or unanswered
        self._draw(panel("No answer", [self._cause(error)], "red"), choices, unanswered)

    def _ask_approval(self) -> None:
        def decided(approved: list[str]) -> None:
            self._follow_the_banner()
            if approvals in self.offers.children:
                self._work(partial(self.assistant.resume, approved=approved))

        approvals = Approvals(self.assistant.pending, decided)
        self._draw(stack(), {})
        self.offers.children = [approvals]
        approvals.open_after_reading()

    def _invite(self, status: str) -> None:
        questions = self._questions()
        if not (questions or self.lesson.live):
            status += " No more questions were recorded from here. Start over to try another."
        self._draw(panel(status, [], "grey"), questions)

    def _questions(self) -> _Choices:
        return {text: partial(self.ask, text) for text in self.lesson.questions(self.assistant)}

    def _progress(self, event: Event) -> None:
        running = event.kind == "call"
        self._draw_busy(f"Running {event.name}…" if running else "Waiting for the model…")

    def _draw_busy(self, doing: str, question: str = "") -> None:
        self._draw(panel(doing, [_HOW_TO_STOP], "grey"), {}, question, busy=True)

    def _draw(
        self, status: View, choices: _Choices, question: str = "", busy: bool = False
    ) -> None:
        # A busy kernel would hear of typing and clicks only later, all run together.
        undecided = "Approve or decline first" if self.assistant.pending else ""
        self.box.lock("Wait for the answer" if busy else undecided)
        self.restart.disabled = busy
        unfinished = self.assistant.unfinished
        said = [
            message
            for message in self.assistant.messages
            if message["role"] != "system" and message.get("tool_call_id") not in unfinished
        ]
        said += [{"role": "user", "content": question}] if question else []
        notes = map(small_print, dict.fromkeys(self._notes))
        transcript = [show(said)] if said else []
        self.page.value = stack(*transcript, *notes, status)._repr_html_()
        self.offers.children = [self._button(*choice) for choice in choices.items()]
        self.controls.children = [self.box, self.restart] if self.lesson.live else [self.restart]
        self.watched.value = stack(*map(self._watched, self.watch))._repr_html_()

    def _watched(self, title: str) -> View:
        try:
            view = self.watch[title]()
            return View(box("grey", title, view.html), f"{title}\n{view.text}")
        except Exception as error:
            return panel(title, [self._cause(error)], "red")

    def _button(self, words: str, action: Callable[[], object]) -> ipywidgets.Button:
        def clicked(button: ipywidgets.Button) -> None:
            self._follow_the_banner()
            # A second click can be on its way before the button has left the page.
            if button in self.offers.children:
                action()

        button = blue_button(words)
        button.on_click(clicked)
        return button

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, KeyboardInterrupt):
            return "You stopped it."
        named = isinstance(error, CourseError | openai.OpenAIError)
        text = str(error) if named else f"{type(error).__name__}: {error}"
        return redact(text, self.assistant.client.api_key)
