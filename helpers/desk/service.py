"""The web service. It keeps nothing in memory between requests, so any worker can take any one."""

import json
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import openai
from fastapi import Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field, StrictBool, StringConstraints

from toolcalling import CourseError

from .assistant import Desk
from .database import Person, holder_of, opened, store_conversation
from .action import decide_refund, my_orders, waiting_refunds

TURNS_REMEMBERED = 6  # by the model
TURNS_SHOWN = 100
LARGEST_BODY = 30_000  # bytes

_log = logging.getLogger("desk")


class Question(BaseModel):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Decision(BaseModel):
    order: Annotated[int, Field(strict=True, ge=0, lt=2**63)]
    approve: StrictBool


def create_app(
    database: Path,
    desk_for: Callable[[sqlite3.Connection, str], Desk],
    examples: Sequence[list[str]] = (),
    failure: str = "The assistant could not answer. Please try again.",
) -> FastAPI:
    """`desk_for(db, customer)` makes the assistant, and `failure` is shown if its model fails.

    Each of the `examples` is a conversation's questions, which the page offers in turn.
    """
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_limit_the_body)
    app.exception_handler(RequestValidationError)(_explain_the_body)

    def signed_in(authorization: Annotated[str, Header()] = "") -> Person:
        """Who is asking comes from the token alone. Put your own sign-in here."""
        with opened(database) as db:
            if person := holder_of(db, authorization.removeprefix("Bearer ")):
                return person
        raise HTTPException(401, "You are not signed in. Open your sign-in link.")

    def customer(person: Annotated[Person, Depends(signed_in)]) -> Person:
        if person.is_staff:
            raise HTTPException(403, "Only a customer can do that.")
        return person

    def staff(person: Annotated[Person, Depends(signed_in)]) -> Person:
        if not person.is_staff:
            raise HTTPException(403, "Only a member of staff can do that.")
        return person

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(Path(__file__).with_name("page.html"))

    @app.get("/me")
    def me(person: Annotated[Person, Depends(signed_in)]) -> dict[str, Any]:
        with opened(database) as db:
            if person.is_staff:
                return {"name": person.name, "waiting": waiting_refunds(db)}
            orders = my_orders(db, person.name)
        asked = [turn["question"] for turn in person.shown]
        offers = [one[len(asked)] for one in examples if one[:-1][: len(asked)] == asked]
        return {"name": person.name, "orders": orders, "turns": person.shown, "offers": offers}

    @app.post("/questions")
    def ask(question: Question, person: Annotated[Person, Depends(customer)]) -> dict[str, Any]:
        with opened(database) as db:
            try:
                desk = desk_for(db, person.name)
                if person.saved:
                    desk.assistant.restore(person.saved)
                outcome = desk.ask(question.text)
            except (CourseError, openai.OpenAIError) as error:
                _log.error("A question went unanswered: %s", error)
                raise HTTPException(502, failure) from None
            turn = {"question": question.text, **asdict(outcome)}
            desk.assistant.trim(TURNS_REMEMBERED)
            person.saved, person.shown = desk.assistant.save(), [*person.shown, turn][-TURNS_SHOWN:]
            _store(db, person)
        return turn

    @app.delete("/questions", status_code=204)
    def start_again(person: Annotated[Person, Depends(customer)]) -> None:
        person.saved, person.shown = None, []
        with opened(database) as db:
            _store(db, person)

    @app.post("/decisions", status_code=204)
    def decide(decision: Decision, person: Annotated[Person, Depends(staff)]) -> None:
        with opened(database) as db:
            if not decide_refund(db, person.name, decision.order, decision.approve):
                raise HTTPException(409, "No refund of that order is waiting.")

    return app


def _store(db: sqlite3.Connection, person: Person) -> None:
    if not store_conversation(db, person):
        raise HTTPException(409, "The conversation changed meanwhile. Please send that again.")


async def _limit_the_body(
    request: Request, go_on: Callable[[Request], Awaitable[Response]]
) -> Response:
    """FastAPI would read a body of any size before it looked at the token."""
    length = int(request.headers.get("content-length", 0))
    if length > LARGEST_BODY or "transfer-encoding" in request.headers:
        return JSONResponse({"detail": f"Send a Content-Length of {LARGEST_BODY} at most."}, 413)
    return await go_on(request)


async def _explain_the_body(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer quotes the body, and fails if that is not valid Unicode."""
    problem = error.errors()[0]
    detail = json.dumps({"detail": f"{problem['loc'][-1]}: {problem['msg']}."})
    return Response(detail, 422, media_type="application/json")
