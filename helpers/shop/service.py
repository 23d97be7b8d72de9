"""The liquor-store assistant as a web service. `course serve` runs it, and lesson 15 explains it.

Nothing about a conversation stays in memory between requests. Each request reads it from SQLite,
builds an assistant around it, and writes it back. Run one process for each database.
"""

import asyncio
import hashlib
import os
import runpy
import secrets
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import openai
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, StrictBool, StringConstraints

from helpers import AsyncAssistant

if not __package__:  # `python my_shop/service.py`: start again as a part of the folder
    folder = Path(__file__).resolve().parent
    sys.path[0] = str(folder.parent)
    runpy.run_module(f"{folder.name}.service", run_name="__main__")
    sys.exit()

from .database import Database, Json
from .tools import tools_for
from .turns import Turns
from .visit import Visit

SYSTEM = (
    "You work in a liquor store. Call a function to look things up or to order, then answer "
    "briefly, in the customer's language."
)
TURNS_KEPT = 20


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

    def new_assistant(user: int, ticket: str | None) -> AsyncAssistant:
        tools = tools_for(db, user, ticket)
        return AsyncAssistant(client, model, tools, SYSTEM, pause_for_approval=True)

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
        visit, busy = Visit(db, user, new_assistant), user in turns.running
        return await visit.view() | {"busy": busy, "offers": offers and offers(visit.assistant)}

    @app.delete("/conversation", status_code=204)
    async def forget(user: Annotated[int, Depends(signed_in)]) -> None:
        refuse_if_busy(user)
        db.run("UPDATE users SET conversation = NULL, ticket = NULL WHERE id = ?", user)

    @app.post("/messages")
    async def ask(body: Question, user: Annotated[int, Depends(signed_in)]) -> StreamingResponse:
        refuse_if_busy(user)
        visit = Visit(db, user, new_assistant)
        if visit.waiting:
            raise HTTPException(409, "Approve or decline the waiting order first.")
        visit.assistant.trim(turns=TURNS_KEPT)
        return turns.start(visit, partial(visit.assistant.ask, body.text, stream=True))

    @app.post("/decision")
    async def decide(body: Decision, user: Annotated[int, Depends(signed_in)]) -> StreamingResponse:
        refuse_if_busy(user)
        visit = Visit(db, user, new_assistant)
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
