import sqlite3
from contextlib import closing, suppress
from typing import Any

from helpers.teaching.expectations import attempt, expect, same


def stock_of(answer: Any) -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE products (name, stock)")
        db.executemany("INSERT INTO products VALUES (?, ?)", [("Gin", 9), ("Pirate's Rum", 4)])
        for name, stock, hint in [
            ("Gin", 9, "An ordinary name must still work."),
            ("Sake", None, "There is no such product."),
            ("x' OR '1'='1", None, "That name became part of the SQL. Bind it with a ?."),
            ("Pirate's Rum", 4, "A name may hold a quote. Bind it, and leave it as it is."),
        ]:
            got = attempt(answer, db, name, hint=hint, given=repr(name))
            same(got, stock, given=repr(name), hint=hint)


def approve_small(answer: Any) -> None:
    for name, arguments, allowed, hint in [
        ("place_order", {"quantity": 1}, True, "One or two is fine."),
        ("place_order", {"quantity": 2}, True, "One or two is fine."),
        ("place_order", {"quantity": 3}, False, "Three is too many."),
        ("place_order", {"quantity": -5}, False, "A negative order would be a refund."),
        ("place_order", {"quantity": 0}, False, "Zero is not one or two."),
        ("refund", {"quantity": 1}, False, "Check the tool's name."),
        ("close_account", {}, False, "Not every tool has a quantity."),
    ]:
        expect(answer, name, arguments, gives=allowed, hint=hint)


def once(answer: Any) -> None:
    charges: list[str] = []
    done: dict[str, Any] = {}

    def charge() -> None:
        charges.append("charged")

    def fail() -> None:
        raise ConnectionError

    hint = "Return the action's result, and the same one again for the same key."
    got = [attempt(answer, done, "a", action, hint=hint) for action in (lambda: 1, lambda: 2)]
    same(got, [1, 1], given="one key, with actions that give 1 and then 2", hint=hint)
    for key in ("b", "b", "c"):
        attempt(answer, done, key, charge, hint=hint)
    hint = "Call the action once for each key, even where its result is None."
    same(len(charges), 2, given="how many charges the keys b, b and c make", hint=hint)
    with suppress(ConnectionError):
        answer(done, "d", fail)
    hint = "Keep a key only after its action has succeeded."
    got = attempt(answer, done, "d", lambda: 3, hint=hint)
    same(got, 3, given="a key whose first action raised, and whose second gives 3", hint=hint)


CHECKS = [stock_of, approve_small, once]
