"""The liquor-store assistant as a web service. `course serve` runs it, and lesson 15 explains it.

Nothing about a conversation stays in memory between requests. Each request reads it from SQLite,
builds an assistant around it, and writes it back. Run one process for each database.
"""

import asyncio
import hashlib
import json
import logging
import os
import secrets
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import openai
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field, StrictBool, StringConstraints

from helpers import AsyncAssistant, CourseError, Tool, ToolError
from helpers.liquor import get_products
from toolcalling import Event, Reply

SYSTEM = (
    "You work in a liquor store. Call a function to look things up or to order, then answer "
    "briefly, in the customer's language."
)
TURNS_KEPT = 20
FAILED = "The assistant could not finish its answer. The server's log says why."

log = logging.getLogger(__name__)
Json = dict[str, Any]


# What is stored

FORMAT = 1
TABLES = f"""
    BEGIN;
    CREATE TABLE users (id INTEGER PRIMARY KEY, token_hash TEXT UNIQUE, conversation, ticket);
    CREATE TABLE orders (user, ticket, product, quantity, UNIQUE (user, ticket, product, quantity));
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Database:
    def __init__(self, path: str | Path) -> None:
        self.path = path
        with closing(sqlite3.connect(path)) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(TABLES)
            if db.execute("PRAGMA user_version").fetchone() != (FORMAT,):
                raise CourseError(f"{path} is not a shop's database of format {FORMAT}.")

    def run(self, statement: str, *values: object) -> list[Json]:
        """One statement, as one transaction. It is on disk by the time that this returns."""
        with closing(sqlite3.connect(self.path)) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(statement, values)]


# The tools. `tools_for` binds db, user and ticket, so the model can neither see nor set them.


async def find_products(db: Database, search: str) -> list[Json]:
    """Find up to five products by name or category. Prices are in Chilean pesos."""
    return [
        {"name": item["name"], "price": item["price"], "in_stock": item["stock"] > sold(db, item)}
        for item in get_products(search, limit=5)["items"]
    ]


async def my_orders(db: Database, user: int) -> list[Json]:
    """List what this customer has ordered."""
    return db.run("SELECT product, quantity FROM orders WHERE user = ? ORDER BY rowid", user)


async def place_order(
    db: Database,
    user: int,
    ticket: str | None,
    product: str,
    quantity: Annotated[int, Field(ge=1, le=6)],
) -> Json:
    """Order a product by its full name."""
    item = next((i for i in get_products(product)["items"] if i["name"] == product), None)
    if item is None:
        raise ToolError("Nothing was ordered: no product has that exact name. Search for it.")
    order = (user, ticket, product, quantity)
    # The same ticket again finds its order already there, and gives the same result.
    if not db.run("SELECT 1 FROM orders WHERE (user,ticket,product,quantity) = (?,?,?,?)", *order):
        if quantity > (left := item["stock"] - sold(db, item)):
            raise ToolError(f"Nothing was ordered: there are only {left} in stock.")
        db.run("INSERT OR IGNORE INTO orders VALUES (?, ?, ?, ?)", *order)
    return {"ordered": product, "quantity": quantity, "total_pesos": quantity * item["price"]}


def sold(db: Database, item: Json) -> int:
    [row] = db.run("SELECT total(quantity) AS n FROM orders WHERE product = ?", item["name"])
    return int(row["n"])


def tools_for(db: Database, user: int, ticket: str | None) -> list[Tool]:
    return [
        Tool.from_function(partial(find_products, db)),
        Tool.from_function(partial(my_orders, db, user)),
        Tool.from_function(partial(place_order, db, user, ticket), needs_approval=True),
    ]


# One user's conversation, for the length of one request


class Visit:
    def __init__(self, db: Database, user: int, client: openai.AsyncOpenAI, model: str) -> None:
        [row] = db.run("SELECT conversation, ticket FROM users WHERE id = ?", user)
        self.db, self.user, self.ticket = db, user, row["ticket"]
        tools = tools_for(db, user, self.ticket)
        self.assistant = AsyncAssistant(client, model, tools, SYSTEM, pause_for_approval=True)
        if row["conversation"]:
            self.assistant.restore(row["conversation"])
            self.assistant.messages[0]["content"] = SYSTEM  # today's, not the one that was saved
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


class Turns:
    """Each answer is a task of its own, so it is finished and saved even if nobody listens."""

    def __init__(self) -> None:
        self.running: dict[int, asyncio.Task[None]] = {}

    def start(self, visit: Visit, answer: Callable[[], Awaitable[Reply]]) -> StreamingResponse:
        events: asyncio.Queue[Json | None] = asyncio.Queue()

        def on_event(event: Event) -> None:
            if event.kind == "text":
                events.put_nowait({"kind": "text", "text": event.text})
            elif event.kind == "call":
                events.put_nowait({"kind": "call", "name": event.name})

        async def work() -> None:
            try:
                try:
                    reply = await answer()
                finally:
                    visit.save()  # after a failure too: a tool may have run before it
                events.put_nowait({"kind": "end", "stop": reply.stop})
            except Exception:
                log.exception("A turn of user %s failed.", visit.user)
                events.put_nowait({"kind": "error", "text": FAILED})
            finally:
                del self.running[visit.user]
                events.put_nowait(None)

        async def lines() -> AsyncIterator[str]:
            while event := await events.get():
                yield json.dumps(event) + "\n"

        visit.assistant.on_event = on_event
        self.running[visit.user] = asyncio.create_task(work())
        return StreamingResponse(lines(), media_type="application/x-ndjson")


# The web


Bearer = Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]


class Question(BaseModel, extra="forbid"):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Decision(BaseModel, extra="forbid"):
    ticket: str
    approve: StrictBool


def create_app(
    client: openai.AsyncOpenAI,
    model: str,
    database: str | Path,
    offers: Callable[[AsyncAssistant], list[str]] | None = None,
) -> FastAPI:
    """`offers` is for replay: it lists the questions that the page may offer next."""
    db, turns = Database(database), Turns()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.gather(*turns.running.values())

    app = FastAPI(title="Liquor store", lifespan=lifespan, docs_url=None, redoc_url=None)

    async def signed_in(bearer: Bearer) -> int:
        """The only place where identity comes from. Put your own sign-in here."""
        rows = db.run("SELECT id FROM users WHERE token_hash = ?", digest(bearer.credentials))
        if not rows:
            raise HTTPException(401, "That token is unknown.", {"WWW-Authenticate": "Bearer"})
        return int(rows[0]["id"])

    def refuse_if_busy(user: int) -> None:
        # No `await` may come between this and `turns.start`, or two requests could both pass.
        if user in turns.running:
            raise HTTPException(409, "The assistant is still answering.")

    @app.post("/users")
    async def sign_up() -> Json:
        token = secrets.token_urlsafe()
        db.run("INSERT INTO users (token_hash) VALUES (?)", digest(token))
        return {"token": token}

    @app.get("/conversation")
    async def read(user: Annotated[int, Depends(signed_in)]) -> Json:
        visit, busy = Visit(db, user, client, model), user in turns.running
        return await visit.view() | {"busy": busy, "offers": offers and offers(visit.assistant)}

    @app.delete("/conversation", status_code=204)
    async def forget(user: Annotated[int, Depends(signed_in)]) -> None:
        refuse_if_busy(user)
        db.run("UPDATE users SET conversation = NULL, ticket = NULL WHERE id = ?", user)

    @app.post("/messages")
    async def ask(body: Question, user: Annotated[int, Depends(signed_in)]) -> StreamingResponse:
        refuse_if_busy(user)
        visit = Visit(db, user, client, model)
        if visit.waiting:
            raise HTTPException(409, "Approve or decline the waiting order first.")
        visit.assistant.trim(turns=TURNS_KEPT)
        return turns.start(visit, partial(visit.assistant.ask, body.text, stream=True))

    @app.post("/decision")
    async def decide(body: Decision, user: Annotated[int, Depends(signed_in)]) -> StreamingResponse:
        refuse_if_busy(user)
        visit = Visit(db, user, client, model)
        if body.ticket != visit.ticket:
            raise HTTPException(409, "No order of yours is waiting with that ticket.")
        # The process may have died after the order was placed, and before that was saved.
        placed = db.run("SELECT 1 FROM orders WHERE user = ? AND ticket = ?", user, body.ticket)
        if placed and not body.approve:
            raise HTTPException(409, "That order is already placed. Approve it to carry on.")
        approved = visit.waiting if body.approve else []
        return turns.start(visit, partial(visit.assistant.resume, stream=True, approved=approved))

    @app.get("/", response_class=HTMLResponse)
    async def page() -> str:
        return Path(__file__).with_name("page.html").read_text(encoding="utf-8")

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer quotes the input, and fails if that is not valid Unicode.
        first = error.errors()[0]
        return JSONResponse({"detail": f"{ascii(first['loc'][-1])}: {first['msg']}"}, 422)

    return app


def digest(token: str) -> str:
    """Only this is stored, so a stolen database signs nobody in."""
    return hashlib.sha256(token.encode()).hexdigest()


if __name__ == "__main__":
    import uvicorn

    uvicorn.run(create_app(openai.AsyncOpenAI(), os.environ["OPENAI_MODEL"], "shop.db"))
