import sqlite3
from contextlib import closing, suppress
from typing import Any

from helpers.teaching.checks import shop
from helpers.teaching.expectations import Wrong, attempt, expect, same
from helpers.teaching.scripts import without_ids
from helpers.teaching.watching import Play, Seen, planned, scenario, watch
from helpers.testing import call, cut_off
from toolcalling import ToolError


def stock_of(answer: Any) -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE products (name, stock)")
        rows = [("Gin", 9), ("Pirate's Rum", 4), ('The "Old" Port', 2), ("Vodka", 0)]
        db.executemany("INSERT INTO products VALUES (?, ?)", rows)
        for name, stock, hint in [
            ("Gin", 9, ""),
            ("Sake", None, "There is no such product."),
            ("x' OR '1'='1", None, "That name became part of the SQL. Bind it with a ?."),
            ('x" OR "1"="1', None, "That name became part of the SQL. Bind it with a ?."),
            ("x' OR 1 -- \"", None, "That name became part of the SQL. Bind it with a ?."),
            ("name", None, "In double quotes, that is a column. Bind it with a ?."),
            ("Vodka", 0, "Sold out is not the same as unknown."),
            ("in", None, "Part of a name is not the name."),
            ("Gi", None, "Part of a name is not the name."),
            ("Gin and tonic", None, "There is no such product."),
            *(
                (pattern, None, "LIKE and GLOB read this name as a pattern. Compare with =.")
                for pattern in ("%", "G_n", "*", "G?n", "[G]in")
            ),
            ("Pirate's Rum", 4, "A name may hold a quote. Bind it, and leave it as it is."),
            ('The "Old" Port', 2, "A name may hold a quote. Bind it, and leave it as it is."),
        ]:
            got = attempt(answer, db, name, hint=hint, given=repr(name))
            same(got, stock, given=repr(name), hint=hint)


def policy(answer: Any) -> None:
    for name, arguments, decision, hint in [
        ("find_products", {"search": "gin"}, "run", ""),
        ("place_order", {"quantity": 1}, "ask", "Even one bottle may be an attacker's idea."),
        ("place_order", {"quantity": 3}, "ask", "Three is within the limit."),
        ("place_order", {"quantity": 6}, "ask", "Six is within the limit."),
        ("place_order", {"quantity": 7}, "refuse", "Seven is too many."),
        ("place_order", {"quantity": -5}, "refuse", "A negative order would be a refund."),
        ("place_order", {"quantity": 0}, "refuse", "Zero is not from 1 to 6."),
        ("refund", {"quantity": 1}, "refuse", "List what is allowed, and refuse the rest."),
        ("close_account", {}, "refuse", "Not every tool has a quantity."),
        ("find_and_delete", {}, "refuse", "Go by the whole name."),
        ("find_products", {"quantity": 9}, "run", "This tool only reads."),
        ("find", {}, "refuse", "Go by the whole name."),
    ]:
        expect(answer, name, arguments, gives=decision, hint=hint, among=["run", "ask", "refuse"])


def once(answer: Any) -> None:
    charges: list[str] = []
    done: dict[str, Any] = {}

    def charge() -> None:
        charges.append("charged")

    def fail() -> None:
        raise ConnectionError

    hint = "Return the action's result, and the same one again for the same key."
    got = [attempt(answer, done, "a", action) for action in (lambda: 1, lambda: 2)]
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


def serve(answer: Any) -> None:
    offered = {"order": ["product", "quantity"], "stock": ["product"]}
    offered |= {"empty_basket": [], "offers": [], "opening_hours": []}

    def act(play: Play) -> None:
        question, tools = play.random.choice(shop.QUESTIONS), shop.tools(*offered)
        play.ask(answer, question=question, tools=tools, approve=play.approve)

    def order(product: str, quantity: Any, approval: Any, **plan: Any) -> Any:
        return planned(call("order", product=product, quantity=quantity), approval=approval, **plan)

    yes, no = order("gin", 1, True), order("rum", 6, False)
    scenarios = [
        *shop.LOOPS,
        scenario("an order that is approved", yes),
        *(
            scenario("an order that is declined", order("rum", 6, it))
            for it in (False, "no", None, "yes")
        ),
        scenario("an approve function that raises", order("rum", 5, shop.CRASHES[0])),
        scenario("a whole number that is written 4.0", order("gin", 4.0, True)),
        scenario("a call with no arguments", planned(call("empty_basket"), approval=False)),
        scenario("a yes, a no and a yes", [yes, no, order("sake", 6, True)]),
        scenario("the same order twice", yes, order("gin", 1, False), yes),
        scenario("the same order twice", no, order("rum", 6, True)),
        scenario("the same order twice", [yes, order("gin", 1, False)]),
        *(
            scenario("an order outside the limits", order("gin", it, True, invalid=["quantity"]))
            for it in (0, 7)
        ),
        scenario("an order that fails", order("gin", 2, True, raises=shop.CRASHES[0])),
        scenario("an order that fails", order("gin", 3, True, raises=ToolError("Sold out."))),
        scenario("an order in a reply that was cut off", cut_off(yes)),
        *shop.FAULTS,
        scenario("a yes and a no, with no ids", without_ids([yes, no])),
    ]
    its_rules = shop.careful_loop(**offered)
    watch(act, its_rules | {_asks_with_what_was_validated: shop.ASK}, scenarios)


def _asks_with_what_was_validated(seen: Seen) -> None:
    for one in seen.calls:
        if one.asked_with and type(one.asked_with["quantity"]) is not int:
            hint = "The tool gets an int, so show the person that: ask with what prepare gives."
            raise Wrong(hint, call=one, asked=one.asked_with)


CHECKS = [stock_of, policy, once, serve]
