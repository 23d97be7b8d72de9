"""`connect`: the first line of every lesson."""

from collections.abc import Callable
from dataclasses import dataclass, field

import openai
import requests

from helpers.calling.assistant import Assistant
from helpers.connection import open_clients
from helpers.connection.run import Run, current_run
from helpers.connection.settings import Settings, load_settings
from helpers.errors import CourseError
from helpers.replay.recordings import Recording, recording_path
from helpers.replay.tape import Tape
from helpers.teaching.views import Notes, panel, present


@dataclass(frozen=True)
class Lesson:
    name: str
    live: bool
    model: str
    client: openai.OpenAI = field(repr=False)
    http: requests.Session = field(repr=False)
    _recording: Recording = field(repr=False)

    def questions(self, assistant: Assistant, stream: bool = False) -> list[str]:
        """What this assistant can be asked next in replay."""
        tools = [tool.as_chat() for tool in assistant.tools] or None
        return self._recording.questions_after(
            assistant.messages, tools=tools, stream=stream or None
        )


def connect(name: str) -> Lesson:
    """Read the settings, say where replies will come from, and hand over the clients."""
    settings = load_settings()
    lesson = open_lesson(name, settings, Notes().add)
    title, lines = describe(lesson, settings)
    present(panel(title, lines, "amber" if settings.live else "blue"))
    return lesson


def open_lesson(
    name: str, settings: Settings, notify: Callable[[str], None], run: Run | None = None
) -> Lesson:
    tape = Tape(name, settings, notify, run or current_run() or Run(settings.mode))
    if not settings.live and not tape.recording_file.exists():
        known = ", ".join(sorted(path.stem for path in recording_path(name).parent.glob("*.json")))
        raise CourseError(
            f"There is no data/recordings/{name}.json. For a new lesson, make it with "
            f"`course record {name}`. These are recorded: {known}."
        )
    client, http = open_clients(tape)
    model = settings.model if settings.live else "replay"
    return Lesson(name, settings.live, model, client, http, tape.recording)


def describe(lesson: Lesson, settings: Settings) -> tuple[str, list[str]]:
    counts = lesson._recording.counts()
    if settings.live:
        title = f"Live: {settings.model} at {settings.server}"
        options = [f"{k}={v}" for k, v in settings.model_options(settings.model).items()]
        if (limit := settings.token_limit_name(settings.model)) != "max_completion_tokens":
            options.append(f"max_completion_tokens is sent as {limit}")
        lines = [f"For this model and server: {'; '.join(options)}."] if options else []
        lines.append(f"Weather: {'OpenWeather' if settings.openweather_key else 'Open-Meteo'}.")
    else:
        title = "Replay: no key, no network, no cost"
        sources = {
            f"{source.model} on {source.server}, {source.date}"
            for exchange in lesson._recording
            if (source := exchange.source).kind == "recorded" and exchange.request.is_for_model
        }
        origin = f" ({'; '.join(sorted(sources))})" if sources else ""
        lines = [
            f"Model replies: {counts['recorded']} recorded{origin}, {counts['scripted']} scripted."
        ]
        if counts["bridged"]:
            lines.append(f"Recorded through a bridge, where the cell says so: {counts['bridged']}.")
        if counts["recorded weather"]:
            lines.append(f"Weather responses: {counts['recorded weather']} recorded.")
        if counts["scripted weather"]:
            lines.append(f"Weather responses: {counts['scripted weather']} scripted sample values.")
    if counts["pinned"]:
        lines.append(f"Pinned failures, which replay in live mode too: {counts['pinned']}.")
    return title, [*lines, *settings.warnings]
