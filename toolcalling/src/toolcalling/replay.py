"""Recordings: exchanges as they are stored, and a transport that replays them.

It is fitted under the real clients, so nothing is patched and no port is opened. No header is
ever stored.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, Field, TypeAdapter, model_validator

from toolcalling.files import read_json, write_whole
from toolcalling.live.bridges import Bridge, Origin, tools_to_functions
from toolcalling.live.failures import is_refused, refusal_error
from toolcalling.live.settings import host_of
from toolcalling.live.transport import LiveTransport
from toolcalling.secrets import (
    hide,
    is_secret_name,
    mask_credentials,
)
from toolcalling.text import as_dict, readable_json, shorten
from toolcalling.tracing import announce_when_read
from toolcalling.wire.bodies import EVENT_STREAM, JSON, body_of, parsed, response_with, type_of
from toolcalling.wire.chat import first_choice, text_of

MODEL_ENDPOINTS = ("/chat/completions", "/responses", "/models")

REASONING_OPTIONS = ("reasoning_effort", "reasoning")
_NOT_MATCHED = ("model", *REASONING_OPTIONS)

_ABSENT = "(absent)"
_SHOWN = 4


class Source(BaseModel):
    kind: Literal["recorded", "scripted"]
    model: str | None = None
    server: str | None = None
    date: str | None = None
    bridges: list[Bridge] = []

    @classmethod
    def of(cls, request: "Request", response: httpx2.Response, url: str) -> "Source":
        origin = response.extensions.get("origin") or Origin(host_of(url), response)
        return cls(
            kind="recorded",
            model=request.model,
            server=origin.server,
            date=date.today().isoformat(),
            bridges=origin.bridges,
        )


class Request(BaseModel):
    method: str
    path: str
    query: dict[str, str | list[str]] = {}
    body: Any = None
    secret_query: dict[str, str | list[str]] = Field(
        default={}, exclude=True, repr=False
    )  # never stored

    @classmethod
    def of(cls, request: httpx2.Request, for_model: bool = True) -> "Request":
        path, parameters = request.url.path, request.url.params
        # Servers differ in what comes before the endpoint: /v1, /api/v1, /v1beta/openai.
        if for_model and (endpoint := next(filter(path.endswith, MODEL_ENDPOINTS), None)):
            path = f"/v1{endpoint}"
        lists = {name: parameters.get_list(name) for name in parameters}
        query = {name: values[0] if len(values) == 1 else values for name, values in lists.items()}
        secret = {name: query.pop(name) for name in parameters if is_secret_name(name)}
        body = parsed(request.content) or None
        body = body if for_model else mask_credentials(body)
        return cls(method=request.method, path=path, query=query, body=body, secret_query=secret)

    @property
    def is_for_model(self) -> bool:
        return self.path.removeprefix("/v1") in MODEL_ENDPOINTS

    @property
    def model(self) -> str | None:
        model = as_dict(self.body).get("model") if self.is_for_model else None
        return None if model is None else str(model)

    @property
    def question(self) -> str | None:
        """What a person asked: their latest message, or the name of a place."""
        body = as_dict(self.body)
        said = body.get("messages") or body.get("input") or self.query.get("name")
        if isinstance(said, list):
            asked = [m.get("content") for m in map(as_dict, said) if m.get("role") == "user"]
            return text_of(asked[-1]) if asked else None
        return said if isinstance(said, str) else None

    def matched(self) -> dict[str, Any]:
        """The parts that decide whether two requests are the same."""
        body = self.body if self.is_for_model else mask_credentials(self.body)
        if self.is_for_model and isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in _NOT_MATCHED}
        query = {name: value for name, value in self.query.items() if not is_secret_name(name)}
        return {"method": self.method, "path": self.path, "query": query, "body": body}

    def key(self) -> str:
        return json.dumps(self.matched(), sort_keys=True)


class Response(BaseModel):
    status: int
    content_type: str = JSON
    body: Any  # for a stream, the list of its events

    @classmethod
    def of(cls, response: httpx2.Response) -> "Response":
        return cls(
            status=response.status_code, content_type=type_of(response), body=body_of(response)
        )

    @property
    def is_stream(self) -> bool:
        return self.content_type == EVENT_STREAM and self.status < 300

    @property
    def is_cut_off(self) -> bool:
        """A stream that failed, or that stopped without saying that it had ended."""
        if not self.is_stream:
            return False
        events = list(map(as_dict, self.body))
        kinds = {str(event.get("type")) for event in events}
        if kinds & {"error", "response.failed"} or any(event.get("error") for event in events):
            return True
        return not (
            "[DONE]" in self.body
            or kinds & {"response.completed", "response.incomplete"}
            or any(first_choice(event).get("finish_reason") for event in events)
        )


class Exchange(BaseModel):
    source: Source
    pinned: bool = False
    by_name: bool = False  # the lesson named this model, in place of using its own
    optional: bool = False  # a run may leave it unused
    request: Request
    response: Response

    @model_validator(mode="after")
    def _stream_is_a_list(self) -> "Exchange":
        if self.response.is_stream and not isinstance(self.response.body, list):
            raise ValueError("the body of a stream must be a list of events")
        return self

    @classmethod
    def received(cls, request: Request, response: httpx2.Response, url: str) -> "Exchange":
        """From a response that has been read to its end. What is stored is the server's own."""
        origin = response.extensions.get("origin")
        stored = Response.of(origin.untranslated if origin else response)
        return cls(source=Source.of(request, response, url), request=request, response=stored)

    @property
    def why_unrecordable(self) -> str | None:
        """Why this must not go into a recording, if it must not."""
        server, status = self.source.server, self.response.status
        if self.response.is_cut_off:
            return f"A stream from {server} was cut off. Record again."
        kind = self.response.content_type
        if not (kind.startswith("text/") or kind.endswith(("json", "xml", "urlencoded"))):
            return f"{server} sent {kind}, and a recording can hold only JSON and text."
        if status == 429 or status >= 500:
            return f"{server} failed (HTTP {status}). Record again later."
        return None

    def play(self) -> httpx2.Response:
        """The response as the client got it, which is after any bridge."""
        stored = self.response
        response = response_with(stored.status, stored.content_type, stored.body)
        response.headers["x-should-retry"] = "false"  # it would only be played again
        return tools_to_functions(response) if "functions" in self.source.bridges else response


class RecordingFile(BaseModel):
    format: Literal[1]
    model: str | None = None  # the one that a test asks for
    ignored: list[str] = []  # text that a test leaves out when requests are compared
    exchanges: list[Exchange]

    @classmethod
    def load(cls, path: Path) -> "RecordingFile":
        """What has not been recorded yet is empty."""
        return read_json(path, TypeAdapter(cls)) if path.exists() else cls(format=1, exchanges=[])

    def save(self, path: Path, *secrets: str | None) -> None:
        text = readable_json(self.model_dump(exclude_defaults=True), width=120)
        write_whole(path, hide(text, *secrets) + "\n")


class ReplayPolicy:
    """Decides, for each request, whether to replay it, send it or refuse it."""

    is_recording = False

    def replay(self, request: Request) -> httpx2.Response | None:
        """The recorded response, or None if the request is to be sent. A miss raises."""
        raise NotImplementedError

    def received(self, request: Request, response: httpx2.Response, url: str) -> None:
        """A request was sent. While recording, its response has been read to the end."""

    def failed(self, error: BaseException) -> None:
        """A request was sent, and nothing came of it that can be kept."""


class ReplayTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """For the OpenAI SDK, which lets a CourseError through without retrying or rewording it."""

    def __init__(self, policy: ReplayPolicy, live: LiveTransport) -> None:
        self.policy, self.live = policy, live

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return _unless_refused(request, self.respond(request))

    def respond(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        asked = Request.of(request)
        if (response := self.policy.replay(asked)) is None:
            with self._sending():
                response = self.live.handle_request(request)
                if self.policy.is_recording:  # a client may stop listening before a stream is over
                    response.read()
                self.policy.received(asked, response, str(request.url))
        return response

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        asked = Request.of(request)
        if (response := self.policy.replay(asked)) is None:
            with self._sending():
                response = await self.live.handle_async_request(request)
                if self.policy.is_recording:
                    await response.aread()
                self.policy.received(asked, response, str(request.url))
        return _unless_refused(request, response)

    def close(self) -> None:
        self.live.close()

    @contextmanager
    def _sending(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.policy.failed(error)
            raise


def _unless_refused(request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
    response.request = request
    if is_refused(response):
        raise refusal_error(response)
    return announce_when_read(response, response.headers.get("Course-Source") == "scripted")


def nearest_first(request: Request, candidates: Iterable[Request]) -> list[Request]:
    def distance(other: Request) -> float:
        return sum(2 - likeness(*values) for values in differing_fields(request, other).values())

    return sorted(candidates, key=distance)


def differing_fields(ours: Request, theirs: Request) -> dict[str, tuple[str, str]]:
    """Each place where two requests differ, with the JSON that each of them has there."""
    one, other = (dict(_fields_of(request.matched())) for request in (ours, theirs))
    pairs = {place: (one.get(place, ""), other.get(place, "")) for place in one | other}
    return {place: pair for place, pair in pairs.items() if pair[0] != pair[1]}


def difference(request: Request, nearest: Request) -> list[str]:
    lines = ["It differs from the nearest recorded request here:"]
    places = list(differing_fields(request, nearest).items())
    for place, (ours, theirs) in places[:_SHOWN]:
        recorded, sent = _excerpts(theirs or _ABSENT, ours or _ABSENT)
        lines += [f"  {place}", f"    recorded: {recorded}", f"    yours:    {sent}"]
    if len(places) > _SHOWN:
        lines.append(f"  and in {len(places) - _SHOWN} more places")
    return lines


def _fields_of(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _fields_of(item, f"{place}.{key}".lstrip("."))
    elif value and isinstance(value, list):
        for number, item in enumerate(value):
            yield from _fields_of(item, f"{place}[{number}]")
    else:
        yield place, json.dumps(value, ensure_ascii=False)


def likeness(one: str | None, other: str | None) -> float:
    return SequenceMatcher(None, (one or "")[:200], (other or "")[:200]).ratio()


def _excerpts(recorded: str, sent: str) -> tuple[str, str]:
    """Start just before the first difference, which may be deep in a long prompt."""
    shared = min(len(recorded), len(sent))
    first = next((n for n in range(shared) if recorded[n] != sent[n]), shared)
    start = max(first - 40, 0)
    lead = "…" if start else ""
    return lead + shorten(recorded[start:], 120), lead + shorten(sent[start:], 120)
