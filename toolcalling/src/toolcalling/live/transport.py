"""The inner transport: it carries out a `Sender`'s steps, with or without `await`."""

from collections.abc import Callable
from time import sleep

import httpx2
from anyio import sleep as sleep_async

from toolcalling.driving import drive, drive_async
from toolcalling.incoming.guard import guarded
from toolcalling.live.network import NETWORK_ERRORS, open_connections
from toolcalling.live.probes import Finding
from toolcalling.live.sender import Attempt, Sender
from toolcalling.live.settings import ModelSettings
from toolcalling.wire.bodies import is_stream


class LiveTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(
        self, settings: ModelSettings, notify: Callable[[str], None] = lambda _: None
    ) -> None:
        self._settings, self._sender = settings, Sender(settings, notify)
        self._http: httpx2.Client | None = None
        self._async_http: httpx2.AsyncClient | None = None

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return drive(self._sender.send(request), self._do)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await drive_async(self._sender.send(request), self._do_async)

    def greet(self) -> None:
        drive(self._sender.greet(), self._do)

    def probe(self, feature: str) -> Finding:
        return drive(self._sender.probe(feature), self._do)

    def close(self) -> None:
        http, self._http = self._http, None
        if http:
            http.close()

    def _do(self, step: Attempt | float) -> httpx2.Response | Exception | None:
        if not isinstance(step, Attempt):
            sleep(step)
            return None
        self._http = self._http or open_connections(httpx2.Client, self._settings)
        try:
            response = guarded(self._http.send(step.request, stream=True), *self._settings.secrets)
        except NETWORK_ERRORS as error:
            return error
        if step.whole or not is_stream(response):
            response.read()
        return response

    async def _do_async(self, step: Attempt | float) -> httpx2.Response | Exception | None:
        if not isinstance(step, Attempt):
            await sleep_async(step)
            return None
        # A kept connection belongs to one event loop, and a script may run several in turn.
        limits = httpx2.Limits(max_connections=1000, max_keepalive_connections=0)
        http = self._async_http or open_connections(
            httpx2.AsyncClient, self._settings, limits=limits
        )
        self._async_http = http
        try:
            response = guarded(await http.send(step.request, stream=True), *self._settings.secrets)
        except NETWORK_ERRORS as error:
            return error
        if step.whole or not is_stream(response):
            await response.aread()
        return response
