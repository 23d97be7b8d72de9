"""The live model server: its options, the bridges that it needs, retries and clear failures."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import httpx2

from helpers.connection.settings import OPENAI_URL, Settings
from helpers.errors import CourseError
from helpers.live import bridges, probes
from helpers.live.failures import connection_failure, reply_failure
from helpers.replay.exchanges import EVENT_STREAM, Answer, Response
from helpers.text import hide, redact, shorten

RETRIES = 2
LONGEST_WAIT = 10
_NOT_FORWARDED = ("host", "content-length", "accept-encoding", "connection")


class Server:
    def __init__(self, settings: Settings) -> None:
        if settings.base_url == OPENAI_URL and not settings.api_key:
            raise CourseError(
                "Live mode needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server. "
                "Set one in .env, or go back to COURSE_MODE=replay."
            )
        self.settings = settings
        self.name = settings.server
        self.is_local = bool(re.match(r"(localhost|127\.[\d.]+|\[::1\])(:|$)", settings.server))
        self._works: dict[str, bool] = {}
        # An office proxy cannot reach a server on this machine.
        plain_local = self.is_local and settings.base_url.startswith("http:")
        timeout = httpx2.Timeout(settings.timeout, connect=min(5, settings.timeout))
        self._http = httpx2.Client(timeout=timeout, trust_env=not plain_local)

    def greet(self) -> None:
        """One tiny request, which raises if the server, the key or the model is wrong."""
        hello = {"messages": [{"role": "user", "content": "Hi"}], "max_completion_tokens": 16}
        response = self.post("/chat/completions", hello)
        if response.status >= 400 or "choices" not in response.body:
            raise CourseError(
                f"{self.settings.server} cannot answer a plain chat request. Check OPENAI_MODEL "
                f"and OPENAI_BASE_URL. It said: {shorten(str(response.body), 300)}"
            )

    def can(self, feature: str) -> bool:
        if feature not in self._works:
            self._works[feature] = probes.works(feature, self.post)
        return self._works[feature]

    def adapt(self, body: Any) -> tuple[Any, list[Literal["functions", "named_choice"]]]:
        """The request as this server needs it, and the bridges that it crossed."""
        crossed: list[Literal["functions", "named_choice"]] = []
        if isinstance(body, dict):
            if bridges.is_legacy(body) and not self.can("functions"):
                body = bridges.functions_to_tools(body)
                crossed.append("functions")
            if bridges.names_a_tool(body) and not self.can("named_choice"):
                body = bridges.named_to_required(body)
                crossed.append("named_choice")
        return body, crossed

    def post(self, endpoint: str, body: dict[str, Any]) -> Response:
        settings = self.settings
        headers = {"authorization": f"Bearer {settings.api_key or 'none'}"}
        body = {"model": settings.model, **body}
        answer = self.send("POST", settings.base_url + endpoint, headers, body)
        return Response.of(answer.status, answer.content_type, b"".join(answer.chunks))

    def send(self, method: str, url: str, headers: Mapping[str, str], body: Any) -> Answer:
        headers = {k: v for k, v in headers.items() if k.lower() not in _NOT_FORWARDED}
        body = self._with_options(url, body)
        request = self._http.build_request(method, url, headers=headers, json=body)
        try:
            response = self._send_with_retries(request)
            content_type = response.headers.get("content-type", "")
            if self.is_local:  # "localhost" would tell the reader of a recording nothing
                self.name = response.headers.get("server", "a local server")
            if response.is_success and content_type.startswith(EVENT_STREAM):
                return Answer(response.status_code, content_type, self._arriving(response))
            response.read()
        except httpx2.HTTPError as error:
            failure: CourseError | None = connection_failure(error, self.settings)
        else:
            clean = hide if response.is_success else redact
            content = clean(response.text, *self.settings.secrets).encode()
            body = Response.of(response.status_code, content_type, content).body
            failure = reply_failure(response.status_code, body, self.settings)
        if failure:
            raise failure  # out here, so that it is chained to nothing that holds the key
        return Answer(response.status_code, content_type, [content])

    def _with_options(self, url: str, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        model = str(body.get("model"))
        options = self.settings.model_options(model)
        if url.endswith("/responses"):
            effort = options.get("reasoning_effort")
            return {"reasoning": {"effort": effort}, **body} if effort else body
        limit = self.settings.token_limit_name(model)
        return options | {limit if k == "max_completion_tokens" else k: v for k, v in body.items()}

    def _send_with_retries(self, request: httpx2.Request) -> httpx2.Response:
        for attempt in range(RETRIES):
            response = self._http.send(request, stream=True)
            if response.status_code not in (429, 502, 503, 504):
                return response
            asked = response.headers.get("retry-after", "")
            wait = int(asked) if asked.isdecimal() else 0.5 * 2**attempt
            if wait > LONGEST_WAIT or b"insufficient_quota" in response.read():
                return response
            time.sleep(wait)
        return self._http.send(request, stream=True)

    def _arriving(self, response: httpx2.Response) -> Iterator[bytes]:
        """Pass a stream on line by line, so that a key in it is never split where we look."""
        pending = ""
        try:
            for text in response.iter_text():
                lines, newline, pending = (pending + text).rpartition("\n")
                yield hide(lines + newline, *self.settings.secrets).encode()
            yield hide(pending, *self.settings.secrets).encode()
            return
        except httpx2.HTTPError as error:
            failure = connection_failure(error, self.settings)
        finally:
            response.close()
        raise failure
