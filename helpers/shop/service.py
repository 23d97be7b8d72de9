"""The liquor-store assistant as a web service. `course serve` runs it; lesson 15 builds its core.

Nothing about a conversation stays in memory between requests. Each request reads it from SQLite,
builds an assistant around it, and writes it back. So several processes can share a database.
"""

import asyncio
import hashlib
import logging
import os
import runpy
import secrets
import sqlite3
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import openai
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, StrictBool, StringConstraints
from starlette.types import ASGIApp, Receive, Scope, Send

from helpers import AsyncAssistant, CourseError

if not __package__:  # `python my_shop/service.py`: start again as a part of the folder
    folder = Path(__file__).resolve().parent
    sys.path.insert(0, str(folder.parent))
    runpy.run_module(f"{folder.name}.service", run_name="__main__")
    sys.exit()

from .database import Busy, Database, Json
from .tools import Catalogue, tools_for
from .turns import Turns
from .visit import Visit

SYSTEM = (
    "You work in a liquor store. Call a function to look things up or to order, then answer "
    "briefly, in the customer's language."
)
HOSTS = ["localhost"]  # add the name that you serve it under
MAX_BODY = 32_000  # bytes: the longest question fits, even if it is all emoji
BAD_QUESTION = "Write a question, of up to 2,000 characters."
OUT_OF_ORDER = "The shop cannot read its records just now. The server's log says why."

log = logging.getLogger(__name__)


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
    api: Literal["chat", "responses"] = "chat",
) -> FastAPI:
    """`offers` is for replay: it lists the questions that the page may offer next."""
    db, turns = Database(database), Turns()

    def new_assistant(user: int, ticket: str | None, catalogue: Catalogue) -> AsyncAssistant:
        tools = tools_for(db, user, ticket, catalogue)
        return AsyncAssistant(client, model, tools, SYSTEM, pause_for_approval=True, api=api)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.gather(*turns.running)

    app = FastAPI(
        title="Liquor store",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY,
    )
    app.add_middleware(own_hosts_only)

    async def signed_in(bearer: Bearer) -> int:
        """The only place where identity comes from. Put your own sign-in here."""
        rows = db.run("SELECT id FROM users WHERE token_hash = ?", digest(bearer.credentials))
        if not rows:
            raise HTTPException(401, "That token is unknown.", {"WWW-Authenticate": "Bearer"})
        return int(rows[0]["id"])

    @app.post("/users")
    async def sign_up() -> Json:
        token = secrets.token_urlsafe()
        db.run("INSERT INTO users (token_hash) VALUES (?)", digest(token))
        return {"token": token}

    @app.get("/conversation")
    async def read(user: Annotated[int, Depends(signed_in)]) -> Json:
        busy, visit = db.is_locked(user), Visit(db, user, new_assistant)
        return await visit.view() | {"busy": busy, "offers": offers and offers(visit.assistant)}

    @app.delete("/conversation", status_code=204)
    async def forget(user: Annotated[int, Depends(signed_in)]) -> None:
        clear = "UPDATE users SET conversation = NULL, ticket = NULL, question = NULL WHERE id = ?"
        with db.lock(user):
            db.run(clear, user)

    @app.post("/messages")
    async def ask(body: Question, user: Annotated[int, Depends(signed_in)]) -> StreamingResponse:
        with ExitStack() as held:
            held.enter_context(db.lock(user))
            visit = Visit(db, user, new_assistant)
            if visit.waiting:
                raise HTTPException(409, "Approve or decline the waiting order first.")
            return turns.start(visit, partial(visit.ask, body.text), held.pop_all())

    @app.post("/decision")
    async def decide(body: Decision, user: Annotated[int, Depends(signed_in)]) -> StreamingResponse:
        with ExitStack() as held:
            held.enter_context(db.lock(user))
            visit = Visit(db, user, new_assistant)
            ticket, _, seal = body.ticket.partition(".")
            if ticket != visit.ticket:
                raise HTTPException(409, "No order of yours is waiting with that ticket.")
            if body.approve and not visit.is_billed_as(seal):
                raise HTTPException(409, "The bill has changed. Read it, and decide again.")
            # The process may have died after the order was placed, and before that was saved.
            placed = db.run("SELECT 1 FROM orders WHERE user = ? AND ticket = ?", user, ticket)
            if placed and not body.approve:
                raise HTTPException(409, "That order is already placed. Approve it to carry on.")
            return turns.start(visit, partial(visit.decide, body.approve), held.pop_all())

    @app.get("/", response_class=HTMLResponse)
    async def page() -> str:
        return Path(__file__).with_name("page.html").read_text(encoding="utf-8")

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer quotes the input, and fails if that is not valid Unicode.
        first = error.errors()[0]
        if first["loc"] == ("body", "text"):
            return JSONResponse({"detail": BAD_QUESTION}, 422)
        return JSONResponse({"detail": f"{ascii(first['loc'][-1])}: {first['msg']}"}, 422)

    @app.exception_handler(Busy)
    async def not_now(request: Request, error: Busy) -> JSONResponse:
        return JSONResponse({"detail": "The assistant is still answering."}, 409)

    @app.exception_handler(sqlite3.Error)
    @app.exception_handler(CourseError)
    async def out_of_order(request: Request, error: Exception) -> JSONResponse:
        log.error("The shop cannot read its records: %s", error)
        return JSONResponse({"detail": OUT_OF_ORDER}, 503)

    return app


def own_hosts_only(app: ASGIApp) -> ASGIApp:
    """Otherwise a web page could point its own name at this machine, and spend your tokens."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        own_address = list(scope.get("server") or [])[:1]
        await TrustedHostMiddleware(app, HOSTS + own_address)(scope, receive, send)

    return checked


def digest(token: str) -> str:
    """Only this is stored, so a stolen database signs nobody in."""
    return hashlib.sha256(token.encode()).hexdigest()


if __name__ == "__main__":
    from .server import serve

    serve(create_app(openai.AsyncOpenAI(), os.environ["OPENAI_MODEL"], "shop.db"))
