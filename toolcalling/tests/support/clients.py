"""Ask through each of the SDK's clients, and get the response's JSON."""

import asyncio

from support.chat_wire import HELLO


def by_sdk(lesson, **body):
    body = {"model": lesson.model, "messages": HELLO, **body}
    answer = lesson.client.chat.completions.create(**body)
    return [event.to_dict() for event in answer] if body.get("stream") else answer.to_dict()


def by_async_sdk(lesson, **body):
    async def ask():
        answer = await lesson.async_client.chat.completions.create(**body)
        return (
            [event.to_dict() async for event in answer] if body.get("stream") else answer.to_dict()
        )

    body = {"model": lesson.model, "messages": HELLO, **body}
    return asyncio.run(ask())
