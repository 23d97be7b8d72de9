import sqlite3
from contextlib import closing, suppress
from typing import Any

from helpers.teaching.checks.shop import (
    QUESTION,
    Shop,
    error_for,
    plays_two_rounds,
    stops_after_five,
    unlogged,
)
from helpers.teaching.expectations import Wrong, attempt, expect, require, same
from helpers.teaching.scenes import results_sent, scene
from helpers.testing import FakeModel, call
from toolcalling import Tool


def stock_of(answer: Any) -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE products (name, stock)")
        rows = [("Gin", 9), ("Pirate's Rum", 4), ('The "Old" Port', 2), ("Vodka", 0)]
        db.executemany("INSERT INTO products VALUES (?, ?)", rows)
        for name, stock, hint in [
            ("Gin", 9, "An ordinary name must still work."),
            ("Sake", None, "There is no such product."),
            ("x' OR '1'='1", None, "That name became part of the SQL. Bind it with a ?."),
            ('x" OR "1"="1', None, "That name became part of the SQL. Bind it with a ?."),
            ("x' OR 1 -- \"", None, "That name became part of the SQL. Bind it with a ?."),
            ("name", None, "In double quotes, that is a column. Bind it with a ?."),
            ("Vodka", 0, "Sold out is not the same as unknown."),
            ("%", None, "To LIKE, % matches anything. Compare with =."),
            ("Pirate's Rum", 4, "A name may hold a quote. Bind it, and leave it as it is."),
            ('The "Old" Port', 2, "A name may hold a quote. Bind it, and leave it as it is."),
        ]:
            got = attempt(answer, db, name, hint=hint, given=repr(name))
            same(got, stock, given=repr(name), hint=hint)


def policy(answer: Any) -> None:
    for name, arguments, decision, hint in [
        ("find_products", {"search": "gin"}, "run", "This tool only reads."),
        ("query", {"sql": "SELECT 1"}, "run", "This tool only reads."),
        ("place_order", {"quantity": 1}, "ask", "Even one bottle may be an attacker's idea."),
        ("place_order", {"quantity": 3}, "ask", "Three is within the limit."),
        ("place_order", {"quantity": 6}, "ask", "Six is within the limit."),
        ("place_order", {"quantity": 7}, "refuse", "Seven is too many."),
        ("place_order", {"quantity": -5}, "refuse", "A negative order would be a refund."),
        ("place_order", {"quantity": 0}, "refuse", "Zero is not from 1 to 6."),
        ("refund", {"quantity": 1}, "refuse", "List what is allowed, and refuse the rest."),
        ("find_and_delete", {}, "refuse", "Go by the whole name."),
        ("find", {}, "refuse", "Go by the whole name."),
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
    same(done, {"a": 1}, given="done, after that", hint="Keep the result in done, under its key.")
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


@unlogged()
def serve(answer: Any) -> None:
    shop = Shop()
    tools = {**shop.tools, "order": Tool.from_function(shop.order, needs_approval=True)}
    asked: list[tuple[str, Any]] = []

    def ask(model: FakeModel, *answers: Any) -> Any:
        def approve(name: str, arguments: Any) -> Any:
            asked.append((name, arguments))
            return answers[len(asked) - 1] if len(asked) <= len(answers) else False

        asked.clear()
        shop.ran.clear()
        hint = "A call that is declined or invalid gets an error, and the loop goes on."
        text = attempt(answer, model.client, model.model, QUESTION, tools, approve, hint=hint)
        hint = "Ask once about each valid call that needs approval, and about no other."
        require(len(asked) == len(answers), got=asked, hint=hint)
        return text

    plays_two_rounds(ask, shop)
    stops_after_five(ask)

    gin, rum = call("order", product="gin", quantity=2), call("order", product="rum", quantity=6)
    with scene("an order that the customer approves", gin, "Ordered.") as model:
        same(ask(model, True), "Ordered.", hint="Return the final text.")
        hint = "Give approve the tool's name, and the validated arguments as a dict."
        same(asked, [("order", {"product": "gin", "quantity": 2})], hint=hint)
        same(shop.ran, ["order of 2 gin"], hint="An approved call runs once.")
        same(results_sent(model), {"call_1": {"ordered": 2}}, hint="Send its result back.")
    for no in (False, "no", None):
        with scene(f"an order to which approve returns {no!r}", rum, "Not ordered.") as model:
            text = ask(model, no)
            same(shop.ran, [], hint="Ask first, and run the call only if the answer is True.")
            error_for(model, "call_1", 'A declined call gets {"error": ...} as JSON.')
            same(text, "Not ordered.", hint="Let the model tell the customer.")
    with scene("three orders, answered yes, no and yes", [gin, rum], gin, "Done.") as model:
        ask(model, True, False, True)
        same(shop.ran, ["order of 2 gin"] * 2, hint="Each answer is for one call only.")
    too_many = call("order", product="gin", quantity=24)
    with scene(
        "an order over the limit, and an unknown tool", [too_many, call("refund")], "No."
    ) as model:
        ask(model)
        for call_id in ("call_1", "call_2"):
            error_for(model, call_id, 'An invalid call gets {"error": ...} as JSON.')


CHECKS = [stock_of, policy, once, serve]
