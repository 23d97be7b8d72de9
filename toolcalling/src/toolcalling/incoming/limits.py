"""A client's timeout waits only for the next byte, so it never ends a stream that says nothing."""

from collections.abc import AsyncIterator, Iterator
from time import monotonic
from typing import Any

import httpx2

from toolcalling.errors import CourseError

DEFAULT_TIMEOUT = 600.0  # the SDK's own
TIMEOUTS_IN_ALL = 20
MAX_PACKETS = 200_000
MAX_BYTES = 100_000_000
MAX_CHARACTERS = 1_000_000


class Watch(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """Sits on a response's bytes, and raises once they have gone on for too long."""

    def __init__(self, response: httpx2.Response) -> None:
        self._stream: Any = response.stream
        response.stream = self
        self._timeout = response.request.extensions.get("timeout", {}).get("read")
        # Only time spent waiting for the server counts. The reader may be slow, or at lunch.
        self._waited = self._idle = 0.0
        self._packets = self._bytes = self._characters = 0

    def progress(self, characters: int) -> None:
        """Say how much the model has written so far. A keep-alive adds nothing to that."""
        if characters > self._characters:
            self._characters, self._idle = characters, 0.0
        if characters > MAX_CHARACTERS:
            raise _endless(f"{MAX_CHARACTERS:,} characters")

    def _checked(self, packet: bytes, wait: float) -> bytes:
        self._packets += 1
        self._bytes += len(packet)
        self._waited += wait
        self._idle += wait
        timeout = self._timeout or DEFAULT_TIMEOUT
        if self._idle > timeout:
            raise CourseError(
                f"Timed out: the server kept the stream open for {timeout:g} seconds with nothing "
                "new in it. Try again, or raise the client's timeout (COURSE_TIMEOUT)."
            )
        if self._waited > timeout * TIMEOUTS_IN_ALL:
            raise _endless(f"{timeout * TIMEOUTS_IN_ALL:g} seconds, {TIMEOUTS_IN_ALL} timeouts")
        if self._packets > MAX_PACKETS or self._bytes > MAX_BYTES:
            raise _endless(f"{MAX_PACKETS:,} packets or {MAX_BYTES:,} bytes")
        return packet

    def __iter__(self) -> Iterator[bytes]:
        asked = monotonic()
        for packet in self._stream:
            yield self._checked(packet, monotonic() - asked)
            asked = monotonic()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        asked = monotonic()
        async for packet in self._stream:
            yield self._checked(packet, monotonic() - asked)
            asked = monotonic()

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()


def _endless(limit: str) -> CourseError:
    return CourseError(
        f"The reply had not ended at the limit of {limit}. Cap it with max_completion_tokens."
    )
