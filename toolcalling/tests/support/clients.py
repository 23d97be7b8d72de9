"""Ask through each of the SDK's clients, and get the response's JSON."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

from support.chat_wire import HELLO

from toolcalling.plumbing import (
    LiveTransport,
    ReplayPolicy,
    ReplayTransport,
    clients_over,
    load_model_settings,
)


def by_sdk(live, **body):
    body = {"model": live.model, "messages": HELLO, **body}
    answer = live.client.chat.completions.create(**body)
    return [event.to_dict() for event in answer] if body.get("stream") else answer.to_dict()


def by_async_sdk(live, **body):
    async def ask():
        answer = await live.async_client.chat.completions.create(**body)
        return (
            [event.to_dict() async for event in answer] if body.get("stream") else answer.to_dict()
        )

    body = {"model": live.model, "messages": HELLO, **body}
    return asyncio.run(ask())


class _SendsEverything(ReplayPolicy):
    def replay(self, request):
        return None


def live_clients():
    """Clients for the server that the settings name. What the transport notices is printed."""
    settings = load_model_settings(Path.cwd())
    transport = ReplayTransport(_SendsEverything(), LiveTransport(settings, print))
    client, async_client = clients_over(transport, settings, settings.base_url, settings.api_key)
    return SimpleNamespace(model=settings.model, client=client, async_client=async_client)
