"""`connect`: the first line of every lesson."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import openai

from helpers.replay.clients import Http, open_clients
from helpers.replay.lessons import banner, lesson_policy
from helpers.replay.notes import STANDING
from helpers.replay.policy import Policy
from helpers.replay.settings import load_settings
from helpers.teaching.views import Notes, panel, present
from toolcalling.assistant import BaseAssistant
from toolcalling.text import as_dict
from toolcalling.wire.bodies import body_of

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

    def questions(self, assistant: BaseAssistant, stream: bool = False) -> list[str]:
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
    policy = lesson_policy(name, settings := load_settings(), notify)
    clients, said = open_clients(policy), banner(policy.recording, settings)
    return Lesson(name, policy.run.mode, policy.model, *clients, said, policy)
