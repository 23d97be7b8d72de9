"""Send a request to a real server, with its options, bridges, retries and failures.

`Sender` decides, and has no I/O. Each of its methods is a generator that yields a request to send
or some seconds to wait. `LiveTransport` does those, with or without `await`.
"""

import json
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from time import sleep
from typing import Any, TypeVar

import httpx2
from anyio import sleep as sleep_async

from toolcalling.errors import CourseError
from toolcalling.live import bridges, failures
from toolcalling.live.bridges import PROBES, Body, Bridge, Finding, Origin, chat
from toolcalling.live.clients import NETWORK_ERRORS, open_connections, timeout_of
from toolcalling.live.settings import OFFLINE_URL, ModelSettings
from toolcalling.loop import drive, drive_async
from toolcalling.secrets import redact
from toolcalling.text import as_dict, shorten
from toolcalling.wire.bodies import body_of, is_stream, parsed
from toolcalling.wire.chat import allows, first_choice, for_responses
from toolcalling.wire.errors import ServerError
from toolcalling.wire.guard import Guard, guarded

T = TypeVar("T")

_NOT_FORWARDED = (
    "host",
    "content-length",
    "transfer-encoding",
    "accept-encoding",
    "connection",
    failures.HEADER,
)
_WAIT_TO_REPORT = 5


@dataclass(frozen=True)
class Attempt:
    """Its outcome is the response, or the network's error."""

    request: httpx2.Request
    whole: bool  # read even a stream to its end


Attempts = Generator[Attempt | float, Any, T]


class Sender:
    def __init__(self, settings: ModelSettings, notify: Callable[[str], None]) -> None:
        self.settings, self.notify = settings, notify
        self._findings: dict[tuple[str, str], Finding] = {}

    def send(self, request: httpx2.Request) -> Attempts[httpx2.Response]:
        limit = int(request.headers.get(failures.HEADER, failures.RETRIES))
        body, crossed = yield from self._bridged(parsed(request.content))
        legacy = "functions" in crossed
        step = Attempt(self._prepared(request, body), whole=legacy)
        received = yield from self._with_retries(step, limit)
        self._raise_any_failure(received)
        _report_ignored_choice(as_dict(body).get("tool_choice"), received, self.notify)
        response = bridges.tools_to_functions(received) if legacy else received
        response.extensions["origin"] = Origin(self._name_of(received), received, crossed)
        return response

    def probe(self, feature: str, model: str | None = None) -> Attempts[Finding]:
        """A server that fails has said nothing about the feature, so that raises."""
        model = str(model or self.settings.model)
        if (feature, model) not in self._findings:
            probe = PROBES[feature]
            response = yield from self._post(probe.endpoint, {"model": model, **probe.body})
            if not (probe.may_fail or failures.lacks_endpoint(response)):
                self._raise_any_failure(response)
            if feature == "tools" and not response.is_success:  # no bridge can help, so say why
                raise failures.refusal_error(response)
            self._findings[feature, model] = probe.judge(body_of(response))
        return self._findings[feature, model]

    def ping(self) -> Attempts[None]:
        """One tiny request, which raises if the server, the key or the model is wrong."""
        hello = chat("Hi", model=self.settings.model, max_completion_tokens=64)
        response = yield from self._post("/chat/completions", hello)
        self._raise_any_failure(response)
        body = body_of(response)
        if "choices" not in as_dict(body):
            raise CourseError(
                f"{self.settings.server} cannot answer a plain chat request. Check OPENAI_MODEL "
                f"and OPENAI_BASE_URL. It said: {shorten(ServerError.read(400, body).message, 300)}"
            )

    def _bridged(self, body: Any) -> Attempts[tuple[Any, list[Bridge]]]:
        """The body as this server needs it, and the bridges that it crossed."""
        crossed: list[Bridge] = []
        if not isinstance(body, dict):
            return body, crossed
        if bridges.is_legacy(body) and not (yield from self._can("functions", body)):
            body = bridges.functions_to_tools(body)
            crossed.append("functions")
        if bridges.names_a_tool(body) and not (yield from self._can("named_choice", body)):
            body = bridges.named_to_required(body)
            crossed.append("named_choice")
            if bridges.can_be_started(body) and (yield from self._can("started_call", body)):
                body = bridges.start_the_call(body)
                crossed.append("started_call")
        return body, crossed

    def _can(self, feature: str, body: Body) -> Attempts[bool]:
        return (yield from self.probe(feature, body.get("model"))) == "works"

    def _post(self, endpoint: str, body: Body) -> Attempts[httpx2.Response]:
        headers = {"content-type": "application/json"}
        request = httpx2.Request("POST", OFFLINE_URL + endpoint, headers=headers)
        return self._with_retries(Attempt(self._prepared(request, body), whole=True))

    def _prepared(self, request: httpx2.Request, body: Any) -> httpx2.Request:
        content = request.content
        if isinstance(body, dict):
            content = json.dumps(self._with_options(request.url.path, body)).encode()
        url = str(request.url)
        headers = {k: v for k, v in request.headers.items() if k not in _NOT_FORWARDED}
        if url.startswith(OFFLINE_URL + "/"):
            url = self.settings.base_url + url.removeprefix(OFFLINE_URL)
            headers["authorization"] = f"Bearer {self.settings.api_key or 'none'}"
        return httpx2.Request(
            request.method,
            url,
            headers=headers,
            content=content,
            extensions={"timeout": timeout_of(self.settings).as_dict(), **request.extensions},
        )

    def _with_options(self, path: str, body: Body) -> Body:
        model = str(body.get("model"))
        options = self.settings.model_options(model)
        if path.endswith("/chat/completions"):
            limit = self.settings.token_limit_name(model)
            renamed = {limit if k == "max_completion_tokens" else k: v for k, v in body.items()}
            return options | renamed
        if path.endswith("/responses") and options:
            return {"reasoning": {"effort": options["reasoning_effort"]}, **body}
        return body

    def _with_retries(
        self, step: Attempt, limit: int = failures.RETRIES
    ) -> Attempts[httpx2.Response]:
        self.settings.require_server()
        for attempt in range(limit + 1):
            outcome = yield step
            wait = _wait_after(outcome, attempt)
            if wait is None or attempt == limit:
                break
            if wait >= _WAIT_TO_REPORT:
                self.notify(f"{self.settings.server} asks for a wait of {wait:.0f} seconds.")
            yield wait
        if isinstance(outcome, Exception):
            raise failures.connection_failure(outcome, step.request, self.settings)
        return outcome if outcome.is_success else _redacted(outcome)

    def _raise_any_failure(self, response: httpx2.Response) -> None:
        if failure := failures.response_failure(response, self.settings):
            raise failure

    def _name_of(self, response: httpx2.Response) -> str:
        if self.settings.is_local:  # "localhost" would tell the reader of a recording nothing
            return str(response.headers.get("server", "a local server"))
        return self.settings.server


def _wait_after(outcome: httpx2.Response | Exception, attempt: int) -> float | None:
    if isinstance(outcome, httpx2.Response):
        return None if is_stream(outcome) else failures.wait_before_retry(outcome, attempt)
    # A retry cannot help a timeout or an untrusted certificate.
    hopeless = isinstance(outcome, httpx2.TimeoutException) or failures.is_tls(outcome)
    return None if hopeless else failures.backoff(attempt)


def _redacted(response: httpx2.Response) -> httpx2.Response:
    """An error may quote a part of the key, or name the account."""
    return httpx2.Response(
        response.status_code,
        headers=response.headers,
        content=redact(response.text).encode(),
        request=response.request,
    )


class LiveTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(
        self, settings: ModelSettings, notify: Callable[[str], None] = lambda _: None
    ) -> None:
        self._settings, self._sender = settings, Sender(settings, notify)
        self._http: httpx2.Client | None = None
        self._async_http: httpx2.AsyncClient | None = None

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return drive(self._sender.send(request), self._do)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        return await drive_async(self._sender.send(request), self._do_async)

    def ping(self) -> None:
        drive(self._sender.ping(), self._do)

    def probe(self, feature: str) -> Finding:
        return drive(self._sender.probe(feature), self._do)

    def close(self) -> None:
        http, self._http = self._http, None
        if http:
            http.close()

    def _do(self, step: Attempt | float) -> httpx2.Response | Exception | None:
        if not isinstance(step, Attempt):
            sleep(step)
            return None
        self._http = self._http or open_connections(httpx2.Client, self._settings)
        try:
            response = guarded(self._http.send(step.request, stream=True), *self._settings.secrets)
        except NETWORK_ERRORS as error:
            return error
        if step.whole or not is_stream(response):
            response.read()
        return response

    async def _do_async(self, step: Attempt | float) -> httpx2.Response | Exception | None:
        if not isinstance(step, Attempt):
            await sleep_async(step)
            return None
        # A kept connection belongs to one event loop, and a script may run several in turn.
        limits = httpx2.Limits(max_connections=1000, max_keepalive_connections=0)
        http = self._async_http or open_connections(
            httpx2.AsyncClient, self._settings, limits=limits
        )
        self._async_http = http
        try:
            response = guarded(await http.send(step.request, stream=True), *self._settings.secrets)
        except NETWORK_ERRORS as error:
            return error
        if step.whole or not is_stream(response):
            await response.aread()
        return response


def _report_ignored_choice(
    choice: Any, response: httpx2.Response, notify: Callable[[str], None]
) -> None:
    """Many servers accept a `tool_choice` and ignore it. A stream is judged when it closes."""

    def judge(body: Any) -> None:
        with suppress(LookupError, TypeError, AttributeError):  # its reader reports an odd shape
            if breach := _breach(choice, body):
                notify(f"The server ignored tool_choice: {breach}.")

    if choice in (None, "auto") or not response.is_success:
        return
    if isinstance(response.stream, Guard) and not response.is_stream_consumed:
        response.stream.at_the_end = judge
    else:
        judge(body_of(response))


def _breach(choice: Any, body: Any) -> str | None:
    names, has_ended = [], False
    for part in map(as_dict, body if isinstance(body, list) else [body]):
        chat, responses = first_choice(part), part.get("response", part)
        message = chat.get("message") or chat.get("delta") or {}
        names += [call.get("function", {}).get("name") for call in message.get("tool_calls") or []]
        items = responses.get("output") or []
        names += [item["name"] for item in items if item["type"] == "function_call"]
        has_ended |= (chat.get("finish_reason") or "length") != "length"  # cut off is not ended
        has_ended |= responses.get("status") == "completed"
    if not all(allows(choice, name) for name in names if name):
        return "the reply has a call that was not allowed"
    flat = as_dict(for_responses(choice))
    is_forced = "required" in (choice, flat.get("mode")) or flat.get("type") == "function"
    if is_forced and has_ended and not names:
        return "a call was required, and the reply ended with none"
    return None
