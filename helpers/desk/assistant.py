"""The desk: its name, its prompts, and the steps from a question to an outcome."""

import sqlite3
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

import openai
from opentelemetry import trace

from toolcalling import Assistant, CourseError, Reply, Tool
from toolcalling.plumbing import Usage, is_too_long
from toolcalling.text import encodable, shorten

from .acting import Attempt, carry_out
from .action import ACTION
from .answers import NOT_FILED, SORRY, Answer, Outcome, Verdict, checked
from .passages import Passage
from .search import overlap, search

NAME = "Help desk"
SYSTEM = "You work at a help desk. Answer briefly, and only from the passages that you are given."

API = "chat"  # some reasoning models can use tools only on "responses"
OPTIONS = {"temperature": 0, "max_completion_tokens": 400}  # for every request
OPTIONS_FOR_REASONING = {"max_completion_tokens": 4000}  # for a model that refuses a temperature
LONGEST_QUESTION = 2000  # characters
TURNS_REMEMBERED = 3

HOW_TO_ANSWER = """\
The passages may not hold the answer. Do not guess. Reply in JSON:
- quote: the sentence that states the answer, copied exactly from a passage. Empty if there is none.
- text: your reply, in one sentence. If the passages do not state the answer, say so.
- kind: "answer" if your reply gives the answer, "not_found" if it does not, "question" if it \
asks the customer for a missing detail"""
IS_IT_THERE = "Does the passage state the answer to this exact question? Reply in JSON."
USE_TOOLS = (
    "You work at a help desk. Call a function to do what the customer asks, or to look it up."
)
CALL_ONE = "Call one function for this message. If it asks about our policies, call search_help."
SEARCH_AGAIN = "A search for these words found no answer. Call search_help with synonyms."


def search_help(db: sqlite3.Connection, query: str) -> list[dict[str, str]]:
    """Search the help articles by keywords."""
    return [passage._asdict() for passage in search(db, query)]


class Desk:
    """One customer's conversation. `changes` replace the arguments that `Assistant` is given."""

    assistant: Assistant  # that of the latest step

    def __init__(
        self,
        client: Any,
        model: str,
        db: sqlite3.Connection,
        customer: str,
        seed: int | None = None,
        **changes: Any,
    ) -> None:
        self.client, self.model, self.db, self.customer = client, model, db, customer
        usual = {"system": SYSTEM, "output_type": Answer, "options": OPTIONS, "api": API}
        self.settings: dict[str, Any] = {**usual, "max_steps": 2, **changes}
        options = self.settings["options"]
        if seed is not None and options.get("temperature") and self.settings["api"] == "chat":
            self.settings["options"] = {**options, "seed": seed}
        self.earlier: list[tuple[str, str]] = []  # each question, and what the customer was shown
        self.messages: list[dict[str, Any]] = []  # all that the model was sent, and all it wrote
        self._steps: list[Assistant] = []  # of the latest question
        self._latest = Outcome("not_found", SORRY)
        self._tracer = trace.get_tracer("desk", tracer_provider=changes.get("tracer_provider"))

    def ask(self, question: str) -> Outcome:
        """This changes nothing. A call that would is left waiting, for `confirm`."""
        question = encodable(question).strip()
        if not 0 < len(question) <= LONGEST_QUESTION:
            raise CourseError(f"Write a question, of up to {LONGEST_QUESTION:,} characters.")
        self._steps, self._latest = [], replace(self._latest, waiting=())
        with self._span("question"):
            outcome = self._answer_despite_refusals(question)
        self.earlier.append((question, outcome.text))
        said = [message for step in self._steps for message in step.messages]
        self.messages += said
        requests = sum(message["role"] == "assistant" for message in said)
        tokens = sum((step.usage for step in self._steps), Usage()).total
        self._latest = replace(outcome, requests=requests, tokens=tokens)
        return self._latest

    def confirm(self) -> Outcome:
        """The customer has said yes to what the latest outcome proposed."""
        if not (waiting := self._latest.waiting):
            return Outcome("action", NOT_FILED)
        self._latest = replace(self._latest, waiting=())
        receipt = carry_out(self.db, self.customer, waiting).text
        self.earlier[-1] = (self.earlier[-1][0], receipt)
        return replace(self._latest, text=receipt)

    def _answer_despite_refusals(self, question: str) -> Outcome:
        try:
            return self._answer(question)
        except openai.BadRequestError as error:
            if error.param == "temperature" and "temperature" in self.settings["options"]:
                self.settings["options"] = OPTIONS_FOR_REASONING
            elif self.earlier and is_too_long(error):
                self.earlier = []
            else:
                raise
        return self._answer_despite_refusals(question)

    def _answer(self, question: str) -> Outcome:
        with self._span("search"):
            passages = self._search(question)
        # Once it has read some passages, a small model answers from them whatever was asked.
        may_act = overlap(ACTION.keywords, question) > 0
        if may_act and (outcome := self._act(question, passages)):
            return outcome

        reply = self._read(question, passages)
        kind = reply.output and reply.output.kind
        # Few passages mean that the documents lack the customer's words, and may have others.
        if kind == "not_found" and len(passages) < 3 and self._search_again(question, passages):
            reply = self._read(question, passages)
        elif kind == "action" and ACTION.purpose:
            outcome = None if may_act else self._act(question, passages)
            return outcome or Outcome("action", f"Sorry, I could not do that. {NOT_FILED}")

        with self._span("check_answer") as span:
            outcome = self._check(reply, question, passages)
            if outcome.problem:
                span.set_attribute("error.type", outcome.problem)
                span.set_status(trace.StatusCode.ERROR)
        return replace(outcome, passages=passages, draft=reply.text)

    def _search(self, question: str) -> list[Passage]:
        """A follow-up may not name its subject, so the question before it is searched with it."""
        found = search(self.db, question)
        for before, _ in self.earlier[-1:]:
            found += search(self.db, f"{question} {before}", limit=2)
        return list(dict.fromkeys(found))

    def _read(self, question: str, passages: list[Passage]) -> Reply:
        """No tool is offered here, because many servers cannot hold a format beside tools."""
        given = "\n\n".join(map(_labelled, passages)) or "None was found."
        to_act = f', or "action" if the customer wants to {ACTION.purpose}'
        how = HOW_TO_ANSWER + (to_act if ACTION.purpose else "")
        return self._step(f"Passages:\n\n{given}\n\nQuestion: {question}\n\n{how}.")

    def _check(self, reply: Reply, question: str, passages: list[Passage]) -> Outcome:
        if reply.stop != "done":
            return Outcome("withheld", SORRY, problem=reply.stop)
        outcome = checked(reply.output, question, passages)
        # A true quote can be about something else. That is likely if it has few of the words.
        for source in outcome.sources:
            if overlap(question, f"{source.heading} {source.text}") < 0.5:
                prompt = f"Passage: {_labelled(source)}\n\nQuestion: {question}\n\n{IS_IT_THERE}"
                second = self._step(prompt, system="You check answers.", output_type=Verdict)
                if second.output != Verdict(verdict="yes"):
                    return Outcome("not_found", SORRY)
        return outcome

    def _search_again(self, question: str, passages: list[Passage]) -> bool:
        """True if the model's own keywords have added to the passages."""
        count = len(passages)
        self._use_tools(f"Customer: {question}\n\n{SEARCH_AGAIN}", [], passages)
        return len(passages) > count

    def _act(self, question: str, passages: list[Passage]) -> Outcome | None:
        """None if the model called none of the action's tools."""
        attempt = Attempt(self.db, self.customer)
        records = "\n".join([f"{ACTION.title}:", *ACTION.records(self.db, self.customer)])
        prompt = f"{records}\n\n{CALL_ONE}\nCustomer: {question}"
        reply = self._use_tools(prompt, attempt.tools, passages)
        if not attempt.results_in(self.assistant.messages):
            return None
        for _ in range(ACTION.max_steps - 1):
            if reply.stop == "max_steps":
                reply = self.assistant.resume()
        return attempt.outcome(reply, self.assistant.messages)

    def _use_tools(self, prompt: str, tools: list[Tool], passages: list[Passage]) -> Reply:
        """One request. What the model's searches find joins `passages`, up to six in all."""

        def search_and_keep(query: str) -> list[dict[str, str]]:
            found = search_help(self.db, query)
            passages[:] = list(dict.fromkeys([*passages, *(Passage(**row) for row in found)]))[:6]
            return found

        searching = Tool.from_function(partial(search_help, self.db))
        tools = [*tools, replace(searching, function=search_and_keep)]
        step = {"system": USE_TOOLS, "output_type": None, "pause_for_approval": True}
        return self._step(prompt, tools=tools, max_steps=1, **step)

    def _step(self, prompt: str, **changes: Any) -> Reply:
        """Each step starts afresh, with only the latest turns, so a prompt stays short."""
        turns = self.earlier[-TURNS_REMEMBERED:]
        earlier = [f"Customer: {shorten(q, 300)}\nYou: {shorten(a, 300)}" for q, a in turns]
        if earlier:
            prompt = "\n".join(["The conversation so far:", *earlier, "", prompt])
        self.assistant = Assistant(self.client, self.model, **self.settings | changes)
        self._steps.append(self.assistant)
        return self.assistant.ask(prompt)

    def _span(self, name: str) -> AbstractContextManager[trace.Span]:
        # An exception's text may be private, so it stays out of the trace.
        return self._tracer.start_as_current_span(
            name, record_exception=False, set_status_on_exception=False
        )


def _labelled(passage: Passage) -> str:
    return f"[{passage.heading}]\n{passage.text}"
