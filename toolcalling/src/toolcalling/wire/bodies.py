"""A response's body as plain data, and back: JSON, text, or a stream's list of events."""

import json
from typing import Any

import httpx2

JSON = "application/json"
EVENT_STREAM = "text/event-stream"

_LENIENT = json.JSONDecoder(strict=False)


def type_of(response: httpx2.Response) -> str:
    return response.headers.get("content-type", "").partition(";")[0].strip().lower() or JSON


def is_stream(response: httpx2.Response) -> bool:
    return response.is_success and type_of(response) == EVENT_STREAM


def parsed(content: bytes) -> Any:
    """JSON, or else the text. Some servers leave a newline unescaped."""
    text = content.decode("utf-8-sig", "replace")
    try:
        return _LENIENT.decode(text)
    except (ValueError, RecursionError):
        return text


def event_in(line: bytes) -> Any:
    return parsed(line[5:]) if line.startswith(b"data:") else None


def body_of(response: httpx2.Response) -> Any:
    if not is_stream(response):
        return parsed(response.content)
    whole = httpx2.Response(
        200,
        headers={"content-type": EVENT_STREAM},
        content=response.content + b"\n\n",  # not every server closes its last event
        request=httpx2.Request("POST", "/"),
    )
    events = httpx2.EventSource(whole, max_event_size=None)
    return [parsed(event.data.encode()) for event in events if event.data]


def response_with(status: int, content_type: str, body: Any) -> httpx2.Response:
    streamed = content_type == EVENT_STREAM and isinstance(body, list)
    text = "".join(map(_event, body)) if streamed else _text(body)
    return httpx2.Response(status, headers={"content-type": content_type}, content=text.encode())


def _text(body: Any) -> str:
    return body if isinstance(body, str) else json.dumps(body)


def _event(data: Any) -> str:
    name = f"event: {data['type']}\n" if isinstance(data, dict) and "type" in data else ""
    return f"{name}data: {_text(data)}\n\n"
