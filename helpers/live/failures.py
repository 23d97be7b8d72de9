"""One message for each way that a live request fails, each with its fix.

Every failure is a `CourseError`, and also the error that the SDK would have raised.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import httpx2
import openai

from helpers.calling.wire.replies import as_dict
from helpers.connection.settings import Settings, host_of
from helpers.errors import CourseError
from helpers.live import retries
from helpers.live.bodies import is_stream, parsed
from helpers.text import printable, redact, shorten

REFUSALS = (400, 422)  # the request is at fault, and whoever wrote it may know what to do

_SDK_ERRORS = {
    400: openai.BadRequestError,
    401: openai.AuthenticationError,
    403: openai.PermissionDeniedError,
    404: openai.NotFoundError,
    409: openai.ConflictError,
    422: openai.UnprocessableEntityError,
    429: openai.RateLimitError,
    500: openai.InternalServerError,
}
_BAD_KEY = re.compile(r"(valid|incorrect).api.key|api.key.(not valid|invalid|expired)", re.I)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|model_decommissioned|DeploymentNotFound|(unknown|invalid|not a valid) model"
    r"|\bmodel\b( \S+)? (not found|does not exist|has been (deprecated|retired|decommissioned))",
    re.IGNORECASE,
)


def response_failure(response: httpx2.Response, settings: Settings) -> CourseError | None:
    """None for a success, and for a refusal that has nothing to do with the set-up."""
    if is_stream(response):
        return None
    body, status = parsed(response.content), response.status_code
    if response.is_success and not _error_in(body):
        if isinstance(body, dict):
            return None
        message = (
            f"{settings.server} sent a web page (HTML or other text), not JSON. Sign in to the "
            "network if it asks you to, and check that OPENAI_BASE_URL is the API's address."
        )
        return _status_error(message, response, status)
    if response.is_success:  # a gateway has already said 200, and puts the real status inside
        code = as_dict(_error_in(body)).get("code")
        status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else 500
    advice = _advice(status, response, settings)
    if advice is None and not response.is_success:
        return None
    advice = advice or f"{settings.server} refused the request. Change what it names."
    # A server that rejects a key may quote a part of it.
    said = "" if status == 401 else shorten(redact(words_of(body), *settings.secrets), 300)
    return _status_error(f"{advice} It said: {said}" if said else advice, response, status)


def refusal(response: httpx2.Response) -> CourseError:
    """Worded as the SDK words it. Left to itself, the SDK drops words that are not in its shape."""
    body = parsed(response.content)
    message = f"Error code: {response.status_code} - {shorten(words_of(body), 2000)}"
    if not as_dict(as_dict(body).get("error")).get("message"):
        message += "\nThe server refused the request as it is written. Change what it names."
    return _status_error(message, response, response.status_code)


def lacks_endpoint(response: httpx2.Response) -> bool:
    return response.status_code in (404, 405, 501) and not _lacks_model(response)


def connection_failure(
    error: Exception, request: httpx2.Request, settings: Settings
) -> CourseError:
    server = settings.server
    if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout | httpx2.PoolTimeout):
        seconds = request.extensions["timeout"]["read"] or settings.timeout
        limit = "COURSE_TIMEOUT in .env" if seconds == settings.timeout else "this call's timeout"
        message = f"Timed out: {server} went silent for {seconds:g} seconds. Try again, or raise"
        return timed_out(f"{message} {limit}.", request)
    if is_tls(error):
        message = _tls_advice(error, settings)
    elif isinstance(error, httpx2.ProxyError):
        message = f"The proxy would not connect to {server}. Check HTTPS_PROXY and NO_PROXY."
    elif isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        message = (
            f"Could not connect to {server}. Start the server, or check OPENAI_BASE_URL and the "
            "network. COURSE_MODE=replay needs neither."
        )
    else:
        message = f"The connection to {server} broke in mid-reply. Run the cell again."
    return _both(openai.APIConnectionError)(message=message, request=request)


def timed_out(message: str, request: httpx2.Request) -> CourseError:
    error = _both(openai.APITimeoutError)(request)
    error.args = (message,)  # the SDK's class takes no message
    return error


def is_tls(error: BaseException) -> bool:
    return any("SSL" in repr(cause) for cause in _causes(error))


def words_of(body: Any) -> str:
    """What a server said, wherever it keeps its words. A web page says nothing worth quoting."""
    if isinstance(body, list):
        return "; ".join(map(words_of, body))
    if isinstance(body, dict):
        inner = next((body[k] for k in ("error", "message", "detail", "msg") if body.get(k)), None)
        if inner is None or inner is True:
            return words_of(body.get("message") or json.dumps(body, ensure_ascii=False))
        place = body.get("loc")  # a validation error names its field here
        return (f"{'.'.join(map(str, place))}: " if isinstance(place, list) else "") + words_of(
            inner
        )
    return "" if str(body).lstrip().startswith("<") else printable(str(body).strip())


def _advice(status: int, response: httpx2.Response, settings: Settings) -> str | None:
    server, text = settings.server, response.text
    if 300 <= status < 400:
        target = host_of(response.headers.get("location", "")) or "another page"
        return (
            f"{server} redirects to {printable(target)} (HTTP {status}), and the key was not sent "
            "on. If that is a sign-in page, sign in to the network. If the API has moved, or "
            "wants https://, change OPENAI_BASE_URL."
        )
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(text)):
        return (
            f"{server} rejected the key (HTTP {status}). Check OPENAI_API_KEY, which comes from "
            f"{settings.origins.get('OPENAI_API_KEY', 'nowhere: it is not set')}."
        )
    if retries.is_out_of_credit(response):
        return (
            "The account is out of credit, or at its spending limit, and waiting will not help. "
            "See its billing page, or go back to COURSE_MODE=replay."
        )
    if status == 413 or retries.is_too_large(response):
        return f"The request is too large for {server} (HTTP {status}). Send less: do not wait."
    if status == 429:
        return (
            f"Rate limit (HTTP 429). Wait {_span(retries.wait_asked_for(response))} and try again."
        )
    if _lacks_model(response):
        return (
            f"{server} has no model {_model_of(response)!r}: it is misspelt, retired or not yet "
            "downloaded. Set OPENAI_MODEL to one that it has."
        )
    if "--enable-auto-tool-choice" in text or "--jinja" in text:
        return f"{server} was started without tool calling. Start it again with the flags it names."
    if status in REFUSALS and re.search(
        r"reasoning.effort|'max_(completion_)?tokens' instead", text
    ):
        return (
            f"{_model_of(response)} needs other options than we send. If that is a deployment's "
            "name, set COURSE_BASE_MODEL to the model behind it. If not, try another OPENAI_MODEL."
        )
    if status in REFUSALS:
        return None
    if lacks_endpoint(response):
        return (
            f"{server} has no such endpoint (HTTP {status}). Check OPENAI_BASE_URL, which "
            "usually ends in /v1. `course doctor` lists what the server can do."
        )
    if status >= 500 or status in (408, 409):
        return f"{server} failed (HTTP {response.status_code}). Try again later."
    return f"{server} refused the request (HTTP {status}). Check what the key is allowed to do."


def _tls_advice(error: Exception, settings: Settings) -> str:
    causes = " ".join(map(repr, _causes(error)))
    if re.search("WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE|UNKNOWN_PROTOCOL", causes):
        # Only on this machine can the key do without encryption.
        fix = "Start it with http://" if settings.is_local else "Check its port"
        return f"{settings.server} does not speak TLS. Look at OPENAI_BASE_URL. {fix}."
    return (
        f"The certificate of {settings.server} is not trusted here, or the secure connection was "
        "broken off. If your network inspects traffic, set SSL_CERT_FILE to its CA certificate. "
        "Keep https://, and do not turn verification off."
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _error_in(body: Any) -> Any:
    body = as_dict(body[0] if isinstance(body, list) and body else body)
    if body.get("choices") or body.get("output"):
        return None
    return body.get("error") or (body if body.keys() & {"message", "detail"} else None)


def _model_of(response: httpx2.Response) -> str:
    return str(as_dict(parsed(response.request.content)).get("model"))


def _lacks_model(response: httpx2.Response) -> bool:
    if response.status_code >= 500:
        return False
    words = words_of(parsed(response.content))
    about_it = re.search(rf"\bmodel\b|(?<!\w){re.escape(_model_of(response))}(?!\w)", words, re.I)
    return bool(_NO_SUCH_MODEL.search(response.text) or response.status_code == 404 and about_it)


def _span(seconds: float | None) -> str:
    for unit, size in (("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds and seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return "a moment" if seconds else "a minute"


def _status_error(message: str, response: httpx2.Response, status: int) -> CourseError:
    body = parsed(response.content)
    kind = _both(_SDK_ERRORS.get(min(status, 500), openai.APIStatusError))
    return kind(message, response=response, body=as_dict(body).get("error", body))


@cache
def _both(sdk_error: type[openai.APIError]) -> Callable[..., CourseError]:
    return type(sdk_error.__name__, (CourseError, sdk_error), {})
