"""A lesson's exchanges, as one JSON file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from helpers.replay.folder import data_file
from toolcalling import CourseError
from toolcalling.plumbing import Exchange, RecordingFile, Request

_WEATHER_PATHS = ("/v1/search", "/v1/forecast", "/geo/1.0/direct", "/data/2.5/weather")


def recording_path(name: str) -> Path:
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise CourseError(f"{name!r} is not a lesson's name. Use one such as '03_tools'.")
    return data_file("recordings") / f"{name}.json"


def is_for_weather(request: Request) -> bool:
    return request.path.endswith(_WEATHER_PATHS)


class Recording:
    def __init__(self, exchanges: Iterable[Exchange] = ()) -> None:
        self._exchanges: list[Exchange] = []
        self._by_request: dict[str, list[Exchange]] = {}  # one for each model that was asked
        for exchange in exchanges:
            self.add(exchange)

    @classmethod
    def load(cls, path: Path) -> "Recording":
        return cls(RecordingFile.load(path).exchanges)

    def __iter__(self) -> Iterator[Exchange]:
        return iter(list(self._exchanges))

    def __contains__(self, exchange: Exchange) -> bool:
        return any(e.request.model == exchange.request.model for e in self._like(exchange.request))

    def add(self, exchange: Exchange) -> None:
        """If the request is here already, its first response is kept."""
        if exchange not in self:
            self._exchanges.append(exchange)
            self._by_request.setdefault(exchange.request.key(), []).append(exchange)

    def find(self, request: Request) -> Exchange | None:
        """The exchange with the model that the request names, or else with the lesson's own."""
        return min(
            self._like(request),
            key=lambda found: (found.request.model != request.model, found.by_name),
            default=None,
        )

    def save(self, path: Path) -> None:
        RecordingFile(format=1, exchanges=list(self)).save(path)

    def counts(self) -> Counter[str]:
        """Model replies that are recorded, scripted, pinned or bridged, and other responses."""
        counts: Counter[str] = Counter()
        for exchange in self:
            if exchange.request.is_for_model:
                counts[exchange.source.kind] += 1
                counts["pinned"] += exchange.pinned
                counts["bridged"] += bool(exchange.source.bridges)
            else:
                what = "weather" if is_for_weather(exchange.request) else "other"
                counts[f"{exchange.source.kind} {what}"] += 1
        return counts

    def questions_after(self, messages: list[dict[str, Any]], **fields: Any) -> list[str]:
        """The questions recorded next in this conversation, in requests with these fields."""
        questions = []
        for exchange in self:
            body = exchange.request.body
            if isinstance(body, dict) and all(body.get(k) == v for k, v in fields.items()):
                *before, last = body.get("messages") or [{}]
                if before == messages and last.get("role") == "user":
                    questions.append(last["content"])
        return list(dict.fromkeys(questions))

    def _like(self, request: Request) -> list[Exchange]:
        """Files from release 1.2 may hold a parameter such as `pin`, and differ by it alone."""
        sent = (request.query | request.secret_query).items()
        found = self._by_request.get(request.key(), [])
        return [exchange for exchange in found if exchange.request.query.items() <= sent]
