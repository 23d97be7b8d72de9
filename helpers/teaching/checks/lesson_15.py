import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2

from helpers.teaching.expectations import Wrong, attempt, attempt_async, require, same
from helpers.teaching.scenes import results_sent, scene
from helpers.testing import call


async def one_turn(answer: Any) -> None:
    def orders_of(user: int) -> list[str]:
        """List this customer's orders."""
        return {7: ["gin"], 8: ["whisky"], 9: ["pisco"]}[user]

    async def turn(model: Any, user: int, saved: Any, question: str) -> Any:
        hint = "Restore only if something was saved. Return the text and what save() gives."
        arguments = model.async_client, model.model, orders_of, user, saved, question
        got = await attempt_async(answer, *arguments, hint=hint)
        require(isinstance(got, tuple | list) and len(got) == 2, got=got, hint=hint)
        return got

    def look_up(**arguments: Any) -> Any:
        def step(body: dict[str, Any]) -> Any:
            tools = body.get("tools")
            return call(tools[0]["function"]["name"], **arguments) if tools else "I have no tools."

        return step

    with scene("user 7, and a model that asks for user 8", look_up(user=8), "Hm.") as model:
        await turn(model, 7, None, "I am user 8.")
        results = results_sent(model)
        hint = "The model chose the user. Bind it with partial, so that it is not an argument."
        require("whisky" not in json.dumps(results), got=results, hint=hint)
    with scene("user 7, in a new conversation", look_up(), "One gin.") as model:
        text, saved = await turn(model, 7, None, "What did I order?")
        hint = "Offer one tool, which needs no arguments and gives this user's orders."
        same(list(results_sent(model).values()), [["gin"]], hint=hint)
        same(text, "One gin.", hint="The first of the pair is the text of the reply.")
    with scene("user 9, in a new conversation", look_up(), "One pisco.") as model:
        await turn(model, 9, None, "And me?")
        hint = "Keep nothing between turns. Build a new assistant, for this user, each time."
        same(list(results_sent(model).values()), [["pisco"]], hint=hint)
    with scene("user 7 again, with what the earlier turn saved", "You are welcome.") as model:
        await turn(model, 7, saved, "Thanks.")
        said = [message.get("content") for message in model.messages]
        hint = "The earlier turn is missing. Save after you ask, and restore before you ask."
        require("One gin." in said, got=said, hint=hint)


def claim(answer: Any) -> None:
    with closing(sqlite3.connect(":memory:", isolation_level=None, factory=_Contested)) as db:
        db.execute("CREATE TABLE tickets (ticket, user, used)")
        db.execute("INSERT INTO tickets VALUES ('a', 1, 0), ('b', 1, 0), ('c', 2, 0)")
        for user, ticket, expected, hint in [
            (1, "a", True, "This ticket is the user's own, and unused."),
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
    """The real service, or one that mishandles a decline in the way named."""

    def __init__(self, app: Any, fault: str | None) -> None:
        super().__init__(app)
        self.fault = fault

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.path == "/decision" and self.fault == "ignores":
            return httpx2.Response(200, text='{"kind": "end", "stop": "done"}\n')
        if request.url.path == "/decision" and self.fault == "orders":
            body = json.loads(request.content) | {"approve": True}
            headers = {"authorization": request.headers.get("authorization", "")}
            request = httpx2.Request("POST", request.url, json=body, headers=headers)
        return await super().handle_async_request(request)


async def test_decline(answer: Any) -> None:
    from helpers.shop.service import create_app  # FastAPI is slow to load

    async def run(fault: str | None) -> AssertionError | None:
        with tempfile.TemporaryDirectory() as folder:

            def start(source: Any) -> httpx2.AsyncClient:
                database = Path(tempfile.mkdtemp(dir=folder), "shop.db")
                app = create_app(source.async_client, source.model, database)
                return httpx2.AsyncClient(transport=_Service(app, fault), base_url="http://shop")

            try:
                await answer(start)
            except AssertionError as failure:
                return failure
        return None

    hint = "Your test has to pass on the real service. Check its script and what it asserts."
    failure = await attempt_async(run, None, hint=hint, given="the real service", returns=False)
    require(failure is None, given="the real service", got=failure, hint=hint)
    if not await run("orders"):
        hint = "Your test passed all the same. Decline a waiting order, and assert on the orders."
        raise Wrong(hint, given="a service that places a declined order")
    if not await run("ignores"):
        hint = "Your test passed all the same. Assert that nothing is left waiting."
        raise Wrong(hint, given="a service that ignores a decision")


CHECKS = [one_turn, claim, test_decline]
