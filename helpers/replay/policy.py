"""For each request: replay it, send it, or refuse it. Every client asks the same policy."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import httpx2

from helpers.replay import notes, scripted
from helpers.replay.journal import Journal
from helpers.replay.notes import explain_miss
from helpers.replay.recordings import Recording, is_for_weather
from helpers.replay.settings import IN_BROWSER, Run, Settings
from toolcalling import CourseError
from toolcalling.plumbing import (
    REASONING_OPTIONS,
    Exchange,
    ReplayPolicy,
    Request,
    Source,
    body_of,
    parsed,
)
from toolcalling.secrets import (
    fields_in,
    hide_in_json,
    is_credential,
    is_secret,
    is_secret_name,
    mask_credentials,
    redact,
    tokens_in_answer,
)
from toolcalling.text import as_dict, printable

REPLAY_MODEL = "replay"

_TO_ASK_ANYTHING = (
    "Undo your change, or run the cells above again in order. To ask anything you like, start the "
    "course with a model of its own: `python3 start.py lab --model` (or `course lab --model`). "
    "With a key or a server in .env, COURSE_MODE=explore or COURSE_MODE=live does it too."
)
if IN_BROWSER:
    _TO_ASK_ANYTHING = (
        "Undo your change, or run the cells above again in order. For a clean copy of the lesson, "
        "press Start again above it. To ask anything you like, press Connect a model, or open "
        "your teacher's link again. Once it is connected, run the cells again from the top."
    )
_TO_FETCH_WEATHER = "--keep-weather fetches nothing. Leave it out, or script this place."


@dataclass(eq=False)
class Policy(ReplayPolicy):
    recording: Recording
    run: Run
    settings: Settings = field(default_factory=Settings)
    journal: Journal | None = None  # gets each exchange used, from which `record` makes a file
    notify: Callable[[str], None] = lambda note: None
    name: str = "this lesson"
    # The latest requests to the model and their responses, for figures to draw on.
    traffic: deque[tuple[Request, httpx2.Response]] = field(default_factory=lambda: deque([], 200))
    _credentials: dict[str, list[str]] = field(default_factory=dict)  # those sent, by request
    _unstored: dict[object, dict[str, Any]] = field(default_factory=dict)  # likewise
    _tokens: list[str] = field(default_factory=list)  # those that a service has handed out
    is_retired: bool = False  # set when a later `connect` has other settings

    def __post_init__(self) -> None:
        self.is_recording = self.journal is not None and self.run.mode == "live"

    @property
    def model(self) -> str:
        """The model to ask for. In a request, it stands for whichever one was recorded."""
        return REPLAY_MODEL if self.run.mode == "replay" else self.settings.model

    def replay(self, request: Request) -> httpx2.Response | None:
        if self.is_retired:
            raise CourseError(
                "This client was made before the settings changed, so nothing was sent. Run the "
                "cells above this one again, so that they use the new `lesson`."
            )
        if self.is_recording and request.is_for_model:
            body = as_dict(request.body)
            options = {name: body.get(name) for name in REASONING_OPTIONS}
            self._tell_apart(request, options, among=("model", request.model))
        exchange = self._to_replay(request)
        if exchange is None:
            if self._must_replay(request):
                opening = f"This request is not in the recording for {self.name}."
                advice = _TO_ASK_ANYTHING if self.run.mode == "replay" else _TO_FETCH_WEATHER
                self.refuse("\n".join([opening, *explain_miss(request, self.recording), advice]))
            return None
        if self.journal:
            self.journal.add(exchange)
        other = None if self._same_model(request, exchange) else request.model
        for note in notes.replayed(exchange, self.run.mode, instead_of=other):
            self.notify(note)
        response = exchange.play()
        if exchange.source.kind == "scripted":
            response.headers["Course-Source"] = "scripted"
            if request.is_for_model:
                scripted.mark_reply(body_of(response))
        if request.is_for_model:
            self.traffic.append((request, response))
        return response

    def received(self, request: Request, response: httpx2.Response, url: str) -> None:
        for note in notes.sent(request, Source.of(request, response, url), self.run.mode):
            self.notify(note)
        if request.is_for_model:
            self.traffic.append((request, response))
        if self.journal and self.is_recording:
            exchange = Exchange.received(request, response, url)
            if exchange.why_unrecordable:
                self.refuse(exchange.why_unrecordable)
            exchange.by_name = request.model not in (None, self.model)
            self.journal.add(self._without_credentials(exchange))

    def sends(self, request: Request, whole: httpx2.Request) -> None:
        """While recording, note a web request's credentials and headers, which are not stored."""
        if self.is_recording:
            self._credentials[request.key()] = _credentials_in(whole)
            left_out = _unstored_parts(whole)
            if is_for_weather(request):  # which is the same for everyone
                left_out.pop("the header cookie", None)
            self._tell_apart(request, left_out, among="web")

    def _tell_apart(self, request: Request, unstored: dict[str, Any], among: object) -> None:
        """Refuse two requests that differ only in what is not stored: replay would mix them up."""
        first = self._unstored.setdefault((among, request.key()), unstored)
        if parts := [part for part in first | unstored if first.get(part) != unstored.get(part)]:
            self.refuse(
                f"Two requests to {request.path} differ only in {parts[0]}, which replay does not "
                "compare. Make them differ in another way too, such as one more parameter."
            )

    def _without_credentials(self, exchange: Exchange) -> Exchange:
        if not (request := exchange.request).is_for_model:
            self._tokens += tokens_in_answer(exchange.response.body, request.body)
            body = mask_credentials(exchange.response.body)
            sent = self._credentials.get(request.key(), [])
            exchange.response.body = hide_in_json(body, sent)
        # Replay hands out [hidden] for a token, so that is what later requests will hold.
        return Exchange.model_validate(hide_in_json(exchange.model_dump(), self._tokens))

    def refuse(self, message: str) -> NoReturn:
        message = printable(redact(message, *self.settings.secrets))
        if self.journal:
            self.journal.add_miss(message)
        raise CourseError(message) from None

    def _must_replay(self, request: Request) -> bool:
        return self.run.mode == "replay" or (self.run.keep_weather and is_for_weather(request))

    def _to_replay(self, request: Request) -> Exchange | None:
        # While recording, a repeat gets its first response again, as it will in replay.
        if self.journal and self.is_recording:
            repeat = self.journal.used.find(request)
            if repeat and self._same_model(request, repeat):
                return repeat
        found = self.recording.find(request)
        if found is None or self._must_replay(request) or (found.pinned and not found.by_name):
            return found
        keeps = found.pinned or self.run.mode == "explore" or self.run.keep_replies
        return found if keeps and self._same_model(request, found) else None

    def _same_model(self, request: Request, exchange: Exchange) -> bool:
        if exchange.source.kind == "scripted" or request.model == exchange.request.model:
            return True
        return request.model in (None, self.model) and not exchange.by_name


def _credentials_in(request: httpx2.Request) -> list[str]:
    headers = {k: v.split(" ")[-1] for k, v in request.headers.items() if k != "cookie"}
    named = fields_in([headers, parsed(request.content)])
    parameters = request.url.params.multi_items()
    return [
        *(value for name, value in named if is_credential(name, value)),
        # A `key` may be a word such as "colour", which the answer is free to use too.
        *(v for k, v in parameters if is_credential(k, v) or (is_secret_name(k) and is_secret(v))),
    ]


def _unstored_parts(request: httpx2.Request) -> dict[str, Any]:
    """Each part of a request that a recording leaves out, by what a person would call it."""
    parameters = request.url.params
    hidden = [pair for pair in fields_in(parsed(request.content)) if is_credential(*pair)]
    return {
        "a password or a token": hidden,
        "their host": request.url.netloc,
        **{f"the parameter {k}": parameters.get_list(k) for k in parameters if is_secret_name(k)},
        **{f"the header {name}": value for name, value in request.headers.items()},
    }
