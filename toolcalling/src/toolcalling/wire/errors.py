"""What a server said when it did not answer, in one shape.

Only the status, the codes and `param` say what it means. The message is for a person: it may
quote anything, such as a tool called `set_spending_limit`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2

from toolcalling.errors import CourseError
from toolcalling.secrets import redact
from toolcalling.text import as_dict, printable, shorten

_SDK_ERRORS = {
    400: "BadRequestError",
    401: "AuthenticationError",
    403: "PermissionDeniedError",
    404: "NotFoundError",
    409: "ConflictError",
    422: "UnprocessableEntityError",
    429: "RateLimitError",
    500: "InternalServerError",
}


@dataclass(frozen=True)
class ServerError:
    status: int
    codes: frozenset[str]  # servers differ in which of `code` and `type` is the exact one
    param: str
    message: str
    body: Any

    @classmethod
    def read(cls, status: int, body: Any) -> "ServerError":
        error = body[0] if isinstance(body, list) and body else body
        error = as_dict(error).get("error", error)
        fields = as_dict(error)
        code = str(fields.get("code"))
        if status < 300:  # a stream or a gateway has said 200 already, and puts the status inside
            status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 500
        codes = frozenset({code, str(fields.get("type"))})
        return cls(status, codes, str(fields.get("param") or ""), _message_in(body), error)

    @property
    def is_bad_request(self) -> bool:
        """The request is at fault, and whoever wrote it may know what to do."""
        return self.status in (400, 422)

    def as_error(self, advice: str, response: httpx2.Response, *secrets: str | None) -> CourseError:
        """A CourseError that is also what the SDK would raise. It quotes the server."""
        said = shorten(redact(self.message, *secrets), 1000)
        kind = _course_error(_SDK_ERRORS.get(min(self.status, 500), "APIStatusError"))
        return kind(
            f"{advice} It said: {said}" if said else advice, response=response, body=self.body
        )


def timed_out(message: str, request: httpx2.Request) -> CourseError:
    error = _course_error("APITimeoutError")(request)
    error.args = (message,)  # the SDK's class takes no message
    return error


def not_connected(message: str, request: httpx2.Request) -> CourseError:
    return _course_error("APIConnectionError")(message=message, request=request)


@cache
def _course_error(name: str) -> Callable[..., CourseError]:
    """A subclass of both CourseError and the SDK's error of this name."""
    import openai  # late, so that `plumbing` loads without the SDK

    return type(name, (CourseError, getattr(openai, name)), {})


def _message_in(body: Any) -> str:
    """Wherever the server keeps it. A web page says nothing worth quoting."""
    if isinstance(body, list):
        return "; ".join(map(_message_in, body))
    if isinstance(body, dict):
        said = (body.get(key) for key in ("error", "message", "detail", "msg"))
        inner = next((one for one in said if one and one is not True), None)
        place = body.get("loc")  # a validation error names its field here
        field = f"{'.'.join(map(str, place))}: " if inner and isinstance(place, list) else ""
        return field + _message_in(inner or json.dumps(body, ensure_ascii=False))
    text = "" if body is None else str(body).strip()
    return "" if text.startswith("<") else printable(text)
