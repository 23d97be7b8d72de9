"""One HTTP response, read as plain JSON: the SDK's types assume a tidy server."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2

from toolcalling.errors import CourseError
from toolcalling.incoming.guard import guarded
from toolcalling.incoming.hiding import hide_in_bytes
from toolcalling.wire.bodies import EVENT_STREAM, parsed
from toolcalling.wire.complaints import Complaint
from toolcalling.wire.replies import as_dict, first_choice, text_of
from toolcalling.wire.requests import Api
from toolcalling.wire.response_stream import ResponseAssembler
from toolcalling.wire.responses import as_completion
from toolcalling.wire.stream import ChatAssembler


class ResponseReader:
    """Loop over it, plainly or with `async for`, for a stream's text. Then ask for the `body`."""

    def __init__(
        self, response: httpx2.Response, api: Api, streamed: bool, key: str | None
    ) -> None:
        self._streamed, self._key, self._done = streamed, key, False
        self._assembler = ChatAssembler() if api == "chat" else ResponseAssembler()
        # Some servers ignore stream=True, and some stream without saying so.
        self._in_events = streamed and not response.headers.get("content-type", "").startswith(
            ("application/json", "text/html")
        )
        if self._in_events:
            response.headers["content-type"] = EVENT_STREAM
        self._response = guarded(response, key) if streamed else response

    def __iter__(self) -> Iterator[str]:
        if not self._in_events:
            self._response.read()
            yield from self._whole_text()
            return
        for event in httpx2.EventSource(self._response, max_event_size=None):
            if text := self._text_in(event):
                yield text
            if self._done or self._assembler.has_ended:
                break

    async def __aiter__(self) -> AsyncIterator[str]:
        if not self._in_events:
            await self._response.aread()
            for text in self._whole_text():
                yield text
            return
        async for event in httpx2.EventSource(self._response, max_event_size=None):
            if text := self._text_in(event):
                yield text
            if self._done or self._assembler.has_ended:
                break

    def body(self) -> Any:
        """The whole reply, in the shape that it has when it is not streamed."""
        if self._in_events:
            return self._assembler.body(self._done)
        return self._load(hide_in_bytes(self._response.content, self._key))

    def _text_in(self, event: httpx2.ServerSentEvent) -> str:
        self._done = event.data.lstrip().startswith("[DONE]")
        if self._done or event.event == "ping" or not event.data.strip():
            return ""
        return self._assembler.add(self._load(event.data.encode()))

    def _whole_text(self) -> list[str]:
        reply = first_choice(as_completion(self.body(), None)) if self._streamed else {}
        return [text] if (text := text_of(as_dict(reply.get("message")).get("content"))) else []

    def _load(self, data: bytes) -> Any:
        if isinstance(body := parsed(data), str):
            raise CourseError(
                "The server's reply is not JSON. Check its address, which usually ends in /v1."
            )
        if error := _error_in(as_dict(body)):
            advice = "The server failed while replying."
            raise Complaint.read(200, error).as_error(advice, self._response, self._key)
        return body


def _error_in(body: dict[str, Any]) -> Any:
    """An error can arrive with status 200. The Responses API has two more places for one."""
    inner = body.get("error") or as_dict(body.get("response")).get("error")
    return inner or (body if body.get("type") == "error" else None)
