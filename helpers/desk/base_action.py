"""What the desk needs of an action. By itself, `Action` does nothing: see `action.py` for one."""

import sqlite3
from typing import Any, NamedTuple

from toolcalling import Tool


class Request(NamedTuple):
    """Something that a customer has filed, as the staff see it."""

    number: int
    text: str
    state: str  # "requested", "approved" or "declined"
    decided_by: str | None = None


class Action:
    """Customers read the words that its methods and its tools return, and never the model's."""

    purpose = ""  # it ends the sentence "The customer wants to …", for the model
    keywords = ""  # a message with any of these words goes to the tools before the documents
    title = ""  # over the customer's records, on the page
    max_steps = 1  # the model is shown the records; give it more if it must look up other things
    number_name = "number"  # what `POST /decisions` calls a request's number
    # For the tests: a customer, the name of a tool, and arguments that file one request.
    example: tuple[str, str, dict[str, Any]] | None = None

    def create_tables(self, db: sqlite3.Connection) -> None:
        """This runs at every start, so it must leave a table that exists as it is."""

    def tools(self, db: sqlite3.Connection, customer: str) -> list[Tool]:
        """Each returns text. Give `needs_approval=True` to any that changes something."""
        return []

    def proposal(self, db: sqlite3.Connection, customer: str, tool: str, arguments: Any) -> str:
        """What the customer is asked to confirm. Raise `ToolError` if it cannot be filed."""
        raise NotImplementedError

    def records(self, db: sqlite3.Connection, customer: str) -> list[str]:
        """What the database holds for this customer, a line for each thing."""
        return []

    def requests(self, db: sqlite3.Connection) -> list[Request]:
        """All that have been filed, by any customer."""
        return []

    def decide(self, db: sqlite3.Connection, staff: str, number: int, approve: bool) -> bool:
        """True once for each request, however many processes try. No model can reach this."""
        return False
