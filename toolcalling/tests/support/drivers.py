"""Both assistants behind one plain face, so that each test of the loop runs on both."""

import asyncio
import json

import httpx2
import openai
from support.chat_wire import KEY, assert_legal
from support.responses_wire import assert_legal_items

from toolcalling import Assistant, AsyncAssistant


class Awaiting(AsyncAssistant):
    def ask(self, *arguments, **options):
        return to_the_end(super().ask(*arguments, **options))

    def resume(self, *arguments, **options):
        return to_the_end(super().resume(*arguments, **options))


def to_the_end(coroutine):
    async def caught():
        try:
            return await coroutine
        except KeyboardInterrupt as interrupt:  # which would otherwise stop the event loop
            return interrupt

    if isinstance(outcome := asyncio.run(caught()), KeyboardInterrupt):
        raise outcome
    return outcome


DRIVERS = {"sync": Assistant, "async": Awaiting}


class Packets(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    """A body that is still arriving."""

    def __init__(self, packets):
        self.packets, self.closed = packets, False

    def __iter__(self):
        yield from self.packets

    async def __aiter__(self):
        for packet in self.packets:
            yield packet

    def close(self):
        self.closed = True

    async def aclose(self):
        self.closed = True


def client_for(driver, script, key=KEY, **options):
    """A real SDK client that is given these replies in turn. It checks each request's history."""
    script, sent = iter(script), []

    def handle(request):
        sent.append(json.loads(request.content))
        if request.url.path == "/responses":
            assert_legal_items(sent[-1])
        else:
            assert_legal(sent[-1]["messages"])
            assert all("response_items" not in message for message in sent[-1]["messages"])
        step = next(script, None)
        assert step is not None, "one request too many"
        step = step(sent[-1]) if callable(step) else step
        if isinstance(step, BaseException):
            raise step
        if isinstance(step, httpx2.Response):
            return step
        if isinstance(step, bytes):
            return httpx2.Response(200, content=step, headers={"content-type": "text/event-stream"})
        if isinstance(step, Packets):
            return httpx2.Response(200, stream=step)
        return httpx2.Response(200, content=json.dumps(step).encode())

    is_async = issubclass(driver, AsyncAssistant)
    sdk, http = (
        (openai.AsyncOpenAI, httpx2.AsyncClient) if is_async else (openai.OpenAI, httpx2.Client)
    )
    http = http(transport=httpx2.MockTransport(handle), trust_env=False)
    url = "http://fake.invalid"
    return sdk(api_key=key, base_url=url, http_client=http, max_retries=0, **options), sent


def results(assistant):
    return [json.loads(m["content"]) for m in assistant.messages if m["role"] == "tool"]
