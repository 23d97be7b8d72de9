"""For each request: replay it, or send it, and perhaps keep what comes back."""

import threading
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path

from helpers.connection.run import Run
from helpers.connection.settings import Settings, host_of
from helpers.errors import CourseError
from helpers.live.bridges import tools_to_functions
from helpers.live.server import Server
from helpers.replay.exchanges import Answer, Exchange, Request, Response, Source
from helpers.replay.misses import explain_miss
from helpers.replay.recordings import Recording, recording_path
from helpers.text import hide

BRIDGE_NOTES = {
    "functions": "Bridge on: the server lacks the legacy API, so this exchange was translated.",
    "named_choice": "Bridge on: the server cannot force a call by name, so it was offered only "
    "that function, and told to make a call.",
}


class Tape:
    def __init__(
        self, name: str, settings: Settings, notify: Callable[[str], None], run: Run
    ) -> None:
        self.name, self.settings, self.notify = name, settings, notify
        self.server = Server(settings) if settings.live else None
        path = recording_path(name)
        staged = Path(run.stage, path.name) if run.stage else None
        self.recording_file = staged if staged and not settings.live else path
        self.recording = Recording.load(self.recording_file)
        self._run = run
        self._new_path = staged if settings.live else None
        self._new = Recording()
        self._lock = threading.Lock()
        if self._new_path:
            self._new = Recording.load(self._new_path)
            self._save(*(exchange for exchange in self.recording if exchange.pinned))

    @property
    def is_recording(self) -> bool:
        return self._new_path is not None

    def answer(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        content: bytes,
        fetch: Callable[[], Answer] | None = None,
    ) -> Answer:
        """`fetch` sends a request that is not for the model, such as one for the weather."""
        request = Request.of(method, url, content)
        found = self.recording.find(request)
        # While recording, a repeat gets its first answer again, as it will in replay.
        if repeat := self._new.find(request):
            return self._replay(repeat)
        must_replay = self._run.keep_weather and not request.is_for_model
        if found and (not self.server or found.pinned or must_replay or self._run.keep_replies):
            self._save(found)
            return self._replay(found)
        if not self.server or must_replay:
            miss = explain_miss(request, self.recording, self.name)
            raise CourseError(hide(miss, *self.settings.secrets))

        source = Source(kind="recorded", server=host_of(url), date=date.today().isoformat())
        if fetch and not request.is_for_model:
            return self._kept(source, request, fetch())
        body, source.bridges = self.server.adapt(request.body)
        answer = self.server.send(method, url, headers, body)
        source.model = body.get("model") if isinstance(body, dict) else None
        source.server = self.server.name
        answer = self._kept(source, request, answer)
        if not source.bridges:
            return answer
        response = Response.of(answer.status, answer.content_type, b"".join(answer.chunks))
        return self._replay(Exchange(source=source, request=request, response=response))

    def _replay(self, exchange: Exchange) -> Answer:
        scripted = exchange.source.kind == "scripted"
        if not exchange.request.is_for_model:
            if scripted:
                self.notify("Sample weather: these values are scripted, not observed.")
        elif exchange.pinned:
            origin = "scripted" if scripted else f"recorded from {exchange.source.model}"
            self.notify(f"Pinned reply, {origin}: it replays in live mode too.")
        elif scripted:
            self.notify("Scripted reply: an example in the documented shape, not a real model's.")
        for bridge in exchange.source.bridges:
            self.notify(BRIDGE_NOTES[bridge])
        if "functions" in exchange.source.bridges:
            return tools_to_functions(exchange.response).answer()
        return exchange.response.answer()

    def _kept(self, source: Source, request: Request, answer: Answer) -> Answer:
        if not self.is_recording:
            return answer
        # Read to the end first: a client may stop listening before a stream is over.
        content = b"".join(answer.chunks)
        response = Response.of(answer.status, answer.content_type, content)
        exchange = Exchange(source=source, request=request, response=response)
        if not request.is_for_model and (answer.status == 429 or answer.status >= 500):
            raise CourseError(f"{source.server} failed (HTTP {answer.status}). Record again later.")
        self._save(exchange)
        return Answer(answer.status, answer.content_type, [content])

    def _save(self, *exchanges: Exchange) -> None:
        if self._new_path:
            with self._lock:
                for exchange in exchanges:
                    self._new.add(exchange)
                self._new.save(self._new_path, self.settings.secrets)
