"""Replay, fitted under the real clients. Nothing is patched and no port is opened."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from toolcalling.live.failures import is_refused, refusal_error
from toolcalling.live.transport import LiveTransport
from toolcalling.replay.exchanges import Request
from toolcalling.scripted import mark_when_read


class ReplayPolicy:
    """Decides, for each request, whether to replay it, send it or refuse it."""

    is_recording = False

    def replay(self, request: Request) -> httpx2.Response | None:
        """The recorded response, or None if the request is to be sent. A miss raises."""
        raise NotImplementedError

    def received(self, request: Request, response: httpx2.Response, url: str) -> None:
        """A request was sent. While recording, its response has been read to the end."""

    def failed(self, error: BaseException) -> None:
        """A request was sent, and nothing came of it that can be kept."""


class ReplayTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """For the OpenAI SDK, which lets a CourseError through without retrying or rewording it."""

    def __init__(self, policy: ReplayPolicy, live: LiveTransport) -> None:
        self.policy, self.live = policy, live

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return _unless_refused(request, self.respond(request))

    def respond(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        asked = Request.of(request)
        if (response := self.policy.replay(asked)) is None:
            with self._sending():
                response = self.live.handle_request(request)
                if self.policy.is_recording:  # a client may stop listening before a stream is over
                    response.read()
                self.policy.received(asked, response, str(request.url))
        return response

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        asked = Request.of(request)
        if (response := self.policy.replay(asked)) is None:
            with self._sending():
                response = await self.live.handle_async_request(request)
                if self.policy.is_recording:
                    await response.aread()
                self.policy.received(asked, response, str(request.url))
        return _unless_refused(request, response)

    def close(self) -> None:
        self.live.close()

    @contextmanager
    def _sending(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.policy.failed(error)
            raise


def _unless_refused(request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
    response.request = request
    if is_refused(response):
        raise refusal_error(response)
    return mark_when_read(response, response.headers.get("Course-Source") == "scripted")
