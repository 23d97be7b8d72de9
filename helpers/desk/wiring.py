"""The project's files and its model, put together. Only the command line imports this."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI

from toolcalling.live.clients import clients_over
from toolcalling.live.settings import load_model_settings
from toolcalling.live.transport import LiveTransport
from toolcalling.testing import Recorded

from .assistant import Desk
from .cases import CASES, RUNS
from .service import create_app
from .tracing import tracing_to

PROJECT = Path(__file__).resolve().parent.parent
DOCUMENTS = PROJECT / "documents"
DATABASE = PROJECT / "desk.db"
TRACES = PROJECT / "traces.jsonl"
RECORDING = PROJECT / "tests/recordings/test_evaluation/test_pass_rate.json"

NOT_RECORDED = (
    "No model is set up, and the recording does not hold this conversation. "
    "To ask anything you like, copy .env.example to .env and fill it in."
)


def is_live() -> bool:
    return load_model_settings(PROJECT).has_server


def desk_maker() -> Callable[[sqlite3.Connection, str], Desk]:
    """Desks on the model that `.env` names. With none, they replay a run of the evaluation."""
    settings, provider = load_model_settings(PROJECT), tracing_to(TRACES)
    if not settings.has_server:

        def replaying(db: sqlite3.Connection, customer: str) -> Desk:
            tape = Recorded(RECORDING)
            return Desk(tape.client, tape.model, db, customer, seed=RUNS, tracer_provider=provider)

        return replaying
    # This transport retries, adds what the model needs, and explains a failure in plain words.
    client, _ = clients_over(LiveTransport(settings), settings, settings.base_url, settings.api_key)
    return lambda db, customer: Desk(client, settings.model, db, customer, tracer_provider=provider)


def app() -> FastAPI:
    """Each worker process calls this once."""
    if is_live():
        return create_app(DATABASE, desk_maker())
    examples = [[turn.question for turn in case.turns] for case in CASES]
    return create_app(DATABASE, desk_maker(), examples, NOT_RECORDED)
