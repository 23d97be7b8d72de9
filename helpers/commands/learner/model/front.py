"""The address that learners use. It asks for the key, passes `/v1` on, and may serve a site too.

It sends no CORS headers, so a browser lets no page ask the model but those of that site.
"""

import json
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from secrets import compare_digest

import anyio
import httpx2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from helpers.commands.learner.model.warming import warm
from helpers.commands.shared.on_demand import user_cache
from toolcalling.plumbing import parsed
from toolcalling.text import as_dict

CAP = 600  # tokens, for a request that names no cap of its own
PLACES = 32  # in the queue, which llama-server keeps
RETRY_AFTER = 30
_LULL = 5  # seconds, so that the requests of one round trip count as one question
_PASSED_BACK = (b"content-type", b"server")


def app(llama: httpx2.AsyncClient, key: str, site: str | None, warms: bool) -> Starlette:
    relay = Relay(llama, key)

    async def health(_: Request) -> Response:
        return Response(status_code=200 if await relay.is_ready() else 503)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            if warms:
                tasks.start_soon(warm, llama, relay.wait_for_a_lull)
            yield
            tasks.cancel_scope.cancel()

    pages = [Mount("/", StaticFiles(directory=site, html=True))] if site else []
    return Starlette(
        routes=[Route("/health", health), Mount("/v1", relay), *pages], lifespan=lifespan
    )


class Relay:
    def __init__(self, llama: httpx2.AsyncClient, key: str) -> None:
        self._llama, self._key = llama, key.encode()
        self._asking, self._busy_until = 0, 0.0

    async def is_ready(self) -> bool:
        try:
            return (await self._llama.get("/health")).is_success
        except httpx2.TransportError:
            return False

    async def wait_for_a_lull(self) -> None:
        while not await self.is_ready() or self._asking or time.monotonic() < self._busy_until:
            await anyio.sleep(0.5)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if refusal := self._refusal(request):
            await refusal(scope, receive, send)
        elif request.method == "GET":
            await self._pass_on(request, send)
        else:
            self._asking += 1
            try:
                await self._pass_on(request, send)
            finally:
                self._asking -= 1
                self._busy_until = time.monotonic() + _LULL

    def _refusal(self, request: Request) -> Response | None:
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        given = (bearer, request.headers.get("x-api-key", ""))  # the second is Anthropic's way
        if not any(compare_digest(key.encode("latin-1"), self._key) for key in given):
            return _error(401, "invalid_api_key", "Use the key that `course model` printed.")
        if ".." in request.scope["path"]:  # llama-server's other addresses stay its own
            return _error(404, "not_found", "There is no such address.")
        if request.method != "GET" and self._asking >= PLACES:
            words = f"{PLACES} questions are waiting for the model. Ask again in a moment."
            return _error(503, "queue_full", words, {"Retry-After": str(RETRY_AFTER)})
        return None

    async def _pass_on(self, request: Request, send: Send) -> None:
        body = _with_json_enforced(await request.body())

        async def give_up_when_they_leave() -> None:
            await request.receive()
            tasks.cancel_scope.cancel()  # llama-server drops a request whose connection closes

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(give_up_when_they_leave)
            path = httpx2.URL(path=request.scope["path"])
            async with self._llama.stream(request.method, path, content=body) as reply:
                headers = [(k, v) for k, v in reply.headers.raw if k.lower() in _PASSED_BACK]
                await send(
                    {"type": "http.response.start", "status": reply.status_code, "headers": headers}
                )
                is_uncapped = (
                    path.path.endswith("/responses") and b'"max_output_tokens"' not in body
                )
                async for piece in with_its_cap(reply) if is_uncapped else reply.aiter_bytes():
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})
            tasks.cancel_scope.cancel()


async def with_its_cap(reply: httpx2.Response) -> AsyncIterator[bytes]:
    """llama.cpp calls a reply that it cut off "completed". Knowing the cap, a client can tell."""
    mark, rest = b'"object":"response"', b""
    capped = b'%s,"max_output_tokens":%d' % (mark, CAP)
    async for piece in reply.aiter_bytes():
        lines, end, rest = (rest + piece).rpartition(b"\n")
        yield lines.replace(mark, capped) + end
    yield rest.replace(mark, capped)


def _with_json_enforced(content: bytes) -> bytes:
    """llama.cpp 9222 ignores JSON mode unless it comes with a schema. Newer builds add this one."""
    body = as_dict(parsed(content))
    if body.get("response_format") != {"type": "json_object"}:
        return content
    body["response_format"]["schema"] = {"type": "object"}
    return json.dumps(body).encode()


def _error(status: int, code: str, words: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": {"message": words, "code": code}}, status, headers)


def new_key() -> str:
    return secrets.token_hex(12)


def kept_key() -> str:
    """The same at every start, so that the lines in .env go on working."""
    path = user_cache() / "model-key"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    if not (key := path.read_text().strip()):
        key = new_key()
        path.write_text(key)
    return key
