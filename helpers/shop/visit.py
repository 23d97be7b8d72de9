"""One customer's conversation, for the length of one request."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable
from functools import cache, partial

from helpers import AsyncAssistant
from helpers.liquor import products_named
from helpers.overflow import can_make_room, make_room
from toolcalling import Event, Reply

from .database import Database, Json
from .tools import Catalogue, my_orders
from .wording import bill, outcome, transcript

TURNS_KEPT = 20
FORGOT = "The conversation grew too long, so the assistant has forgotten its oldest part."

NewAssistant = Callable[[int, str | None, Catalogue], AsyncAssistant]  # for a user and a ticket


class Visit:
    def __init__(self, db: Database, user: int, new_assistant: NewAssistant) -> None:
        [row] = db.run("SELECT conversation, ticket, question FROM users WHERE id = ?", user)
        self.db, self.user, self.ticket = db, user, row["ticket"]
        self.question = row["question"]  # asked, and not yet a part of the conversation
        # Each product is read once, so an order has the price that its bill was checked at.
        self._catalogue = cache(products_named)
        self.assistant = new_assistant(user, self.ticket, self._catalogue)
        self.assistant.on_event = self._on_event
        if row["conversation"]:
            self.assistant.restore(row["conversation"])
        self.waiting = [call.id for call in self.assistant.pending]
        self.tell: Callable[[Json], object] = lambda event: None
        self._being_decided: set[str] = set()

    async def ask(self, question: str) -> Reply:
        if question == self._unfinished():  # sent again after a failure: carry on from there
            self.question = None
            return await self._answer(partial(self.assistant.resume, stream=True))
        self.question = question
        self.db.run("UPDATE users SET question = ? WHERE id = ?", question, self.user)
        self.assistant.trim(turns=TURNS_KEPT)
        return await self._answer(partial(self.assistant.ask, question, stream=True))

    async def decide(self, approve: bool) -> Reply:
        self.question, self._being_decided = None, set(self.waiting)
        approved = self.waiting if approve else []
        return await self._answer(partial(self.assistant.resume, stream=True, approved=approved))

    async def view(self) -> Json:
        """What the customer may see. The orders come from the table, whatever the model says."""
        log = list(transcript(self.assistant.messages, self.waiting))
        said = [entry for entry in log if entry["kind"] in ("user", "assistant")]
        asked = [call.arguments for call in self.assistant.pending]
        lines = bill(asked, self._catalogue)
        return {
            "messages": [{"role": entry["kind"], "text": entry["text"]} for entry in said],
            "log": log,
            "unanswered": self.question,
            "unfinished": self._unfinished(),
            "waiting": [order for n, order in enumerate(asked) if order not in asked[:n]],
            "bill": lines,
            "ticket": self.ticket and f"{self.ticket}.{_seal(lines)}",
            "orders": await my_orders(self.db, self.user),
        }

    def is_billed_as(self, seal: str) -> bool:
        """A customer's ticket ends with a seal of the bill that came with it."""
        asked = [call.arguments for call in self.assistant.pending]
        return seal == _seal(bill(asked, self._catalogue))

    async def _answer(self, step: Callable[[], Awaitable[Reply]]) -> Reply:
        """See a turn through, and forget old turns if the model has no room for them."""
        forgot = False
        try:
            while True:
                try:
                    reply = await step()
                except Exception as error:
                    begun = self.question is None
                    if not can_make_room(self.assistant, error, keep_last=begun):
                        raise
                    make_room(self.assistant)
                    step = partial(self.assistant.resume, stream=True) if begun else step
                    forgot = True
                else:
                    self.question = None
                    if forgot:
                        self.tell({"kind": "note", "text": FORGOT})
                    return reply
        finally:
            if self.question is None:  # after a failure too: a tool may have run before it
                self._save()

    def _on_event(self, event: Event) -> None:
        if event.kind == "text":
            self.tell({"kind": "text", "text": event.text})
        elif event.kind == "call":
            self.question = None
            self.tell({"kind": "call", "name": event.name})
        elif event.kind == "result":
            self._being_decided.discard(event.call_id)
            if not self._being_decided:  # now, because the model may hang
                self._save()
            if event.name == "place_order":
                self.tell(outcome(event.text))

    def _save(self) -> None:
        # A ticket stands for the calls that wait. It is ours, since a model may reuse an id.
        waiting = [call.id for call in self.assistant.pending]
        if waiting != self.waiting:
            self.waiting, self.ticket = waiting, secrets.token_urlsafe() if waiting else None
        update = "UPDATE users SET conversation = ?, ticket = ?, question = NULL WHERE id = ?"
        self.db.run(update, self.assistant.save(), self.ticket, self.user)

    def _questions(self) -> list[str]:
        return [m["content"] for m in self.assistant.messages if m["role"] == "user"]

    def _unfinished(self) -> str | None:
        """The question whose answer stopped after a tool had run, if there is one."""
        stopped = self.assistant.messages[-1]["role"] == "tool" and not self.waiting
        return self._questions()[-1] if stopped else None


def _seal(lines: list[str]) -> str:
    return hashlib.sha256(ascii(lines).encode()).hexdigest()[:16]
