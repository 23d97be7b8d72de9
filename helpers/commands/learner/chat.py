"""`course chat`: the liquor-store assistant in a terminal."""

import openai
from rich.console import Console

from helpers.lesson import Lesson, open_lesson
from helpers.liquor import get_categories, get_products
from helpers.overflow import is_too_long, make_room
from helpers.replay.folder import CHAT
from helpers.teaching.transcripts import ENDINGS
from toolcalling import Assistant, CourseError, Event, Tool
from toolcalling.text import fold, printable, shorten

# In Spanish because, told in English, a small model answers Chilean customers in English.
SYSTEM = (
    "Trabajas en una botillería. Llama a una función para buscar los datos y luego responde "
    "brevemente, en el idioma del cliente."
)
CONVERSATIONS = [
    ["¿Qué categorías de bebidas existen?", "¿Qué cervezas tienes disponibles?"],
    ["¿Qué cervezas tienes disponibles?"],
    ["Do you sell gin?"],
]
CONTEXT_FULL = "That was more than the model can read, so older turns are forgotten. Ask again."


def run() -> int:
    chat = Chat()
    chat.lesson = open_lesson(CHAT, chat.note)
    title, lines = chat.lesson.banner
    chat.say("¡Hola! Welcome to the liquor store. Type exit to leave.", "bold")
    chat.say("\n".join([title, *lines]), "dim")
    chat.talk()
    return 0


def rehearse() -> None:
    """Hold the conversations that replay will offer."""
    lesson = open_lesson(CHAT, lambda note: None)
    for questions in CONVERSATIONS:
        assistant = new_assistant(lesson)
        for question in questions:
            print(f"      {question}", flush=True)
            try:
                assistant.ask(question, stream=True)
            except openai.OpenAIError as error:
                raise CourseError(f"The server rejected a request: {error}") from None


def new_assistant(lesson: Lesson) -> Assistant:
    tools = [Tool.from_function(get_categories), Tool.from_function(get_products)]
    return Assistant(lesson.client, lesson.model, tools, SYSTEM)


class Chat:
    lesson: Lesson

    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.mid_line = False

    def talk(self) -> None:
        assistant = new_assistant(self.lesson)
        assistant.on_event = self.on_event
        try:
            while (question := self.next_question(assistant)) is not None:
                try:
                    reply = assistant.ask(question, stream=True)
                except (CourseError, openai.OpenAIError) as error:
                    if is_too_long(error):
                        make_room(assistant)
                        self.say(CONTEXT_FULL, "red")
                    else:
                        self.say(str(error), "red")
                else:
                    if reply.stop != "done":
                        self.say(f"({ENDINGS[reply.stop]})", "yellow")
        except (KeyboardInterrupt, EOFError):
            self.mid_line = True
        tokens = assistant.total_tokens
        self.say(f"¡Hasta luego! Total tokens: {'unknown' if tokens is None else tokens}.", "bold")

    def next_question(self, assistant: Assistant) -> str | None:
        mode = self.lesson.mode
        following = self.lesson.questions(assistant, stream=True)
        openers = self.lesson.questions(new_assistant(self.lesson), stream=True)
        # In replay, also offer the opening questions, since this conversation has few next ones.
        offered = {"replay": openers + following, "explore": following, "live": []}[mode]
        offers = list(dict.fromkeys(offered))
        self.say("")
        for number, offer in enumerate(offers, 1):
            self.say(f"  {number}. {offer}", "cyan")
        if offers and mode == "explore":
            self.say("  Type a number for a recorded answer, or ask anything.", "dim")
        while True:
            typed = input("You: ").strip()
            if typed.lower() in ("exit", "quit", "salir"):
                return None
            for number, offer in enumerate(offers, 1):
                if _bare(typed) in (str(number), _bare(offer)):
                    if offer not in following:
                        self.say("(This one was recorded as a new conversation.)", "dim")
                        del assistant.messages[1:]
                    return offer
            if typed and mode != "replay":
                return typed
            if typed:
                self.say(
                    "Replay can answer only the questions above: type one, or its number. "
                    "To ask anything, run `course model` in another terminal, and put the "
                    "settings that it prints in .env.",
                    "yellow",
                )

    def on_event(self, event: Event) -> None:
        if event.kind == "text":
            self.console.print(printable(event.text), end="")
            self.mid_line = True
        elif event.kind == "call":
            self.say(shorten(f"Running {event.name} {event.text}", 200), "magenta")

    def note(self, text: str) -> None:
        self.say(text, "dim")

    def say(self, text: str, style: str = "") -> None:
        self.console.print("\n" * self.mid_line + printable(text), style=style)
        self.mid_line = False


def _bare(question: str) -> str:
    return fold(question).strip("¿?¡!. ")
