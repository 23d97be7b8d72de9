"""A body on its way in: it must keep coming, it must end, and it must not hold the key.

A client's timeout waits only for the next byte, so it never ends a stream that says nothing.
"""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import httpx2

from toolcalling.errors import CourseError
from toolcalling.secrets import hide, hide_in_bytes, is_secret
from toolcalling.text import as_dict
from toolcalling.wire.bodies import event_in, is_stream
from toolcalling.wire.errors import not_connected, timed_out

DEFAULT_TIMEOUT = 600.0  # the SDK's own
TIMEOUTS_IN_ALL = 20
MAX_PACKETS = 200_000
MAX_BYTES = 100_000_000
MAX_CHARACTERS = 1_000_000
TIMEOUT_LABEL = "timeout_label"  # a request's extension, where the timeout goes by another name

_DROPPED_HEADERS = (b"content-encoding", b"content-length", b"transfer-encoding", b"set-cookie")

# The fields whose pieces a client joins up.
_JOINED = {
    "content", "text", "refusal", "arguments", "delta",
    "reasoning", "reasoning_content", "thinking",
}  # fmt: skip

Piece = tuple[dict[str, Any], str]  # the object that holds some text, and its field


def guarded(response: httpx2.Response, *secrets: str | None) -> httpx2.Response:
    headers = [(k, v) for k, v in response.headers.raw if k.lower() not in _DROPPED_HEADERS]
    body = Guard(response, KeyFilter(*secrets))
    return httpx2.Response(
        response.status_code, headers=headers, stream=body, request=response.request
    )


class Guard(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, key_filter: "KeyFilter") -> None:
        self._response, self._key_filter, self._in_events = (
            response,
            key_filter,
            is_stream(response),
        )
        self._partial = bytearray()  # a line whose end has yet to come
        timeout = response.request.extensions.get("timeout", {}).get("read")
        self._timeout: float = timeout or DEFAULT_TIMEOUT
        # Only time spent waiting for the server counts. The caller may read slowly.
        self._waited = self._idle = self._asked = 0.0
        self._packets = self._bytes = self._characters = 0
        self.at_the_end: Callable[[list[Any]], None] | None = None  # is given all the events
        self._events: list[Any] = []

    def __iter__(self) -> Iterator[bytes]:
        try:
            with self._connection():
                for packet in self._response.iter_bytes():
                    yield self._take(packet)
                    self._asked = monotonic()
            yield self._rest()
        finally:
            self.close()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            with self._connection():
                async for packet in self._response.aiter_bytes():
                    yield self._take(packet)
                    self._asked = monotonic()
            yield self._rest()
        finally:
            await self.aclose()

    def close(self) -> None:
        self._response.close()
        self._end()

    async def aclose(self) -> None:
        await self._response.aclose()
        self._end()

    def _end(self) -> None:
        listener, self.at_the_end = self.at_the_end, None
        if listener:
            listener(self._events)

    def _take(self, packet: bytes) -> bytes:
        self._count(packet, monotonic() - self._asked)
        ended = max(packet.rfind(b"\n"), packet.rfind(b"\r")) + 1
        lines = bytes(self._partial + packet[:ended]).splitlines(keepends=True) if ended else []
        if ended:
            self._partial.clear()
        self._partial += packet[ended:]
        if not self._in_events and packet.strip():
            self._idle = 0.0
        return b"".join(map(self._pass_on, lines))

    def _pass_on(self, line: bytes) -> bytes:
        if (event := as_dict(event_in(line))) and (written := _written_in(event)):
            self._characters, self._idle = self._characters + written, 0.0
        if event and self.at_the_end:
            self._events.append(event)
        if self._characters > MAX_CHARACTERS:
            raise self._endless(f"{MAX_CHARACTERS:,} characters")
        return self._key_filter.add(line, event)

    def _rest(self) -> bytes:
        return self._pass_on(bytes(self._partial)) + self._key_filter.rest()

    def _count(self, packet: bytes, wait: float) -> None:
        self._packets, self._bytes = self._packets + 1, self._bytes + len(packet)
        self._waited, self._idle = self._waited + wait, self._idle + wait
        if self._idle > self._timeout:
            raise self._silent("kept the stream open with nothing new in it")
        if self._waited > (longest := self._timeout * TIMEOUTS_IN_ALL):
            raise self._endless(f"{longest:g} seconds, {TIMEOUTS_IN_ALL} timeouts")
        if self._packets > MAX_PACKETS or self._bytes > MAX_BYTES:
            raise self._endless(f"{MAX_PACKETS:,} packets or {MAX_BYTES:,} bytes")

    @contextmanager
    def _connection(self) -> Iterator[None]:
        self._asked = monotonic()
        try:
            yield
        except httpx2.TimeoutException:
            raise self._silent("went silent") from None
        except (httpx2.HTTPError, OSError):
            message = "The connection broke in mid-reply. Try again."
            raise not_connected(message, self._response.request) from None

    def _silent(self, how: str) -> CourseError:
        request = self._response.request
        limit = request.extensions.get(TIMEOUT_LABEL, "the client's timeout (COURSE_TIMEOUT)")
        message = f"Timed out: the server {how} for {self._timeout:g} seconds. Try again, or raise"
        return timed_out(f"{message} {limit}.", request)

    def _endless(self, limit: str) -> CourseError:
        message = f"The reply had not ended at the limit of {limit}. Give it a cap on tokens."
        return timed_out(message, self._response.request)


def _written_in(event: dict[str, Any]) -> int:
    """How much the model has added. A keep-alive adds nothing, and nor does an empty delta."""
    if "choices" in event or "delta" in event:
        return _characters(event.get("choices") or event.get("delta"))
    return int(str(event.get("type")).startswith("response."))


def _characters(value: Any) -> int:
    if isinstance(value, dict):
        return sum(_characters(item) for key, item in value.items() if key != "role")
    if isinstance(value, list):
        return sum(map(_characters, value))
    return len(value) if isinstance(value, str) else 0


class KeyFilter:
    """Lines wait here while their text may be the start of a key. Most leave just as they came."""

    def __init__(self, *secrets: str | None) -> None:
        self._secrets = list(filter(is_secret, secrets))
        self._starts = tuple(key[:n] for key in self._secrets for n in range(1, len(key)))
        self._lines: list[tuple[bytes, Any]] = []  # each with its event, if it has one
        self._pieces: dict[str, list[Piece]] = {}  # by their place in an event

    def add(self, line: bytes, event: Any) -> bytes:
        if not self._secrets:
            return line
        self._lines.append((line, event))
        for place, piece in _pieces_of(event):
            self._pieces.setdefault(place, []).append(piece)
        texts = (hide(_joined(pieces), *self._secrets) for pieces in self._pieces.values())
        return b"" if any(text.endswith(self._starts) for text in texts) else self.rest()

    def rest(self) -> bytes:
        changed = False
        for pieces in self._pieces.values():
            text = _joined(pieces)
            if (hidden := hide(text, *self._secrets)) != text:
                changed = True
                for number, (holder, field) in enumerate(pieces):
                    holder[field] = "" if number else hidden
        whole = b"".join(
            f"data: {json.dumps(event)}\n".encode() if changed and event else line
            for line, event in self._lines
        )
        self._lines, self._pieces = [], {}
        return hide_in_bytes(whole, *self._secrets)


def _pieces_of(value: Any, place: str = "") -> Iterator[tuple[str, Piece]]:
    if isinstance(value, list):
        for item in value:
            yield from _pieces_of(item, f"{place}[{as_dict(item).get('index') or 0}]")
    for field, item in as_dict(value).items():
        if isinstance(item, str) and field in _JOINED:
            yield f"{place}.{field}", (value, field)
        else:
            yield from _pieces_of(item, f"{place}.{field}")


def _joined(pieces: list[Piece]) -> str:
    return "".join(holder[field] for holder, field in pieces)
