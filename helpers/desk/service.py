"""The web service. All that it knows is in the database, so any worker can take any request."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import openai
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field, StrictBool, StringConstraints

from toolcalling import CourseError

from .acting import carry_out
from .action import ACTION
from .answers import NOT_FILED, Outcome
from .assistant import LONGEST_QUESTION, NAME, Desk
from .database import (
    Person,
    clear_conversation,
    count_question,
    create_tables,
    holder_of,
    opened,
    store_conversation,
)

QUESTIONS_AN_HOUR = 30  # for each person
QUESTIONS_AT_ONCE = 16  # for each worker. It has 40 threads, and the page needs some.
LONGEST_WAIT = 1800  # seconds. After that, a question's worker is taken to have died.
TURNS_SHOWN = 100
DECISIONS_SHOWN = 100
LARGEST_BODY = 30_000  # bytes

FAILURE = "The assistant could not answer. Please try again."
CONFIRMED = "You confirmed this. Your records, below, show whether it was filed."

Json = dict[str, Any]
DeskMaker = Callable[[sqlite3.Connection, str], Desk]  # from a database and a customer

_log = logging.getLogger("desk")


class Question(BaseModel):
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUESTION)
    ]


class Confirmation(BaseModel):
    turn: str
    confirm: StrictBool


class Decision(BaseModel):
    number: int = Field(validation_alias=ACTION.number_name, strict=True, ge=0, lt=2**63)
    approve: StrictBool


def create_app(
    database: Path,
    desk_for: DeskMaker,
    offers: Callable[[Desk], list[str]] | None = None,
    failure: str = FAILURE,
) -> FastAPI:
    """`failure` is shown if the model fails. `offers` lists questions for the page to suggest."""
    app = FastAPI(openapi_url=None, max_body_size=LARGEST_BODY)
    app.exception_handler(RequestValidationError)(_explain_the_body)
    app.exception_handler(sqlite3.Error)(_out_of_order)
    places = threading.BoundedSemaphore(QUESTIONS_AT_ONCE)
    with opened(database) as db:
        create_tables(db)

    def signed_in(authorization: Annotated[str, Header()] = "") -> Person:
        """Who is asking comes from the token alone. Put your own sign-in here."""
        with opened(database) as db:
            if person := holder_of(db, authorization.removeprefix("Bearer ")):
                _give_up_on_an_old_question(person)
                return person
        raise HTTPException(401, "You are not signed in. Open your link, or ask for a new one.")

    def desk_of(db: sqlite3.Connection, person: Person) -> Desk:
        desk = desk_for(db, _as_customer(person))
        answered = [turn for turn in person.shown if turn["kind"] not in ("working", "failed")]
        desk.earlier = [(turn["question"], turn["text"]) for turn in answered]
        return desk

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(Path(__file__).with_name("page.html"))

    @app.get("/health")
    def health() -> Json:
        """It does not ask the model, so it is free."""
        with opened(database) as db:
            db.execute("SELECT id FROM passages LIMIT 1")
        return {"status": "ok"}

    @app.get("/me")
    def me(person: Annotated[Person, Depends(signed_in)]) -> Json:
        with opened(database) as db:
            view = {
                "desk": NAME,
                "name": person.name,
                "turns": person.shown,
                "title": ACTION.title,
                "records": ACTION.records(db, _as_customer(person)),
                "offers": offers(desk_of(db, person)) if offers else None,
            }
            return view | _for_staff(db) if person.is_staff and ACTION.purpose else view

    @app.post("/questions")
    def ask(question: Question, person: Annotated[Person, Depends(signed_in)]) -> Json:
        if person.shown and person.shown[-1]["kind"] == "working":
            raise HTTPException(409, "The assistant is still answering your last question.")
        if not places.acquire(blocking=False):
            raise HTTPException(503, "The desk is very busy. Please try again in a minute.")
        try:
            with opened(database) as db:
                if not count_question(db, person, QUESTIONS_AN_HOUR):
                    raise HTTPException(429, "That is enough questions for now. Please ask later.")
                return answer(db, person, question.text)
        finally:
            places.release()

    def answer(db: sqlite3.Connection, person: Person, question: str) -> Json:
        """The question is stored first, so a page that is reloaded still has it."""
        for earlier in person.shown:
            if earlier.get("waiting"):  # they have moved on without confirming
                earlier |= Outcome("action", NOT_FILED).as_json()
        kept = [turn for turn in person.shown if turn["kind"] != "failed"][1 - TURNS_SHOWN :]
        id = secrets.token_urlsafe(9)
        turn = {"id": id, "question": question, "asked": time.time(), "kind": "working"}
        person.shown = [*kept, turn]
        _store(db, person)
        try:
            turn |= desk_of(db, person).ask(question).as_json()
        except (CourseError, openai.OpenAIError) as error:
            _log.error("A question went unanswered: %s", error)
            raise HTTPException(502, failure) from None
        finally:
            if turn["kind"] == "working":
                turn |= {"kind": "failed", "text": failure}
            _store(db, person)
        return turn

    @app.delete("/questions", status_code=204)
    def start_again(person: Annotated[Person, Depends(signed_in)]) -> None:
        with opened(database) as db:
            clear_conversation(db, person)

    @app.post("/confirmations")
    def confirm(given: Confirmation, person: Annotated[Person, Depends(signed_in)]) -> Json:
        turn = person.shown[-1] if person.shown else {}
        if turn.get("id") != given.turn or not (waiting := turn.get("waiting")):
            raise HTTPException(409, "That is no longer waiting for you to confirm it.")
        with opened(database) as db:
            # Only one request can store this, so a second click runs nothing.
            turn |= Outcome("action", CONFIRMED if given.confirm else NOT_FILED).as_json()
            _store(db, person)
            if given.confirm:
                turn |= carry_out(db, _as_customer(person), waiting).as_json()
                store_conversation(db, person)  # if they have moved on, their records still say it
        return turn

    @app.post("/decisions", status_code=204)
    def decide(decision: Decision, person: Annotated[Person, Depends(signed_in)]) -> None:
        if not person.is_staff:
            raise HTTPException(403, "Only a member of staff can do that.")
        with opened(database) as db:
            if not ACTION.decide(db, person.name, decision.number, decision.approve):
                raise HTTPException(409, "That request is not waiting. It may have been decided.")

    return app


def _as_customer(person: Person) -> str:
    """A member of staff never acts as the customer who has the same name."""
    return f"{person.name} (staff)" if person.is_staff else person.name


def _for_staff(db: sqlite3.Connection) -> Json:
    requests = [{ACTION.number_name: one.number, **one._asdict()} for one in ACTION.requests(db)]
    return {
        "number_name": ACTION.number_name,
        "waiting": [one for one in requests if one["state"] == "requested"],
        "decided": [one for one in requests if one["state"] != "requested"][-DECISIONS_SHOWN:],
    }


def _give_up_on_an_old_question(person: Person) -> None:
    for turn in person.shown[-1:]:
        if turn["kind"] == "working" and time.time() - turn["asked"] > LONGEST_WAIT:
            turn |= {"kind": "failed", "text": FAILURE}


def _store(db: sqlite3.Connection, person: Person) -> None:
    if not store_conversation(db, person):
        raise HTTPException(409, "The conversation changed meanwhile. Please send that again.")


async def _explain_the_body(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer quotes the body, and fails if that is not valid Unicode."""
    problem = error.errors()[0]
    detail = f"{problem['loc'][-1]!a}: {problem['msg']}."
    if problem["loc"] == ("body", "text"):
        detail = f"Write a question, of up to {LONGEST_QUESTION:,} characters."
    return JSONResponse({"detail": detail}, 422)


async def _out_of_order(request: Request, error: sqlite3.Error) -> JSONResponse:
    _log.error("The database failed: %s", error)
    return JSONResponse({"detail": "The desk cannot read its records. Please try again."}, 503)
