"""A scripted server that fails on cue, for a real SDK client to retry against. It is in memory."""

import json
from collections.abc import Iterable
from typing import Any

import httpx2

from toolcalling.plumbing import OFFLINE_URL
from toolcalling.testing import FakeModel, Said

TOO_MANY_REQUESTS, TIMEOUT = 429, "timeout"


class BusyServer:
    """Each step is 429, "timeout", or a `FakeModel`'s reply. It refuses what a FakeModel does."""

    url = OFFLINE_URL

    def __init__(self, script: Iterable[Said | int]) -> None:
        self._steps = list(script)
        self._model = FakeModel(s for s in self._steps if not isinstance(s, int) and s != TIMEOUT)
        self.log: list[dict[str, Any]] = []
        self.http = httpx2.Client(transport=httpx2.MockTransport(self._handle), trust_env=False)

    def _handle(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        step = self._steps[len(self.log)] if len(self.log) < len(self._steps) else None
        if step == TIMEOUT:
            self._note(request, "timeout")
            raise httpx2.ReadTimeout("A scripted timeout.", request=request)
        if step == TOO_MANY_REQUESTS:
            self._note(request, "429")
            error = {"message": "A scripted rate limit.", "code": "rate_limit_exceeded"}
            # The SDK waits for as long as this header says.
            return httpx2.Response(429, headers={"retry-after-ms": "1"}, json={"error": error})
        reply = self._model.client.chat.completions.create(**body)
        self._note(request, "a call" if reply.choices[0].message.tool_calls else "an answer")
        return httpx2.Response(200, json=reply.to_dict())

    def _note(self, request: httpx2.Request, outcome: str) -> None:
        retry = int(request.headers["x-stainless-retry-count"])
        self.log.append(
            {
                "sent by": f"the SDK, retry {retry}" if retry else "our loop",
                "messages": len(json.loads(request.content)["messages"]),
                "scripted outcome": outcome,
            }
        )
