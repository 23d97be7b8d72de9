"""The real clients, with the layers under them: client, replay, live, network."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakSet

import openai

from helpers.replay.following import FollowingTransport, follow_the_form
from helpers.replay.policy import Policy
from helpers.replay.settings import IN_BROWSER, Settings, load_settings
from toolcalling import CourseError
from toolcalling.live.clients import clients_over
from toolcalling.live.settings import OFFLINE_URL
from toolcalling.live.transport import LiveTransport
from toolcalling.replay import ReplayTransport

if TYPE_CHECKING:
    import requests

Http = Callable[[], "requests.Session"]  # made at first use, since most lessons have none

_current: tuple[Policy, Http] | None = None
_policies: WeakSet[Policy] = WeakSet()


def open_clients(policy: Policy) -> tuple[openai.OpenAI, openai.AsyncOpenAI, Http]:
    global _current
    settings, sends = policy.settings, policy.run.mode != "replay"
    if policy.run.mode == "live":
        settings.require_server()
    kind = FollowingTransport if IN_BROWSER else ReplayTransport
    transport = kind(policy, LiveTransport(settings, policy.notify))
    base_url = settings.base_url if sends else OFFLINE_URL

    @cache
    def http() -> "requests.Session":
        from helpers.replay.adapter import ReplayAdapter
        from helpers.replay.web import WebAdapter, session_over

        adapter = ReplayAdapter(transport, policy, base_url, WebAdapter(settings.timeout))
        return session_over(adapter, trust_env=sends)

    for earlier in _policies:  # or one could go on spending money under a Replay banner
        follow_the_form(earlier)
        earlier.is_retired |= _destination(earlier) != _destination(policy)
    _policies.add(policy)
    _current = policy, http  # for the weather function, which takes no client
    return *clients_over(transport, settings, base_url, settings.api_key if sends else None), http


def current_web() -> tuple["requests.Session", Settings]:
    """The session of the latest `connect`, or an ordinary one in a live script."""
    from helpers.replay.web import WebAdapter, session_over

    if _current:
        policy, http = _current
        follow_the_form(policy)
        if policy.run.mode == "live" and not policy.is_recording:
            return http(), policy.settings
        # A recording has to replay for people with no key, so its weather is Open-Meteo's.
        return http(), replace(policy.settings, openweather_key=None)
    settings = load_settings()
    if not settings.live:
        how = "press Connect a model" if IN_BROWSER else "set COURSE_MODE=live"
        raise CourseError(
            'Nothing is connected. Call connect("03_tools") to replay that lesson\'s weather, '
            f"or {how} for today's."
        )
    return session_over(WebAdapter(settings.timeout)), settings


def _destination(policy: Policy) -> object:
    mode, settings = policy.run.mode, policy.settings
    return mode if mode == "replay" else (mode, replace(settings, origins={}, warnings=()))
