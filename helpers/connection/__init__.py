"""Where replies come from: a recording, or a live server. Start with `tape.py`."""

from dataclasses import replace

import httpx2
import openai
import requests

from helpers.connection.settings import Settings, load_settings
from helpers.errors import CourseError
from helpers.replay.tape import Tape
from helpers.replay.transports import TapeAdapter, TapeTransport

_latest: tuple[requests.Session, Settings] | None = None


def open_clients(tape: Tape) -> tuple[openai.OpenAI, requests.Session]:
    global _latest
    settings = tape.settings
    client = openai.OpenAI(
        api_key=(settings.live and settings.api_key) or "none",
        base_url=settings.base_url if settings.live else "https://replay.invalid/v1",
        http_client=httpx2.Client(transport=TapeTransport(tape), trust_env=False),
        max_retries=0,  # `Server` retries, because it knows which failures are worth it
    )
    http = requests.Session()
    http.trust_env = settings.live
    for scheme in ("http://", "https://"):
        http.mount(scheme, TapeAdapter(tape))
    # A recording has to replay for people with no key, so its weather is Open-Meteo's.
    keyless = tape.is_recording or not settings.live
    _latest = http, replace(settings, openweather_key=None) if keyless else settings
    return client, http


def current_web() -> tuple[requests.Session, Settings]:
    """The session of the latest `connect`, or an ordinary one in a live script."""
    if _latest:
        return _latest
    settings = load_settings()
    if not settings.live:
        raise CourseError(
            'Nothing is connected. Call connect("03_tools") to replay that lesson\'s weather, '
            "or set COURSE_MODE=live for today's."
        )
    return requests.Session(), settings
