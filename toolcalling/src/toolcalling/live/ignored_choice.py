"""Say so when a reply breaks the request's `tool_choice`. Many servers accept one and ignore it."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx2

from toolcalling.wire.bodies import body_of, is_stream
from toolcalling.wire.choice import allows, for_responses
from toolcalling.wire.replies import as_dict, first_choice


def watch(choice: Any, response: httpx2.Response, notify: Callable[[str], None]) -> None:
    """A stream still arrives as it is written, and is judged when it closes."""

    def judge(whole: httpx2.Response) -> None:
        with suppress(LookupError, TypeError, AttributeError):  # its reader reports an odd shape
            if breach := _breach(choice, body_of(whole)):
                notify(f"The server ignored tool_choice: {breach}.")

    if choice in (None, "auto") or not response.is_success:
        return
    if is_stream(response) and not response.is_stream_consumed:
        response.stream = _Tap(response, judge)
    else:
        judge(response)


def _breach(choice: Any, body: Any) -> str | None:
    names, has_ended = [], False
    for part in map(as_dict, body if isinstance(body, list) else [body]):
        chat, responses = first_choice(part), part.get("response", part)
        message = chat.get("message") or chat.get("delta") or {}
        names += [call.get("function", {}).get("name") for call in message.get("tool_calls") or []]
        items = responses.get("output") or []
        names += [item["name"] for item in items if item["type"] == "function_call"]
        has_ended |= bool(chat.get("finish_reason") or responses.get("status") == "completed")
    if not all(allows(choice, name) for name in names if name):
        return "the reply has a call that was not allowed"
    flat = as_dict(for_responses(choice))
    is_forced = "required" in (choice, flat.get("mode")) or flat.get("type") == "function"
    if is_forced and has_ended and not names:
        return "a call was required, and the reply ended with none"
    return None


class _Tap(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, judge: Callable[[httpx2.Response], None]) -> None:
        self._stream: Any = response.stream
        self._headers, self._judge, self._seen = response.headers, judge, bytearray()

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._stream:
            self._seen += piece
            yield piece

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._stream:
            self._seen += piece
            yield piece

    def close(self) -> None:
        self._stream.close()
        self._finish()

    async def aclose(self) -> None:
        await self._stream.aclose()
        self._finish()

    def _finish(self) -> None:
        self._judge(httpx2.Response(200, headers=self._headers, content=bytes(self._seen)))
