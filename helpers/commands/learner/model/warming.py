"""Have llama-server read the lessons' tools ahead of time. That is most of a first question."""

import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx2

from helpers.replay.folder import data_file
from helpers.replay.recordings import Recording
from toolcalling import CourseError
from toolcalling.plumbing import functions_to_tools, is_legacy
from toolcalling.text import as_dict

STEP = 16  # tokens: the longest prefix that a real question can share
_ROOM = 6000  # tokens; more would push the first lessons out of the cache


async def warm(llama: httpx2.AsyncClient, wait_for_a_lull: Callable[[], Awaitable[None]]) -> None:
    async def post(path: str, **body: Any) -> Any:
        await wait_for_a_lull()
        return (await llama.post(path, json=body)).raise_for_status().json()

    read = 0
    with suppress(httpx2.HTTPError):  # a model whose template takes no tools has none to read
        for opening in openings():
            prompt = (await post("/apply-template", **opening))["prompt"]
            tokens = (await post("/tokenize", content=prompt, add_special=True))["tokens"]
            if (read := read + len(tokens)) > _ROOM:
                return
            for start in range(0, len(tokens), STEP):
                await post("/completion", prompt=tokens[: start + STEP], n_predict=1)


def openings() -> Iterator[dict[str, Any]]:
    """For each lesson, a first request with the instructions and tools that it uses most."""
    seen = set()
    for path in sorted(data_file("recordings").glob("*.json")):
        uses = defaultdict(list)
        with suppress(CourseError):  # the lesson itself will say what is wrong with its recording
            for exchange in Recording.load(path):
                body = as_dict(exchange.request.body)
                body = functions_to_tools(body) if is_legacy(body) else body
                if body.get("tools") and body.get("messages") and not exchange.pinned:
                    told = [m for m in body["messages"] if m["role"] in ("system", "developer")]
                    opening = {
                        "messages": body["messages"][: len(told) + 1],
                        "tools": body["tools"],
                    }
                    uses[json.dumps([told, body["tools"]])].append(opening)
        if uses and (most := max(uses, key=lambda each: len(uses[each]))) not in seen:
            seen.add(most)
            yield uses[most][0]
