"""One HTTP response, read as plain JSON: the SDK's types assume a tidy server."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from toolcalling.errors import CourseError
from toolcalling.incoming.limits import Watch
from toolcalling.text import Hider, hide
from toolcalling.wire.complaints import Complaint, not_connected, timed_out
from toolcalling.wire.replies import as_dict, first_choice, text_of
from toolcalling.wire.stream import Assembler

_LENIENT = json.JSONDecoder(strict=False)  # some servers leave a newline unescaped


class ResponseReader:
    """Loop over it, plainly or with `async for`, for a stream's text. Then ask for the `body`."""

    def __init__(self, response: httpx2.Response, streamed: bool, key: str | None) -> None:
        self._response, self._streamed, self._key = response, streamed, key
        self._assembler, self._hider = Assembler(), Hider(key)
        self._watch = Watch(response)
        self._done = False
        # Some servers ignore stream=True, and some stream without saying so.
        self._in_events = streamed and not response.headers.get("content-type", "").startswith(
            ("application/json", "text/html")
        )
        if self._in_events:
            response.headers["content-type"] = "text/event-stream"

    def __iter__(self) -> Iterator[str]:
        with self._connection():
            if not self._in_events:
                self._response.read()
            else:
                for event in httpx2.EventSource(self._response, max_event_size=None):
                    yield from self._text_in(event)
                    if self._done:
                        break
        yield from self._last_text()

    async def __aiter__(self) -> AsyncIterator[str]:
        with self._connection():
            if not self._in_events:
                await self._response.aread()
            else:
                async for event in httpx2.EventSource(self._response, max_event_size=None):
                    for text in self._text_in(event):
                        yield text
                    if self._done:
                        break
        for text in self._last_text():
            yield text

    def body(self) -> Any:
        """The whole reply, in the shape that it has when it is not streamed."""
        if self._in_events:
            whole = json.dumps(self._assembler.body(self._done))
        else:
            whole = self._response.content.decode("utf-8-sig", "replace")
        return self._load(hide(whole, self._key))

    def _text_in(self, event: httpx2.ServerSentEvent) -> Iterator[str]:
        self._done = event.data.lstrip().startswith("[DONE]")
        if event.data.strip() and event.event != "ping" and not self._done:
            text = self._hider.add(self._assembler.add(self._load(event.data)))
            self._watch.progress(self._assembler.characters)
            if text:
                yield text

    def _last_text(self) -> Iterator[str]:
        text = self._hider.rest()
        if self._streamed and not self._in_events:
            text = text_of(as_dict(first_choice(self.body()).get("message")).get("content"))
        if text:
            yield text

    def _load(self, data: str) -> Any:
        try:
            body = _LENIENT.decode(data)
        except (ValueError, RecursionError):
            raise CourseError(
                "The server's reply is not JSON. Check its address, which usually ends in /v1."
            ) from None
        if as_dict(body).get("error"):  # an error can arrive with status 200
            advice = "The server failed while replying."
            raise Complaint.read(200, body).as_error(advice, self._response, self._key)
        return body

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except httpx2.TimeoutException as error:
            message = "Timed out: the reply stopped arriving. Try again, or raise the timeout."
            raise timed_out(message, self._response.request) from error
        except httpx2.TransportError as error:
            message = "The connection broke in the middle of a reply. Try again."
            raise not_connected(message, self._response.request) from error
