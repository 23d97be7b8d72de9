"""The real clients, with the layers under them: client, replay, live, network."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakSet

import httpx2
import openai

from helpers.replay.policy import Policy
from helpers.replay.settings import IN_BROWSER, Settings, load_settings
from toolcalling import CourseError
from toolcalling.plumbing import (
    OFFLINE_URL,
    TIMEOUT_LABEL,
    LiveTransport,
    ReplayTransport,
    clients_over,
    parsed,
    timeout_of,
)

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
        from helpers.replay.web import ReplayAdapter, WebAdapter, session_over

        adapter = ReplayAdapter(transport, policy, base_url, WebAdapter(settings.timeout))
        return session_over(adapter, trust_env=sends)

    for earlier in _policies:  # or an old client could still send under a Replay banner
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


def follow_the_form(policy: Policy) -> None:
    """Take the browser form's latest settings, but never leave replay without a `connect`."""
    if IN_BROWSER and policy.settings.live and (now := load_settings()).live:
        policy.settings = now


class FollowingTransport(ReplayTransport):
    """A client keeps the address and timeout that it was made with, and a cell keeps the model."""

    policy: Policy

    def __init__(self, policy: Policy, live: LiveTransport) -> None:
        super().__init__(policy, live)
        self._first = self._latest = policy.settings

    def respond(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return super().respond(self._up_to_date(request))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await super().handle_async_request(self._up_to_date(request))

    def _up_to_date(self, request: httpx2.Request) -> httpx2.Request:
        follow_the_form(self.policy)
        first, now = self._first, self.policy.settings
        if now != self._latest:
            self._latest, self.live = now, LiveTransport(now, self.policy.notify)

        # These are changed in place, because an assistant reads them too.
        request.extensions[TIMEOUT_LABEL] = now.label("COURSE_TIMEOUT in .env")
        if request.extensions.get("timeout") == timeout_of(first).as_dict():
            request.extensions["timeout"] = timeout_of(now).as_dict()

        url, content = str(request.url), request.content
        if url.startswith(f"{first.base_url}/"):
            url = now.base_url + url.removeprefix(first.base_url)
        body = parsed(content)
        if isinstance(body, dict) and body.get("model") == first.model:
            content = json.dumps(body | {"model": now.model}).encode()
        headers = {k: v for k, v in request.headers.items() if k not in ("host", "content-length")}
        return httpx2.Request(
            request.method, url, headers=headers, content=content, extensions=request.extensions
        )
