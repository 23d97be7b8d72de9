"""The inner transport: it carries out a `Sender`'s steps, with or without `await`."""

from collections.abc import Callable
from time import sleep
from typing import Any, TypeVar

import httpx2
from anyio import sleep as sleep_async

from toolcalling.incoming.guard import watched
from toolcalling.live.network import NETWORK_ERRORS, open_connections
from toolcalling.live.probes import Finding
from toolcalling.live.sender import Attempt, Attempts, Sender
from toolcalling.live.settings import ModelSettings
from toolcalling.wire.bodies import is_stream

T = TypeVar("T")


class LiveTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(
        self, settings: ModelSettings, notify: Callable[[str], None] = lambda _: None
    ) -> None:
        self._settings, self._sender = settings, Sender(settings, notify)
        self._http: httpx2.Client | None = None
        self._async_http: httpx2.AsyncClient | None = None

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return self._follow(self._sender.send(request))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await self._follow_async(self._sender.send(request))

    def greet(self) -> None:
        self._follow(self._sender.greet())

    def probe(self, feature: str) -> Finding:
        return self._follow(self._sender.probe(feature))

    def close(self) -> None:
        http, self._http = self._http, None
        if http:
            http.close()

    def _follow(self, steps: Attempts[T]) -> T:
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            if isinstance(step, Attempt):
                outcome = self._send(step)
            else:
                sleep(step)

    async def _follow_async(self, steps: Attempts[T]) -> T:
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            if isinstance(step, Attempt):
                outcome = await self._send_async(step)
            else:
                await sleep_async(step)

    def _send(self, step: Attempt) -> httpx2.Response | Exception:
        self._http = self._http or open_connections(httpx2.Client, self._settings)
        try:
            response = watched(self._http.send(step.request, stream=True), self._settings)
        except NETWORK_ERRORS as error:
            return error
        if step.whole or not is_stream(response):
            response.read()
        return response

    async def _send_async(self, step: Attempt) -> httpx2.Response | Exception:
        # A kept connection belongs to one event loop, and a script may run several in turn.
        limits = httpx2.Limits(max_connections=1000, max_keepalive_connections=0)
        http = self._async_http or open_connections(
            httpx2.AsyncClient, self._settings, limits=limits
        )
        self._async_http = http
        try:
            response = watched(await http.send(step.request, stream=True), self._settings)
        except NETWORK_ERRORS as error:
            return error
        if step.whole or not is_stream(response):
            await response.aread()
        return response
