"""What the `recorded` fixture gives a test. pytest's side of it is in `pytest_plugin.py`.

It is stricter than a lesson's replay: the model's name has to match, and each reply is used once.
"""

import json
import re
import threading
from collections import defaultdict, deque
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from toolcalling.errors import CourseError
from toolcalling.live.clients import clients_over
from toolcalling.live.settings import OFFLINE_URL, ModelSettings, load_model_settings
from toolcalling.live.transport import LiveTransport
from toolcalling.replay import (
    Exchange,
    RecordingFile,
    ReplayPolicy,
    ReplayTransport,
    Request,
    difference,
    nearest_first,
)
from toolcalling.secrets import HIDDEN, redact
from toolcalling.text import each_text, printable

_RECORD_AGAIN = "If that is what you meant, record it again: pytest --record-replies"


class Recorded:
    """Clients that replay `path`. With `record_with`, the folder of a `.env`, they record it."""

    def __init__(self, path: Path, record_with: Path | None = None) -> None:
        self._policy = policy = _Recorder(path, record_with) if record_with else _Player(path)
        self._transport = ReplayTransport(policy, LiveTransport(policy.settings))
        self.model, self.problems = policy.file.model or "not-recorded", policy.problems
        # The clients get neither the server's address nor its key, so they act alike in both modes.
        self.client, self.async_client = clients_over(self._transport, policy.settings, OFFLINE_URL)

    def ignore(self, volatile: str | re.Pattern[str]) -> None:
        """Leave this text, or whatever matches this pattern, out of the comparison of requests."""
        if isinstance(volatile, re.Pattern):
            self._policy.patterns.append(volatile)
        elif isinstance(volatile, str) and volatile:
            # Texts that were ignored when recording stay too: a recorded reply may quote one.
            self._policy.file.ignored.append(volatile)
        else:
            raise CourseError(f"ignore takes some text or a compiled pattern, not {volatile!r}.")

    def finish(self) -> None:
        """The test has passed. Save what was recorded, or see that all of it was replayed."""
        if not self.problems:
            self._policy.finish()

    def close(self) -> None:
        self._transport.close()


class _Compared(Request):
    def matched(self) -> dict[str, Any]:
        return self.model_dump()


class _TestPolicy(ReplayPolicy):
    def __init__(self, path: Path, file: RecordingFile, settings: ModelSettings) -> None:
        self.path, self.file, self.settings = path, file, settings
        self.patterns: list[re.Pattern[str]] = []
        self.problems: list[str] = []  # kept, because the program under test may catch the error

    def note(self, *lines: str) -> CourseError:
        self.problems.append(printable(redact("\n".join(lines), *self.settings.secrets)))
        return CourseError(self.problems[-1])


class _Player(_TestPolicy):
    def __init__(self, path: Path) -> None:
        super().__init__(path, RecordingFile.load(path), ModelSettings())
        self._unused, self._lock = dict(enumerate(self.file.exchanges)), threading.Lock()
        self._places: dict[str, deque[int]] = defaultdict(deque)  # by the very same request
        for place, exchange in self._unused.items():
            self._places[_exactly(exchange.request)].append(place)
        self._keys: dict[int, str] = {}  # of the requests as compared, until more is ignored
        self._ignoring = 0

    def replay(self, request: Request) -> httpx2.Response:
        with self._lock:
            if (place := self._place_of(request)) is not None:
                exchange = self._unused.pop(place)
                self._places[_exactly(exchange.request)].remove(place)
                return exchange.play()
        raise self.note(*self._explain(self._compared(request)))

    def _place_of(self, request: Request) -> int | None:
        # Requests that differ only in ignored text each keep their own reply, if they can.
        if same := self._places.get(_exactly(request)):
            return same[0]
        asked = self._compared(request).key()
        if (ignoring := len(self.patterns) + len(self.file.ignored)) != self._ignoring:
            self._ignoring, self._keys = ignoring, {}
        for place, exchange in self._unused.items():
            if place not in self._keys:
                self._keys[place] = self._compared(exchange.request).key()
            if _is_like(asked, self._keys[place]):
                return place
        return None

    def finish(self) -> None:
        if self._unused:
            total = len(self.file.exchanges)
            sent = f"The test sent {total - len(self._unused)} of the {total} requests"
            self.note(f"{sent} in {self.path.name}.", _RECORD_AGAIN)

    def _explain(self, asked: Request) -> list[str]:
        if not self.file.exchanges:
            return [f"There is no recording {self.path.name}. Make it: pytest --record-replies"]
        recorded = [self._compared(exchange.request) for exchange in self.file.exchanges]
        if any(_is_like(asked.key(), one.key()) for one in recorded):
            return [f"This request was sent more often than in {self.path.name}.", _RECORD_AGAIN]
        unused = [self._compared(exchange.request) for exchange in self._unused.values()]
        return [
            f"This request is not in {self.path.name}.",
            *difference(asked, nearest_first(asked, unused or recorded)[0]),
            _RECORD_AGAIN,
            "If that text changes from run to run, mark it with recorded.ignore(text).",
        ]

    def _compared(self, request: Request) -> Request:
        parts, whole = request.model_dump(exclude={"method"}), _exactly(request)
        present = {text for text in self.file.ignored if json.dumps(text)[1:-1] in whole}
        longest_first = sorted(present, key=lambda text: (-len(text), text))
        patterns = [*self.patterns, *(re.compile(re.escape(text)) for text in longest_first)]
        for pattern in patterns:
            parts = {
                name: each_text(part, partial(pattern.sub, "…")) for name, part in parts.items()
            }
        return _Compared(method=request.method, **parts)


class _Recorder(_TestPolicy):
    is_recording = True

    def __init__(self, path: Path, folder: Path) -> None:
        settings = load_model_settings(folder)
        if not settings.has_server:
            raise CourseError(
                "--record-replies needs OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL for a "
                f"local server. Set them in the environment, or in {folder / '.env'}."
            )
        super().__init__(
            path, RecordingFile(format=1, model=settings.model, exchanges=[]), settings
        )
        self._sent: list[Request] = []

    def replay(self, request: Request) -> None:
        if isinstance(request.body, str):
            raise self.note("Nothing was recorded. A request must be JSON, and this is an upload.")
        self._sent.append(request)

    def received(self, request: Request, response: httpx2.Response, url: str) -> None:
        exchange = Exchange.received(request, response, url)
        if exchange.why_unrecordable:
            raise CourseError(exchange.why_unrecordable)
        self.file.exchanges.append(exchange)

    def failed(self, error: BaseException) -> None:
        self.note(f"Nothing was recorded. {str(error) or 'A request was cancelled.'}")

    def finish(self) -> None:
        # Identical requests get their replies in the order of asking, not of finishing.
        order = {id(request): number for number, request in enumerate(self._sent)}
        self.file.exchanges.sort(key=lambda exchange: order[id(exchange.request)])
        if self.file.exchanges:
            self.file.save(self.path, *self.settings.secrets)
        else:
            self.path.unlink(missing_ok=True)


def _exactly(request: Request) -> str:
    return json.dumps(request.model_dump(), sort_keys=True)


def _is_like(asked: str, recorded: str) -> bool:
    """The key was taken out of the recording, and replay does not know it. Any word fits there."""
    if HIDDEN not in recorded:
        return asked == recorded
    return bool(re.fullmatch(r'[^"\s]*'.join(map(re.escape, recorded.split(HIDDEN))), asked))
