"""The desk's action: a customer asks for a refund, and only the staff can grant it.

Nothing else knows of orders or refunds, so put your own action here. For none, leave only:

    from .base_action import Action

    ACTION = Action()
"""

import sqlite3
from functools import partial
from typing import Any

from toolcalling import Tool, ToolError

from .base_action import Action, Request

TABLE = """
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY, customer TEXT, product TEXT, pesos INTEGER,
        refund TEXT CHECK (refund IN ('requested', 'approved', 'declined')), decided_by TEXT
    )
"""
SAMPLES = [
    (1001, "ana", "Lager, 6 cans", 7740),
    (1002, "ana", "Red wine", 8990),
    (2001, "benito", "Whisky", 44990),
]


class Refunds(Action):
    purpose = "see their own orders, or have one refunded now"
    keywords = "order refund"
    title = "Your orders"
    number_name = "order"
    example = ("ana", "request_refund", {"order": 1002})

    def create_tables(self, db: sqlite3.Connection) -> None:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'orders'").fetchone():
            db.execute(TABLE)
            db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, NULL, NULL)", SAMPLES)

    def tools(self, db: sqlite3.Connection, customer: str) -> list[Tool]:
        # The customer is bound here, so the model can neither see nor set who it is.
        return [
            Tool.from_function(partial(self.my_orders, db, customer)),
            Tool.from_function(partial(self.request_refund, db, customer), needs_approval=True),
        ]

    def my_orders(self, db: sqlite3.Connection, customer: str) -> str:
        """Show what this customer has ordered."""
        return "\n".join(self.records(db, customer)) or "You have no orders."

    def request_refund(self, db: sqlite3.Connection, customer: str, order: int) -> str:
        """Ask the staff to refund an order."""
        with db:
            changed = db.execute(
                "UPDATE orders SET refund = 'requested' "
                "WHERE id = ? AND customer = ? AND refund IS NULL",
                [order, customer],
            )
        if not changed.rowcount:
            raise ToolError("A refund of that order cannot be requested.")
        return f"A refund of order {order} has been requested. The staff will decide."

    def proposal(self, db: sqlite3.Connection, customer: str, tool: str, arguments: Any) -> str:
        find = "SELECT id, product, pesos, refund FROM orders WHERE customer = ?"
        for order, product, pesos, refund in db.execute(find, [customer]).fetchall():
            if order == arguments["order"]:
                if refund:
                    raise ToolError(f"A refund of order {order} has already been {refund}.")
                return f"Ask the staff to refund order {order} ({product}, {pesos:,} pesos)?"
        # The same words whether it is another customer's or nobody's.
        raise ToolError("You have no order with that number.")

    def records(self, db: sqlite3.Connection, customer: str) -> list[str]:
        find = "SELECT id, product, refund FROM orders WHERE customer = ? ORDER BY id"
        return [
            f"Order {order}: {product}" + (f" (refund {refund})" if refund else "")
            for order, product, refund in db.execute(find, [customer])
        ]

    def requests(self, db: sqlite3.Connection) -> list[Request]:
        rows = db.execute(
            "SELECT id, customer, product, pesos, refund, decided_by FROM orders "
            "WHERE refund IS NOT NULL ORDER BY id"
        )
        return [
            Request(order, f"Refund order {order} to {who}: {product}, {pesos:,} pesos", state, by)
            for order, who, product, pesos, state, by in rows
        ]

    def decide(self, db: sqlite3.Connection, staff: str, number: int, approve: bool) -> bool:
        """Approving only marks the order. Call your payment provider where this gives True."""
        with db:
            changed = db.execute(
                "UPDATE orders SET refund = ?, decided_by = ? "
                "WHERE id = ? AND refund = 'requested'",
                ["approved" if approve else "declined", staff, number],
            )
        return changed.rowcount == 1


ACTION: Action = Refunds()
