import sqlite3
from contextlib import closing, suppress
from typing import Any

from helpers.teaching.expectations import Wrong, attempt, expect, same


def stock_of(answer: Any) -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE products (name, stock)")
        db.executemany("INSERT INTO products VALUES (?, ?)", [("Gin", 9), ("Pirate's Rum", 4)])
        for name, stock, hint in [
            ("Gin", 9, "An ordinary name must still work."),
            ("Sake", None, "There is no such product."),
            ("x' OR '1'='1", None, "That name became part of the SQL. Bind it with a ?."),
            ("%", None, "To LIKE, % matches anything. Compare with =."),
            ("Pirate's Rum", 4, "A name may hold a quote. Bind it, and leave it as it is."),
        ]:
            got = attempt(answer, db, name, hint=hint, given=repr(name))
            same(got, stock, given=repr(name), hint=hint)


def policy(answer: Any) -> None:
    for name, arguments, decision, hint in [
        ("find_products", {"search": "gin"}, "run", "This tool only reads."),
        ("query", {"sql": "SELECT 1"}, "run", "This tool only reads."),
        ("place_order", {"quantity": 1}, "ask", "Even one bottle may be an attacker's idea."),
        ("place_order", {"quantity": 6}, "ask", "Six is within the limit."),
        ("place_order", {"quantity": 7}, "refuse", "Seven is too many."),
        ("place_order", {"quantity": -5}, "refuse", "A negative order would be a refund."),
        ("place_order", {"quantity": 0}, "refuse", "Zero is not from 1 to 6."),
        ("refund", {"quantity": 1}, "refuse", "List what is allowed, and refuse the rest."),
        ("close_account", {}, "refuse", "Not every tool has a quantity."),
    ]:
        expect(answer, name, arguments, gives=decision, hint=hint)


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
        returned = repr(answer(done, "d", fail))
        hint = "Let the exception through, so that the caller knows that the charge failed."
        raise Wrong(hint, given="an action that raises", got=returned)
    hint = "Keep a key only after its action has succeeded."
    got = attempt(answer, done, "d", lambda: 3, hint=hint)
    same(got, 3, given="a key whose first action raised, and whose second gives 3", hint=hint)


CHECKS = [stock_of, policy, once]
