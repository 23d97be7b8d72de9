"""Answers in progress, and the streams that report on them."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi.responses import StreamingResponse

from helpers.calling.assistant import Event, Reply

from .database import Json
from .visit import Visit

FAILED = "The assistant could not finish its answer. The server's log says why."

log = logging.getLogger(__name__)


class Turns:
    """Each answer is a task of its own, so it is finished and saved even if nobody listens."""

    def __init__(self) -> None:
        self.running: dict[int, asyncio.Task[None]] = {}

    def start(self, visit: Visit, answer: Callable[[], Awaitable[Reply]]) -> StreamingResponse:
        events: asyncio.Queue[Json | None] = asyncio.Queue()

        def on_event(event: Event) -> None:
            if event.kind == "text":
                events.put_nowait({"kind": "text", "text": event.text})
            elif event.kind == "call":
                events.put_nowait({"kind": "call", "name": event.name})

        async def work() -> None:
            try:
                try:
                    reply = await answer()
                finally:
                    visit.save()  # after a failure too: a tool may have run before it
                events.put_nowait({"kind": "end", "stop": reply.stop})
            except Exception:
                log.exception("A turn of user %s failed.", visit.user)
                events.put_nowait({"kind": "error", "text": FAILED})
            finally:
                del self.running[visit.user]
                events.put_nowait(None)

        async def lines() -> AsyncIterator[str]:
            while event := await events.get():
                yield json.dumps(event) + "\n"

        visit.assistant.on_event = on_event
        self.running[visit.user] = asyncio.create_task(work())
        return StreamingResponse(lines(), media_type="application/x-ndjson")
