"""The orders, and their refunds. A customer can ask for a refund, and only staff can grant one."""

import sqlite3
from typing import Any

from toolcalling import ToolError

TABLE = """
    CREATE TABLE IF NOT EXISTS orders (
        id INTEGER PRIMARY KEY, customer TEXT, product TEXT, pesos INTEGER,
        refund TEXT CHECK (refund IN ('requested', 'approved', 'declined')), decided_by TEXT
    )
"""
SAMPLES = [
    (1001, "ana", "Lager, 6 cans", 7740),
    (1002, "ana", "Red wine", 8990),
    (2001, "benito", "Whisky", 44990),
]
REQUESTED = "Requested. The staff will decide."


def create_orders(db: sqlite3.Connection) -> None:
    """A new table starts with the samples. One that exists is left as it is."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'orders'").fetchone():
            db.execute(TABLE)
            db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, NULL, NULL)", SAMPLES)


def my_orders(db: sqlite3.Connection, customer: str) -> list[dict[str, Any]]:
    """List this customer's orders."""
    rows = db.execute(
        "SELECT id, product, refund FROM orders WHERE customer = ? ORDER BY id", [customer]
    )
    return [{"order": id, "product": product, "refund": refund} for id, product, refund in rows]


def request_refund(db: sqlite3.Connection, customer: str, order: int) -> str:
    """Ask the staff to refund an order."""
    refunds = {row["order"]: row["refund"] for row in my_orders(db, customer)}
    if order not in refunds:  # the same words whether it is another customer's or nobody's
        raise ToolError("This customer has no order with that number.")
    if refunds[order] in ("approved", "declined"):
        raise ToolError(f"The staff have already {refunds[order]} a refund of this order.")
    with db:
        db.execute(
            "UPDATE orders SET refund = 'requested' WHERE id = ? AND refund IS NULL", [order]
        )
    return REQUESTED


def waiting_refunds(db: sqlite3.Connection) -> list[dict[str, Any]]:
    rows = db.execute("SELECT id, customer, product, pesos FROM orders WHERE refund = 'requested'")
    return [dict(zip(("order", "customer", "product", "pesos"), row, strict=True)) for row in rows]


def decide_refund(db: sqlite3.Connection, staff: str, order: int, approve: bool) -> bool:
    """This is not a tool. It returns True once for each request, however many processes try."""
    with db:
        changed = db.execute(
            "UPDATE orders SET refund = ?, decided_by = ? WHERE id = ? AND refund = 'requested'",
            ["approved" if approve else "declined", staff, order],
        )
    return changed.rowcount == 1
