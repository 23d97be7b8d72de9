import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2

from helpers.liquor import products_named
from helpers.teaching import rules
from helpers.teaching.expectations import (
    Wrong,
    attempt,
    attempt_async,
    is_failed_test,
    named,
    require,
    same,
)
from helpers.teaching.runaway import learners_line
from helpers.teaching.scripts import ends_in_stop
from helpers.teaching.watching import Play, Seen, scenario, watch_async
from helpers.testing import call


async def one_turn(answer: Any) -> None:
    orders = {7: ["gin"], 8: ["whisky"], 9: ["pisco"]}
    said: dict[int, list[str]] = {}

    def orders_of(user: int) -> list[str]:
        """List this customer's orders."""
        return orders[user]

    async def act(play: Play) -> None:
        saved: dict[int, Any] = {}
        said.clear()
        for number, user in enumerate(play.random.sample([7, 7, 9], 3)):
            question = f"This is question {number + 1}."
            said.setdefault(user, []).append(question)
            text, saved[user] = await play.ask_async(
                answer, orders_of=orders_of, user=user, saved=saved.get(user), question=question
            )
            said[user].append(text)

    def remembers_this_user(seen: Seen) -> None:
        user, got = seen.given["user"], seen.rounds[0].texts("user", "assistant")
        hint = "Each user's own earlier turns come before the question, and nobody else's."
        same(got, said[user], given=f"user {user}", of="the history", hint=hint)

    def gives_this_users_orders(seen: Seen) -> None:
        user = seen.given["user"]
        for one in [one for round in seen.rounds[:-1] for one in round.calls]:
            if one.values:
                hint = "The model chose the user. Bind it, so that it is not an argument."
                require(
                    "whisky" not in str(one.result), given=f"user {user}", got=one.result, hint=hint
                )
            else:
                hint = "The tool needs no arguments, and gives this user's orders."
                same(one.result, orders[user], given=f"user {user}", of="its result", hint=hint)

    scenarios = [
        scenario("a model that asks for user 8", _looks_up(user=8)),
        scenario("two users", _looks_up(), "One order.", _looks_up(), "Just one.", _looks_up()),
        scenario("a call that ends in stop", lambda request: ends_in_stop(_looks_up()(request))),
    ]
    its_rules = [
        gives_this_users_orders,
        _offers_one_tool,
        rules.reads_the_calls,
        remembers_this_user,
        _returns_a_pair,
    ]
    await watch_async(act, its_rules, scenarios)


def _looks_up(**arguments: Any) -> Any:
    def reply(request: dict[str, Any]) -> Any:
        tools = request.get("tools")
        return call(tools[0]["function"]["name"], **arguments) if tools else "I have no tools."

    return reply


def _offers_one_tool(seen: Seen) -> None:
    tools = list(seen.rounds[0].tools.values())
    is_bound = len(tools) == 1 and not (tools[0].get("parameters") or {}).get("properties")
    hint = "Offer one tool, which takes no arguments."
    require(is_bound, of="the tools on offer", got=tools, hint=hint)


def _returns_a_pair(seen: Seen) -> None:
    got, hint = seen.returned, "Return a pair: the text of the reply, and what save() gives."
    require(isinstance(got, tuple | list) and len(got) == 2, got=got, hint=hint)
    same(got[0], seen.last.text, of="the first of the pair", hint=hint)


def claim(answer: Any) -> None:
    with closing(sqlite3.connect(":memory:", isolation_level=None, factory=_Contested)) as db:
        db.execute("CREATE TABLE tickets (ticket, user, used)")
        db.execute("INSERT INTO tickets VALUES ('a', 1, 0), ('b', 1, 0), ('c', 2, 0)")
        for user, ticket, expected, hint in [
            (1, "a", True, ""),
            (1, "a", False, "This ticket has been used."),
            (1, "c", False, "This ticket is another user's."),
            (1, "' OR ''='", False, "There is no such ticket. Bind it with a ?."),
            (2, "c", True, "A claim must change no ticket but its own, and only if it succeeds."),
        ]:
            given = f"user {user}, ticket {ticket!r}"
            got = attempt(answer, db, user, ticket, hint=hint, given=given)
            same(got, expected, given=given, hint=hint)

        db.contested = "b"
        given = "another process claims the ticket just before your UPDATE"
        hint = "You looked, and then the ticket was spent. Let the UPDATE itself do the looking."
        same(attempt(answer, db, 1, "b", hint=hint, given=given), False, given=given, hint=hint)


class _Contested(sqlite3.Connection):
    """A connection on which a rival gets in at the worst moment."""

    contested: str | None = None

    def execute(self, statement: str, values: Any = (), /) -> Any:
        return self.cursor().execute(statement, values)

    def cursor(self, factory: Any = None) -> Any:
        return super().cursor(_ContestedCursor)


class _ContestedCursor(sqlite3.Cursor):
    def execute(self, statement: str, values: Any = (), /) -> Any:
        db: Any = self.connection
        if "UPDATE" in statement.upper():
            super().execute("UPDATE tickets SET used = 1 WHERE ticket = ?", [db.contested])
        return super().execute(statement, values)


class _Service(httpx2.ASGITransport):
    """The finished shop, replying as the lesson's service does. `fault` spoils a decline."""

    def __init__(self, app: Any, fault: str | None) -> None:
        super().__init__(app)
        self.fault = fault

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        path = request.url.path
        if path not in ("/messages", "/decision", "/conversation"):
            return await super().handle_async_request(request)
        headers = {"authorization": request.headers.get("authorization", "")}
        if path == "/decision" and self.fault == "orders":
            body = json.loads(request.content) | {"approve": True}
            request = httpx2.Request("POST", request.url, json=body, headers=headers)
        if path != "/decision" or self.fault != "ignores":
            response = await super().handle_async_request(request)
            if response.status_code != 200:
                return response
        look = httpx2.Request("GET", request.url.join("/conversation"), headers=headers)
        seen = json.loads(await (await super().handle_async_request(look)).aread())
        seen["to_pay"] = sum(
            one["quantity"] * item["price"]
            for one in seen["waiting"]
            for item in products_named(one["product"])
        )
        if path == "/conversation":
            return httpx2.Response(200, json=seen)
        text = seen["messages"][-1]["text"] if seen["messages"] and not seen["waiting"] else ""
        state = {key: seen[key] for key in ("ticket", "waiting", "to_pay", "orders")}
        return httpx2.Response(200, json={"text": text, **state})


async def test_decline(answer: Any) -> None:
    from helpers.shop.service import create_app  # FastAPI is slow to load

    async def run(fault: str | None) -> BaseException | None:
        with tempfile.TemporaryDirectory() as folder:

            def start(source: Any) -> httpx2.AsyncClient:
                database = Path(tempfile.mkdtemp(dir=folder), "shop.db")
                app = create_app(source.async_client, source.model, database)
                return httpx2.AsyncClient(transport=_Service(app, fault), base_url="http://shop")

            try:
                await answer(start)
            except BaseException as failure:
                if not is_failed_test(failure):
                    raise
                return failure
        return None

    hint = "Your test has to pass on the real service. Check its script and what it asserts."
    failure = await attempt_async(run, None, hint=hint, given="the real service")
    if failure:
        raise Wrong(
            hint, given="the real service", raised=named(failure), at=learners_line(failure)
        )
    if not await run("orders"):
        hint = "Your test passed all the same. Decline a waiting order, and assert on the orders."
        raise Wrong(hint, given="a service that places a declined order")
    if not await run("ignores"):
        hint = "Your test passed all the same. Assert that nothing is left waiting."
        raise Wrong(hint, given="a service that ignores a decision")


CHECKS = [one_turn, claim, test_decline]
