"""The assistant: its prompt, its tools, its typed answer, and the check on that answer."""

import json
import logging
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import openai
from opentelemetry import trace
from pydantic import BaseModel, Field

from toolcalling import Assistant, CourseError, Reply, Tool

from .action import REQUESTED, my_orders, request_refund
from .search import search

SYSTEM = (
    "You work at the help desk of a liquor store. "
    "Call a function to look things up, then answer briefly."
)
API = "chat"  # some reasoning models can use tools only on "responses"
OPTIONS = {"temperature": 0.6}  # sent with every request
NEED_NO_CITATION = {"my_orders", "request_refund"}  # an answer may rest on these tools instead
SORRY = "Sorry, I could not find that. Try other words, or ask a member of staff."
ASK_AGAIN = "If you asked for anything else, please ask again."


class Answer(BaseModel):
    text: str
    sources: list[str] = Field(
        description="Empty, unless a search gave you passages. Then the ids of those you used."
    )


@dataclass(frozen=True)
class Outcome:
    """What the customer is shown."""

    text: str
    sources: dict[str, str] = field(default_factory=dict)  # each cited passage, by its id
    problem: str | None = None  # why the model's answer was withheld, if it was


def search_help(db: sqlite3.Connection, query: str) -> list[dict[str, str]]:
    """Search the store's help articles by keywords."""
    return [{"id": passage.id, "text": passage.text} for passage in search(db, query)]


class Desk:
    """One customer's conversation. `changes` replace the arguments that `Assistant` is given."""

    def __init__(
        self,
        client: openai.OpenAI,
        model: str,
        db: sqlite3.Connection,
        customer: str,
        seed: int | None = None,
        **changes: Any,
    ) -> None:
        # The customer is bound here, so the model can neither see nor set who it is.
        tools = [
            Tool.from_function(partial(search_help, db)),
            Tool.from_function(partial(my_orders, db, customer)),
            Tool.from_function(partial(request_refund, db, customer)),
        ]
        has_seed = seed is not None and API == "chat"  # the Responses API takes none
        options = {**OPTIONS, "seed": seed} if has_seed else OPTIONS
        usual = {"system": SYSTEM, "output_type": Answer, "options": options, "api": API}
        settings: dict[str, Any] = {"tools": tools, "max_steps": 5, **usual, **changes}
        self.assistant = Assistant(client, model, **settings)
        self._tracer = trace.get_tracer("desk", tracer_provider=changes.get("tracer_provider"))

    def ask(self, question: str) -> Outcome:
        # An exception's text may be private, so it stays out of the trace.
        with self._tracer.start_as_current_span(
            "question", record_exception=False, set_status_on_exception=False
        ):
            before = len(self.assistant.messages)
            try:
                outcome = self._check(self.assistant.ask(question), before)
            except (CourseError, openai.OpenAIError) as error:
                if not receipts(self.assistant.messages[before:]):
                    raise
                logging.getLogger("desk").error("The model failed after a refund: %s", error)
                outcome = Outcome(SORRY, problem=type(error).__name__)
        if done := receipts(self.assistant.messages[before:]):
            return replace(outcome, text=f"{done} {ASK_AGAIN if outcome.problem else outcome.text}")
        return outcome

    def _check(self, reply: Reply, before: int) -> Outcome:
        messages = self.assistant.messages
        with self._tracer.start_as_current_span("check_answer") as span:
            outcome = checked(reply, retrieved(messages), tools_called(messages[before:]))
            if outcome.problem:
                span.set_attribute("error.type", outcome.problem)
                span.set_status(trace.StatusCode.ERROR)
        return outcome


def checked(reply: Reply, passages: dict[str, str], called: set[str]) -> Outcome:
    """An answer is shown only if it is whole, and rests on these passages or on the orders."""
    if reply.stop != "done":
        return Outcome(SORRY, problem=reply.stop)
    if not set(reply.output.sources) <= passages.keys():
        return Outcome(SORRY, problem="invented source")
    if not reply.output.sources and not called & NEED_NO_CITATION:
        return Outcome(SORRY, problem="no source")
    return Outcome(reply.output.text, {id: passages[id] for id in reply.output.sources})


def tools_called(messages: list[dict[str, Any]]) -> set[str]:
    return {call["function"]["name"] for m in messages for call in m.get("tool_calls") or []}


def retrieved(messages: list[dict[str, Any]]) -> dict[str, str]:
    """Every passage that a search has returned in this conversation, by its id."""
    passages: dict[str, str] = {}
    for _, result in results_of("search_help", messages):
        if isinstance(found := json.loads(result), list):  # an error is a dict
            passages |= {passage["id"]: passage["text"] for passage in found}
    return passages


def receipts(messages: list[dict[str, Any]]) -> str:
    """What was really done, in our own words: the model may forget to say it, or deny it."""
    results = results_of("request_refund", messages)
    orders = {int(json.loads(given)["order"]) for given, result in results if result == REQUESTED}
    return " ".join(
        f"A refund of order {order} has been requested. The staff will decide."
        for order in sorted(orders)
    )


def results_of(tool: str, messages: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """The arguments and the result of each call to this tool."""
    calls: dict[str, dict[str, str]] = {}
    for message in messages:
        calls |= {call["id"]: call["function"] for call in message.get("tool_calls") or []}
        if message["role"] == "tool" and calls[message["tool_call_id"]]["name"] == tool:
            yield calls[message["tool_call_id"]]["arguments"], message["content"]
