"""Answers in progress, and the streams that report on them."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack

from fastapi.responses import StreamingResponse

from helpers.overflow import is_too_long
from toolcalling import Reply

from .database import Json
from .visit import Visit

FAILED = "The assistant could not finish its answer. The server's log says why."
TOO_LONG = "That is more than the assistant can read at once. Ask something shorter."

log = logging.getLogger(__name__)


class Turns:
    """Each answer is a task of its own, so it is finished and saved even if nobody listens."""

    def __init__(self) -> None:
        self.running: set[asyncio.Task[None]] = set()

    def start(
        self, visit: Visit, answer: Callable[[], Awaitable[Reply]], lock: ExitStack
    ) -> StreamingResponse:
        events: asyncio.Queue[Json | None] = asyncio.Queue()

        async def work() -> None:
            try:
                with lock:
                    reply = await answer()
                events.put_nowait({"kind": "end", "stop": reply.stop})
            except Exception as error:
                log.exception("A turn of user %s failed.", visit.user)
                text = TOO_LONG if is_too_long(error) else FAILED
                events.put_nowait({"kind": "error", "text": text})
            finally:
                events.put_nowait(None)

        async def lines() -> AsyncIterator[str]:
            while event := await events.get():
                yield json.dumps(event) + "\n"

        visit.tell = events.put_nowait
        task = asyncio.create_task(work())
        self.running.add(task)
        task.add_done_callback(self.running.discard)
        return StreamingResponse(lines(), media_type="application/x-ndjson")
