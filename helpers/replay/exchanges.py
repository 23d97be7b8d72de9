"""One request and its response, in the form that is stored. Headers are never part of it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, model_validator

EVENT_STREAM = "text/event-stream"
SCRIPTED_MODEL = "scripted-example"

_MODEL_PATH = re.compile(r"/(chat/completions|responses|models)$")
_SECRET_PARAMETERS = re.compile(r"appid|api[-_]?key|key|(access_)?token", re.IGNORECASE)
_NOT_MATCHED = ("model", "reasoning_effort", "reasoning")


@dataclass
class Answer:
    """A response on its way to a client, perhaps still arriving."""

    status: int
    content_type: str
    chunks: Iterable[bytes]


class Source(BaseModel):
    kind: Literal["recorded", "scripted"]
    model: str | None = None
    server: str | None = None
    date: str | None = None
    bridges: list[Literal["functions", "named_choice"]] = []


class Request(BaseModel):
    method: str
    path: str
    query: dict[str, str | list[str]] = {}
    body: Any = None

    @classmethod
    def of(cls, method: str, url: str, content: bytes) -> "Request":
        address = httpx2.URL(url)
        # Servers differ in what comes before the endpoint: /v1, /api/v1, /v1beta/openai.
        endpoint = _MODEL_PATH.search(address.path)
        query = {
            name: values[0] if len(values := address.params.get_list(name)) == 1 else values
            for name in address.params
            if not _SECRET_PARAMETERS.fullmatch(name)
        }
        path = f"/v1{endpoint[0]}" if endpoint else address.path
        return cls(method=method, path=path, query=query, body=_parsed(content) or None)

    @property
    def is_for_model(self) -> bool:
        return bool(_MODEL_PATH.search(self.path))

    def matched(self) -> dict[str, Any]:
        """The parts that decide whether two requests are the same."""
        body = self.body
        if isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in _NOT_MATCHED}
        return {"method": self.method, "path": self.path, "query": self.query, "body": body}

    def key(self) -> str:
        return json.dumps(self.matched(), sort_keys=True)


class Response(BaseModel):
    status: int
    content_type: str = "application/json"
    body: Any  # for a stream, the list of its events

    @classmethod
    def of(cls, status: int, content_type: str, content: bytes) -> "Response":
        content_type = content_type.partition(";")[0].strip() or "application/json"
        if content_type != EVENT_STREAM:
            return cls(status=status, content_type=content_type, body=_parsed(content))
        whole = httpx2.Response(
            status,
            headers={"content-type": EVENT_STREAM},
            content=content + b"\n\n",
            request=httpx2.Request("POST", "/"),
        )
        events = [_parsed(event.data.encode()) for event in httpx2.EventSource(whole) if event.data]
        return cls(status=status, content_type=content_type, body=events)

    def answer(self) -> Answer:
        streamed = self.content_type == EVENT_STREAM
        chunks = map(_event, self.body) if streamed else [_text(self.body)]
        return Answer(self.status, self.content_type, [chunk.encode() for chunk in chunks])


class Exchange(BaseModel):
    source: Source
    pinned: bool = False
    request: Request
    response: Response

    @model_validator(mode="after")
    def _stream_is_a_list(self) -> "Exchange":
        if self.response.content_type == EVENT_STREAM and not isinstance(self.response.body, list):
            raise ValueError("the body of a stream must be a list of events")
        return self


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return content.decode(errors="replace")


def _text(body: Any) -> str:
    return body if isinstance(body, str) else json.dumps(body)


def _event(data: Any) -> str:
    name = f"event: {data['type']}\n" if isinstance(data, dict) and "type" in data else ""
    return f"{name}data: {_text(data)}\n\n"
