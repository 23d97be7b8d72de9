"""A body on its way in: it must keep coming, it must end, and it must not hold the key."""

import re
from collections.abc import AsyncIterator, Iterator

import httpx2

from toolcalling.errors import CourseError
from toolcalling.incoming.hiding import LineHider
from toolcalling.incoming.limits import Watch
from toolcalling.live import failures
from toolcalling.live.network import NETWORK_ERRORS
from toolcalling.live.settings import ModelSettings
from toolcalling.wire.bodies import is_stream
from toolcalling.wire.complaints import timed_out

_KEEP_ALIVE = re.compile(
    rb'\s*((:|event:|id:|retry:).*|data:\s*(\{\s*("type":\s*"(ping|keep.?alive)".*)?\})?)?\s*'
)
_NO_LONGER_TRUE = ("content-encoding", "content-length", "transfer-encoding", "set-cookie")


def watched(response: httpx2.Response, settings: ModelSettings) -> httpx2.Response:
    headers = [(k, v) for k, v in response.headers.raw if k.decode().lower() not in _NO_LONGER_TRUE]
    body = _Body(response, settings)
    return httpx2.Response(
        response.status_code, headers=headers, stream=body, request=response.request
    )


class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, settings: ModelSettings) -> None:
        self._response, self._settings = response, settings
        self._hider = LineHider(*settings.secrets)
        self._partial = bytearray()  # a line whose end has yet to come
        self._watch = Watch(response)
        self._news = 0  # how many chunks have brought more than a keep-alive

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from map(self._take, self._response.iter_bytes())
            yield self._rest()
        except (CourseError, *NETWORK_ERRORS) as error:
            raise self._failure(error) from None
        finally:
            self.close()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._response.aiter_bytes():
                yield self._take(chunk)
            yield self._rest()
        except (CourseError, *NETWORK_ERRORS) as error:
            raise self._failure(error) from None
        finally:
            await self.aclose()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _take(self, chunk: bytes) -> bytes:
        ended = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        lines = bytes(self._partial + chunk[:ended]).splitlines(keepends=True) if ended else []
        if ended:
            self._partial.clear()
        self._partial += chunk[ended:]

        parts = lines if is_stream(self._response) else chunk.splitlines()
        self._news += not all(map(_KEEP_ALIVE.fullmatch, parts))
        self._watch.progress(self._news)
        return "".join(self._hider.add(line.decode(errors="replace")) for line in lines).encode()

    def _rest(self) -> bytes:
        last = self._hider.add(self._partial.decode(errors="replace"))
        return (last + self._hider.rest()).encode()

    def _failure(self, error: Exception) -> CourseError:
        if isinstance(error, CourseError):  # the watch has stopped it
            return timed_out(str(error), self._response.request)
        return failures.connection_failure(error, self._response.request, self._settings)
