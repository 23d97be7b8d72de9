"""`connect`, the first line of every lesson, and the banner that it shows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import openai

from helpers.replay.clients import Http, open_clients
from helpers.replay.journal import Journal
from helpers.replay.notes import STANDING
from helpers.replay.policy import Policy
from helpers.replay.recordings import Recording, recording_path
from helpers.replay.settings import IN_BROWSER, Run, Settings, current_run, load_settings
from helpers.teaching.views import Notes, panel, present
from toolcalling import Assistant, AsyncAssistant, CourseError
from toolcalling.plumbing import body_of
from toolcalling.text import as_dict

if TYPE_CHECKING:
    import requests

_COLOURS = {"replay": "blue", "explore": "green", "live": "amber"}


@dataclass(frozen=True)
class Lesson:
    name: str
    mode: str  # "replay", "explore" or "live"
    model: str
    client: openai.OpenAI = field(repr=False)
    async_client: openai.AsyncOpenAI = field(repr=False)
    _http: Http = field(repr=False)
    banner: tuple[str, list[str]] = field(repr=False, compare=False)  # its title and lines
    _policy: Policy = field(repr=False)

    @property
    def http(self) -> "requests.Session":
        """For any other request, such as the weather's."""
        return self._http()

    @property
    def live(self) -> bool:
        """Whether anything can be asked, as it can in explore mode too."""
        return self.mode != "replay"

    def questions(self, assistant: Assistant | AsyncAssistant, stream: bool = False) -> list[str]:
        """What this assistant can be asked next in replay."""
        tools = [tool.as_chat() for tool in assistant.tools] or None
        return self._policy.recording.questions_after(
            assistant.messages, tools=tools, stream=stream or None
        )

    def traffic(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """The latest requests to the model and their responses, as JSON, but for streams."""
        return [
            (as_dict(request.body), as_dict(body_of(response)))
            for request, response in self._policy.traffic
            if response.is_success and not as_dict(request.body).get("stream")
        ]


_latest: Lesson | None = None


def connect(name: str) -> Lesson:
    """Read the settings, say where replies will come from, and hand over the clients."""
    global _latest
    _latest = open_lesson(name, Notes(STANDING).add)
    present(panel(*_latest.banner, _COLOURS[_latest.mode]))
    return _latest


def latest_lesson() -> Lesson | None:
    """The one whose banner was shown last."""
    return _latest


def open_lesson(name: str, notify: Callable[[str], None]) -> Lesson:
    settings = load_settings()
    policy = lesson_policy(name, settings, notify)
    clients, said = open_clients(policy), banner(policy.recording, settings)
    return Lesson(name, policy.run.mode, policy.model, *clients, said, policy)


def lesson_policy(name: str, settings: Settings, notify: Callable[[str], None]) -> Policy:
    run = current_run() or Run(settings.mode)
    path = recording_path(name)
    journal = Journal(Path(run.journal), name, settings.secrets) if run.journal else None
    if run.recordings:
        path = Path(run.recordings, path.name)
    if run.mode == "replay" and not path.exists():
        known = ", ".join(sorted(other.stem for other in path.parent.glob("*.json")))
        advice = f"For a new lesson, make it with `course record {name}`."
        if IN_BROWSER:
            advice = "For a notebook of your own, press Connect a model, and run this again."
        raise CourseError(
            f"There is no data/recordings/{name}.json. {advice} These are recorded: {known}."
        )
    return Policy(Recording.load(path), run, settings, journal, notify, name)


def banner(recording: Recording, settings: Settings) -> tuple[str, list[str]]:
    where = f"{settings.model} at {settings.server}"
    if settings.mode == "live":
        weather = "OpenWeather" if settings.openweather_key else "Open-Meteo"
        title, lines = f"Live: {where}", [*_options(settings), f"Weather: {weather}."]
    elif settings.mode == "explore" and settings.has_server:
        title = f"Explore: what is recorded replays, and anything new goes to {where}"
        lines = [*_contents(recording), *_options(settings)]
    elif settings.mode == "explore":
        title = "Explore, with no server: only what is recorded will work"
        lines = [*_contents(recording), "For a model, start with `course lab --model`."]
    else:
        title, lines = "Replay: no key, no network, no cost", _contents(recording)
    if settings.mode == "live" and (pinned := recording.counts()["pinned"]):
        lines.append(f"Pinned replies, which replay in live mode too: {pinned}.")
    return title, [*lines, *settings.warnings]


def _options(settings: Settings) -> list[str]:
    options = [f"{k}={v}" for k, v in settings.model_options(settings.model).items()]
    if (limit := settings.token_limit_name(settings.model)) != "max_completion_tokens":
        options.append(f"max_completion_tokens is sent as {limit}")
    return [f"For this model and server: {'; '.join(options)}."] if options else []


def _contents(recording: Recording) -> list[str]:
    counts = recording.counts()
    dates: dict[str, set[str]] = defaultdict(set)
    for exchange in recording:
        if (source := exchange.source).kind == "recorded" and exchange.request.is_for_model:
            dates[f"{source.model} on {source.server}"].add(str(source.date))
    sources = sorted(f"{who}, {_span(sorted(days))}" for who, days in dates.items())
    origin = f" ({'; '.join(sources)})" if sources else ""
    lines = [
        f"Model replies: {counts['recorded']} recorded{origin}, {counts['scripted']} scripted."
    ]
    if counts["recorded weather"]:
        lines.append(f"Weather responses: {counts['recorded weather']} recorded.")
    if counts["scripted weather"]:
        lines.append(f"Weather responses: {counts['scripted weather']} scripted sample values.")
    return lines


def _span(days: list[str]) -> str:
    return f"{days[0]} to {days[-1]}" if len(days) > 2 else " and ".join(days)
