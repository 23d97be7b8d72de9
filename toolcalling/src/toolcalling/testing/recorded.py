"""What the `recorded` fixture gives a test. pytest's side of it is in `pytest_plugin.py`.

It is stricter than a lesson's replay: the model's name has to match, and each reply is used once.
"""

import asyncio
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import httpx2
from pydantic import BaseModel, TypeAdapter

from toolcalling.errors import CourseError
from toolcalling.files import read_json, write_whole
from toolcalling.live.clients import clients_over
from toolcalling.live.settings import ModelSettings, load_model_settings
from toolcalling.live.transport import LiveTransport
from toolcalling.replay.differences import difference
from toolcalling.replay.exchanges import Exchange, Request
from toolcalling.text import hide, printable, readable_json, redact

# The clients get neither the server's address nor its key, so they act alike in both modes.
_BASE_URL = "https://recorded.invalid/v1"
_RECORD_AGAIN = "If that is what you meant, record it again: pytest --record-replies"


class Recorded:
    """Clients that replay `path`. With `record_with`, the folder of a `.env`, they record it."""

    def __init__(self, path: Path, record_with: Path | None = None) -> None:
        self._tape = _Recorder(path, record_with) if record_with else _Player(path)
        self.model = self._tape.file.model
        self.problems = self._tape.problems
        self.client, self.async_client = clients_over(self._tape, self._tape.settings, _BASE_URL)

    def ignore(self, volatile: str | re.Pattern[str]) -> None:
        """Leave this text, or whatever matches this pattern, out of the comparison of requests."""
        if isinstance(volatile, re.Pattern):
            self._tape.patterns.append(volatile)
        elif isinstance(volatile, str) and volatile:
            # It joins those in the file, because a recorded reply may repeat an old one.
            self._tape.file.ignored.append(volatile)
        else:
            raise CourseError(f"ignore takes some text or a compiled pattern, not {volatile!r}.")

    def finish(self) -> None:
        """The test has passed. Save what was recorded, or see that all of it was replayed."""
        if not self.problems:
            self._tape.finish()

    def close(self) -> None:
        self._tape.close()


class _File(BaseModel):
    format: Literal[1]
    model: str
    ignored: list[str] = []
    exchanges: list[Exchange] = []


class _Compared(Request):
    def matched(self) -> dict[str, Any]:
        return self.model_dump()


class _Tape(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, path: Path, file: _File, settings: ModelSettings) -> None:
        self.path, self.file, self.settings = path, file, settings
        self.patterns: list[re.Pattern[str]] = []
        self.problems: list[str] = []  # kept, because the program under test may catch the error

    def note(self, *lines: str) -> CourseError:
        self.problems.append(printable(redact("\n".join(lines), *self.settings.secrets)))
        return CourseError(self.problems[-1])


class _Player(_Tape):
    def __init__(self, path: Path) -> None:
        empty = _File(format=1, model="not-recorded")
        super().__init__(path, read_json(path, _FILE) if path.exists() else empty, ModelSettings())
        self._unused, self._lock = list(self.file.exchanges), threading.Lock()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        asked = self._compared(Request.of(request))
        with self._lock:
            for number, exchange in enumerate(self._unused):
                if self._compared(exchange.request).key() == asked.key():
                    return self._unused.pop(number).play()
        raise self.note(*self._explain(asked))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return self.handle_request(request)

    def finish(self) -> None:
        if self._unused:
            total = len(self.file.exchanges)
            sent = f"The test sent {total - len(self._unused)} of the {total} requests"
            self.note(f"{sent} in {self.path.name}.", _RECORD_AGAIN)

    def _explain(self, asked: Request) -> list[str]:
        if not self.file.exchanges:
            return [f"There is no recording {self.path.name}. Make it: pytest --record-replies"]
        recorded = [self._compared(exchange.request) for exchange in self.file.exchanges]
        if asked.key() in map(Request.key, recorded):
            return [f"This request was sent more often than in {self.path.name}.", _RECORD_AGAIN]
        return [
            f"This request is not in {self.path.name}.",
            *difference(asked, [self._compared(e.request) for e in self._unused] or recorded),
            _RECORD_AGAIN,
            "If that text changes from run to run, mark it with recorded.ignore(text).",
        ]

    def _compared(self, request: Request) -> Request:
        longest_first = sorted(set(self.file.ignored), key=lambda text: (-len(text), text))
        patterns = [*self.patterns, *(re.compile(re.escape(text)) for text in longest_first)]
        return _Compared(**_masked(request.model_dump(), patterns))


class _Recorder(_Tape):
    def __init__(self, path: Path, folder: Path) -> None:
        settings = load_model_settings(folder)
        if not settings.has_server:
            raise CourseError(
                "--record-replies needs OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL for a "
                f"local server. Set them in the environment, or in {folder / '.env'}."
            )
        super().__init__(path, _File(format=1, model=settings.model), settings)
        self._live = LiveTransport(settings)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        with self._noting_failure():
            response = self._live.handle_request(self._addressed(request))
            response.read()
            return self._keep(request, response)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        with self._noting_failure():
            response = await self._live.handle_async_request(self._addressed(request))
            await response.aread()
            return self._keep(request, response)

    def finish(self) -> None:
        if not self.file.exchanges:
            self.path.unlink(missing_ok=True)
            return
        text = readable_json(self.file.model_dump(exclude_defaults=True), width=120)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self.path, hide(text, *self.settings.secrets) + "\n")

    def close(self) -> None:
        self._live.close()

    def _addressed(self, request: httpx2.Request) -> httpx2.Request:
        return httpx2.Request(
            request.method,
            self.settings.base_url + str(request.url).removeprefix(_BASE_URL),
            headers={
                **request.headers,
                "authorization": f"Bearer {self.settings.api_key or 'none'}",
            },
            content=request.content,
            extensions=request.extensions,
        )

    def _keep(self, request: httpx2.Request, response: httpx2.Response) -> httpx2.Response:
        exchange = Exchange.received(Request.of(request), response, self.settings.base_url)
        if exchange.flaw:
            raise CourseError(exchange.flaw)
        self.file.exchanges.append(exchange)
        return exchange.play()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (Exception, asyncio.CancelledError) as error:
            self.note(f"Nothing was recorded. {str(error) or 'A request was cancelled.'}")
            raise


_FILE = TypeAdapter(_File)


def _masked(value: Any, patterns: list[re.Pattern[str]]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, patterns) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, patterns) for item in value]
    if isinstance(value, str):
        for pattern in patterns:
            value = pattern.sub("…", value)
    return value
