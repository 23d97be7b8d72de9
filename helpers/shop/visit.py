"""One customer's conversation, for the length of one request."""

import secrets
from collections.abc import Callable

from helpers import AsyncAssistant

from .database import Database, Json
from .tools import my_orders


class Visit:
    def __init__(
        self, db: Database, user: int, new_assistant: Callable[[int, str | None], AsyncAssistant]
    ) -> None:
        [row] = db.run("SELECT conversation, ticket FROM users WHERE id = ?", user)
        self.db, self.user, self.ticket = db, user, row["ticket"]
        self.assistant = new_assistant(user, self.ticket)
        if row["conversation"]:
            system = self.assistant.messages[0]
            self.assistant.restore(row["conversation"])
            self.assistant.messages[0] = system  # today's, not the one that was saved
        self.waiting = [call.id for call in self.assistant.pending]

    def save(self) -> None:
        # A ticket stands for the calls that wait. It is ours, since a model may reuse an id.
        waiting = [call.id for call in self.assistant.pending]
        if waiting != self.waiting:
            self.waiting, self.ticket = waiting, secrets.token_urlsafe() if waiting else None
        update = "UPDATE users SET conversation = ?, ticket = ? WHERE id = ?"
        self.db.run(update, self.assistant.save(), self.ticket, self.user)

    async def view(self) -> Json:
        """What the customer may see. The orders come from the table, whatever the model says."""
        asked = [call.arguments for call in self.assistant.pending]
        return {
            "messages": [
                {"role": message["role"], "text": message["content"]}
                for message in self.assistant.messages
                if message["role"] in ("user", "assistant") and message.get("content")
            ],
            "waiting": [order for n, order in enumerate(asked) if order not in asked[:n]],
            "ticket": self.ticket,
            "orders": await my_orders(self.db, self.user),
        }
