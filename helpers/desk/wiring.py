"""The desk, its model and its traces, put together. Only the command line imports this."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from toolcalling import CourseError
from toolcalling.plumbing import LiveTransport, clients_over, load_model_settings
from toolcalling.testing import Recorded

from .answers import Outcome
from .assistant import Desk
from .cases import CASES
from .places import PROJECT, RECORDINGS, data_folder
from .recordings import path_of

NOT_RECORDED = (
    "No model is set up, and the recordings do not hold this conversation. "
    "To ask anything you like, copy .env.example to .env and fill it in."
)


def is_live() -> bool:
    return load_model_settings(PROJECT).has_server


def desk_maker() -> Callable[[sqlite3.Connection, str], Desk]:
    """Desks on the model that `.env` names. With none, they replay the evaluation."""
    settings, provider = load_model_settings(PROJECT), tracing_to(data_folder() / "traces.jsonl")
    if not settings.has_server:
        return lambda db, customer: Replaying(db, customer, tracer_provider=provider)
    # This transport retries, adds what the model needs, and explains a failure in plain words.
    client, _ = clients_over(LiveTransport(settings), settings, settings.base_url, settings.api_key)
    return lambda db, customer: Desk(client, settings.model, db, customer, tracer_provider=provider)


def tracing_to(path: Path) -> TracerProvider:
    """Each span is one line of JSON. To send spans to a tracing service, change the exporter."""
    path.touch(0o600)
    exporter = ConsoleSpanExporter(
        out=path.open("a", encoding="utf-8"),
        formatter=lambda span: span.to_json(indent=None) + "\n",
    )
    provider = TracerProvider(resource=Resource({"service.name": "desk"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


class Replaying(Desk):
    """A desk with no model. It answers from the recording of a case that has the question."""

    def __init__(self, db: sqlite3.Connection, customer: str, **changes: Any) -> None:
        super().__init__(None, "", db, customer, seed=1, **changes)

    def ask(self, question: str) -> Outcome:
        for case in CASES:
            if any(turn.question == question for turn in case.turns):
                with closing(Recorded(path_of(RECORDINGS, case, 1))) as recorded:
                    self.client, self.model = recorded.client, recorded.model
                    with suppress(CourseError):
                        return super().ask(question)
        raise CourseError(NOT_RECORDED)


def offers(desk: Desk) -> list[str]:
    """The questions that can be replayed next. Asking files nothing, so each is simply tried."""
    place, found = len(desk.earlier), []
    for turn in (turn for case in CASES for turn in case.turns[place : place + 1]):
        trial = Replaying(desk.db, desk.customer)
        trial.earlier = list(desk.earlier)
        with suppress(CourseError):
            trial.ask(turn.question)
            found.append(turn.question)
    return list(dict.fromkeys(found))


def app() -> Any:
    """Each worker process calls this once."""
    from .service import create_app  # FastAPI is slow to import, and `ask` does without it

    if is_live():
        return create_app(data_folder() / "desk.db", desk_maker())
    return create_app(data_folder() / "desk.db", desk_maker(), offers, NOT_RECORDED)
