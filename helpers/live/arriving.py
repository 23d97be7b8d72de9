"""A body on its way in: it must keep coming, it must end, and it must not hold the key."""

import re
from collections.abc import AsyncIterator, Iterator
from time import monotonic

import httpx2

from helpers.connection.settings import Settings
from helpers.live import failures
from helpers.live.bodies import is_stream
from helpers.live.hiding import LineHider
from helpers.live.network import NETWORK_ERRORS

MOST_TIMEOUTS = 10  # a whole reply may take this many times the timeout
MOST_MEGABYTES = 32

_KEEP_ALIVE = re.compile(
    rb'\s*((:|event:|id:|retry:).*|data:\s*(\{\s*("type":\s*"(ping|keep.?alive)".*)?\})?)?\s*'
)
_NO_LONGER_TRUE = ("content-encoding", "content-length", "transfer-encoding", "set-cookie")


def watched(response: httpx2.Response, settings: Settings) -> httpx2.Response:
    headers = [(k, v) for k, v in response.headers.raw if k.decode().lower() not in _NO_LONGER_TRUE]
    body = _Body(response, settings)
    return httpx2.Response(
        response.status_code, headers=headers, stream=body, request=response.request
    )


class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, settings: Settings) -> None:
        self._response, self._request, self._settings = response, response.request, settings
        self._hider = LineHider(*settings.secrets)
        self._partial = bytearray()  # a line whose end has yet to come
        self._size = 0
        # Only time spent waiting for the server counts, and not what the reader takes.
        self._waited = self._silent = 0.0

    def __iter__(self) -> Iterator[bytes]:
        try:
            since = monotonic()
            for chunk in self._response.iter_bytes():
                yield self._take(chunk, monotonic() - since)
                since = monotonic()
            yield self._rest()
        except NETWORK_ERRORS as error:
            raise failures.connection_failure(error, self._request, self._settings) from None
        finally:
            self.close()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            since = monotonic()
            async for chunk in self._response.aiter_bytes():
                yield self._take(chunk, monotonic() - since)
                since = monotonic()
            yield self._rest()
        except NETWORK_ERRORS as error:
            raise failures.connection_failure(error, self._request, self._settings) from None
        finally:
            await self.aclose()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _take(self, chunk: bytes, waited: float) -> bytes:
        ended = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        lines = bytes(self._partial + chunk[:ended]).splitlines(keepends=True) if ended else []
        if ended:
            self._partial.clear()
        self._partial += chunk[ended:]

        news = lines if is_stream(self._response) else [chunk]
        self._silent = self._silent + waited if all(map(_KEEP_ALIVE.fullmatch, news)) else 0
        self._waited += waited
        self._size += len(chunk)
        self._hold_to_limits()
        return "".join(self._hider.add(line.decode(errors="replace")) for line in lines).encode()

    def _rest(self) -> bytes:
        last = self._hider.add(self._partial.decode(errors="replace"))
        return (last + self._hider.rest()).encode()

    def _hold_to_limits(self) -> None:
        request, settings = self._request, self._settings
        patience = failures.patience(request)
        longest = MOST_TIMEOUTS * max(patience, settings.timeout)
        if self._silent > patience:
            what = f"sent nothing but keep-alives for {patience:g} seconds"
            raise failures.timed_out(what, request, settings)
        if self._waited > longest:
            what = f"was still replying after {longest:g} seconds ({MOST_TIMEOUTS} timeouts)"
            raise failures.timed_out(what, request, settings)
        if self._size > MOST_MEGABYTES * 2**20:
            raise failures.too_long(MOST_MEGABYTES, request, settings)
