"""The tape, fitted under the two real clients. Nothing is patched and no port is opened."""

import io
from http import HTTPStatus
from typing import Any

import httpx2
import requests
from requests.adapters import HTTPAdapter

from helpers.errors import CourseError
from helpers.replay.exchanges import Answer
from helpers.replay.tape import Tape


class TapeTransport(httpx2.BaseTransport):
    """For the OpenAI SDK, which lets a CourseError through without retrying or rewording it."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        answer = self.tape.answer(request.method, str(request.url), request.headers, request.read())
        headers = {"content-type": answer.content_type}
        return httpx2.Response(answer.status, headers=headers, content=iter(answer.chunks))


class TapeAdapter(HTTPAdapter):
    """For `requests`."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self.tape = tape

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        real = None

        def fetch() -> Answer:
            nonlocal real
            options["timeout"] = options.get("timeout") or self.tape.settings.timeout
            try:
                real = HTTPAdapter.send(self, request, *args, **options)
                content = real.content
            except requests.RequestException:
                if not self.tape.is_recording:
                    raise
            else:
                return Answer(real.status_code, real.headers.get("content-type", ""), [content])
            # A tool would turn this into a result, and the recording would have a hole in it.
            raise CourseError("The weather service is out of reach. Record with --keep-weather.")

        body = request.body or b""
        content = body.encode() if isinstance(body, str) else body
        assert isinstance(content, bytes), "uploads from files cannot be recorded"
        headers = {name: str(value) for name, value in request.headers.items()}
        answer = self.tape.answer(str(request.method), str(request.url), headers, content, fetch)
        if real is not None:
            return real

        response = requests.Response()
        response.status_code, response.url, response.request = (
            answer.status,
            str(request.url),
            request,
        )
        response.reason = next((s.phrase for s in HTTPStatus if s == answer.status), "")
        response.headers["content-type"] = answer.content_type
        response.encoding = "utf-8"
        response.raw = io.BytesIO(b"".join(answer.chunks))
        return response
