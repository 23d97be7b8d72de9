"""The model that this tab is connected to: its settings, and a transport over worker/model.mjs."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import httpx2

from helpers.replay.settings import DISCONNECTED, Settings
from toolcalling import CourseError

host, ffi = import_module("browser_host"), import_module("pyodide.ffi")

# What a message calls each setting, as there is no .env to name.
LABELS = {
    "OPENAI_BASE_URL": "the address (press Model, above the lesson)",
    "OPENAI_MODEL": "the model (press Model, above the lesson)",
    "OPENAI_API_KEY": "the key",
    "COURSE_TIMEOUT in .env": "the timeout (press Model, above the lesson, and then More)",
    "COURSE_BASE_MODEL": "Based on (press Model, above the lesson, and then More)",
    "COURSE_WEATHER_URL": "the weather's address (press Model, above the lesson, and then More)",
}
STOPPED = "You stopped waiting for the model. Ask again, or press Model to choose another."


def settings() -> Settings:
    if not (connection := json.loads(host.connected())):
        return Settings()
    return Settings(
        mode="explore",
        base_url=connection["address"],
        model=connection["name"],
        base_model=connection["base"] or None,
        api_key="kept-by-the-page",
        timeout=float(connection["timeout"]),
        weather_url=connection["weather"] or None,
        origins={"OPENAI_API_KEY": "the form: press Model, above the lesson"},
        labels=LABELS,
        transport=TRANSPORT,
    )


class PageTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        with _failing_as(httpx2.ConnectError):
            if not ffi.can_run_sync():
                reply = host.askNow(*_arguments(request))
                return _response(reply, httpx2.ByteStream(reply.text.encode()))
            reply = ffi.run_sync(host.ask(*_arguments(request)))
        return _response(reply, _Body(reply))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        with _failing_as(httpx2.ConnectError):
            reply = await host.ask(*_arguments(request))
        return _response(reply, _Body(reply))


TRANSPORT = PageTransport()


class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, reply: Any) -> None:
        self._reply = reply

    def __iter__(self) -> Iterator[bytes]:
        with _failing_as(httpx2.ReadError):
            while lines := ffi.run_sync(self._reply.read()):
                yield lines.encode()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _failing_as(httpx2.ReadError):
            while lines := await self._reply.read():
                yield lines.encode()

    def close(self) -> None:
        self._reply.close()

    async def aclose(self) -> None:
        self.close()


def _arguments(request: httpx2.Request) -> tuple[object, ...]:
    body = ffi.to_js(request.content) if request.content else None
    seconds = request.extensions["timeout"]["read"] or 0
    return request.method, str(request.url), request.headers.get("content-type"), body, seconds


def _response(reply: Any, body: httpx2.SyncByteStream) -> httpx2.Response:
    pairs = (line.partition(": ")[::2] for line in reply.headers.split("\r\n") if line)
    # The browser has undone any compression.
    headers = [(name, value.encode()) for name, value in pairs if name != "content-encoding"]
    return httpx2.Response(reply.status, headers=headers, stream=body)


@contextmanager
def _failing_as(kind: type[httpx2.NetworkError]) -> Iterator[None]:
    try:
        yield
    except ffi.JsException as error:
        if error.name == "Disconnected":
            raise CourseError(DISCONNECTED) from None
        if error.name == "Stopped":
            raise CourseError(STOPPED) from None
        raise (httpx2.ReadTimeout if error.name == "TimeoutError" else kind)(error.name) from None
