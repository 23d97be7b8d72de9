"""One request and its response, in the form that is stored. Headers are never part of it."""

import json
from datetime import date
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, Field, model_validator

from toolcalling.live.bridges import Bridge, Origin, tools_to_functions
from toolcalling.live.settings import host_of
from toolcalling.replay import credentials
from toolcalling.secrets import is_secret_name
from toolcalling.wire.bodies import EVENT_STREAM, JSON, body_of, parsed, response_with, type_of
from toolcalling.wire.replies import as_dict, first_choice, text_of

MODEL_ENDPOINTS = ("/chat/completions", "/responses", "/models")

REASONING_OPTIONS = ("reasoning_effort", "reasoning")
_NOT_MATCHED = ("model", *REASONING_OPTIONS)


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
        query = {
            name: values[0] if len(values := parameters.get_list(name)) == 1 else values
            for name in parameters
        }
        secret = {name: query.pop(name) for name in parameters if is_secret_name(name)}
        body = parsed(request.content) or None
        body = body if for_model else credentials.masked(body)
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
        body = self.body if self.is_for_model else credentials.masked(self.body)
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
    def flaw(self) -> str | None:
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
