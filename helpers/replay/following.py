"""In a browser, an edit in the model's form applies to the next request, with no new `connect`."""

import json

import httpx2

from helpers.replay.policy import Policy
from helpers.replay.settings import IN_BROWSER, load_settings
from toolcalling.live.clients import timeout_of
from toolcalling.live.transport import LiveTransport
from toolcalling.replay import ReplayTransport
from toolcalling.wire.bodies import parsed
from toolcalling.wire.guard import TIMEOUT_LABEL


def follow_the_form(policy: Policy) -> None:
    """The mode never follows it: nothing may be sent under a banner that says Replay."""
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
        if isinstance(body := parsed(content), dict) and body.get("model") == first.model:
            content = json.dumps(body | {"model": now.model}).encode()
        headers = {k: v for k, v in request.headers.items() if k not in ("host", "content-length")}
        return httpx2.Request(
            request.method, url, headers=headers, content=content, extensions=request.extensions
        )
