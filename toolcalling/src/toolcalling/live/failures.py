"""When a live request fails: whether to try again, and else a message that names the fix.

Retries follow the SDK's rules, less the waits that cannot help. Every failure is a `CourseError`,
and also the error that the SDK would have raised.
"""

import math
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from toolcalling.errors import CourseError
from toolcalling.live.settings import ModelSettings, host_of
from toolcalling.text import as_dict, printable
from toolcalling.wire.bodies import is_stream, parsed, type_of
from toolcalling.wire.errors import ServerError, not_connected, timed_out
from toolcalling.wire.workarounds import wants_responses

_NO_SUCH_MODEL = {"model_not_found", "model_decommissioned", "invalid_model", "DeploymentNotFound"}
_MODEL_OPTIONS = ("reasoning_effort", "reasoning.effort", "max_tokens", "max_completion_tokens")
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")

RETRIES = 2
HEADER = "course-max-retries"  # how a client tells its transport; it is not sent on
FIRST_WAIT = 0.5
LONGEST_BACKOFF = 8
LONGEST_WAIT = 120

_OUT_OF_CREDIT = {
    "insufficient_quota", "billing_hard_limit_reached", "billing_not_active",
    "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
}  # fmt: skip


def response_failure(response: httpx2.Response, settings: ModelSettings) -> CourseError | None:
    """None for a success, and for a refusal that has nothing to do with the set-up."""
    if is_stream(response):
        return None
    body = parsed(response.content)
    if response.is_success and not _is_an_error(body):
        is_for_chat = response.request.url.path.endswith(("/chat/completions", "/responses"))
        if isinstance(body, dict) or not (is_for_chat or type_of(response) == "text/html"):
            return None
        advice = (
            f"{settings.server} sent a web page (HTML or other text), not JSON. Sign in to the "
            f"network if it asks you to, and check that {settings.label('OPENAI_BASE_URL')} is "
            "the API's address."
        )
        return ServerError(response.status_code, frozenset(), "", "", body).as_error(
            advice, response
        )
    problem = ServerError.read(response.status_code, body)
    if _points_to_responses(response):
        return None  # an assistant goes on from here, so a recording has to hold it
    if found := _advice(problem, response, settings):
        return problem.as_error(found, response, *settings.secrets)
    return refusal_error(response) if response.is_success else None


def refusal_error(response: httpx2.Response) -> CourseError:
    """The SDK's own error would omit a message that is not in OpenAI's shape."""
    problem = _error_of(response)
    advice = f"Error code: {problem.status} - the server refused this request."
    if _points_to_responses(response):
        advice = (
            f"{_model_of(response)} can use tools only on the Responses API. An Assistant moves "
            "there by itself. For this request, choose another model."
        )
    return problem.as_error(advice, response)


def is_refused(response: httpx2.Response) -> bool:
    return response.status_code in (400, 422) or _points_to_responses(response)


def _points_to_responses(response: httpx2.Response) -> bool:
    if response.is_success or not response.request.url.path.endswith("/chat/completions"):
        return False
    return wants_responses(_error_of(response))


def lacks_endpoint(response: httpx2.Response) -> bool:
    problem = _error_of(response)
    return response.status_code in (404, 405, 501) and not _lacks_model(problem, response)


def connection_failure(
    error: Exception, request: httpx2.Request, settings: ModelSettings
) -> CourseError:
    server = settings.server
    if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout | httpx2.PoolTimeout):
        seconds = request.extensions["timeout"]["read"] or settings.timeout
        ours = settings.label("COURSE_TIMEOUT in .env")
        limit = ours if seconds == settings.timeout else "this call's timeout"
        message = f"Timed out: {server} went silent for {seconds:g} seconds. Try again, or raise"
        return timed_out(f"{message} {limit}.", request)
    if is_tls(error):
        message = _tls_advice(error, settings)
    elif isinstance(error, httpx2.ProxyError):
        message = f"The proxy would not connect to {server}. Check HTTPS_PROXY and NO_PROXY."
    elif isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        message = (
            f"Could not connect to {server}. Start the server, or check "
            f"{settings.label('OPENAI_BASE_URL')} and the network."
        )
    else:
        message = f"The connection to {server} broke in mid-reply. Try again."
    return not_connected(message, request)


def is_tls(error: BaseException) -> bool:
    return any("SSL" in repr(cause) for cause in _causes(error))


def _advice(problem: ServerError, response: httpx2.Response, settings: ModelSettings) -> str | None:
    server, status = settings.server, problem.status
    address, key, model = map(settings.label, ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"))
    if 300 <= status < 400:
        target = host_of(response.headers.get("location", "")) or "another page"
        return (
            f"{server} redirects to {printable(target)} (HTTP {status}), and the key was not sent "
            "on. If that is a sign-in page, sign in to the network. If the API has moved, or "
            f"wants https://, change {address}."
        )
    if status == 401 or "invalid_api_key" in problem.codes:
        origin, place = map(settings.origins.get, ("OPENAI_API_KEY", "OPENAI_BASE_URL"))
        beside = f" in {place}, beside the address" if place else ""
        if not settings.api_key:
            return f"{server} needs a key, and none was sent (HTTP {status}). Set {key}{beside}."
        source = f", which comes from {origin}" if origin else ""
        return f"{server} rejected the key (HTTP {status}). Check {key}{source}."
    if is_out_of_credit(problem):
        return (
            "The account is out of credit, or at its spending limit, and waiting will not help. "
            "See its billing page."
        )
    if status == 413:
        return f"The request is too large for {server} (HTTP 413). Send less."
    if has_no_allowance(response):
        return f"{server} allows this key no use of this model (HTTP 429)."
    if status == 429:
        # Only the server knows whether the limit ever lifts.
        wait = wait_asked_for(response)
        return "Rate limit or quota (HTTP 429)." + (f" Wait {_span(wait)}." if wait else "")
    if _lacks_model(problem, response):
        return (
            f"{server} has no model {_model_of(response)!r}: it is misspelt, retired or not yet "
            f"downloaded. Set {model} to one that it has."
        )
    if problem.is_bad_request and problem.param in _MODEL_OPTIONS and _is_ours(problem):
        return (
            f"{_model_of(response)} needs other options than we send. If that is a deployment's "
            f"name, set {settings.label('COURSE_BASE_MODEL')} to the model behind it. If not, "
            f"change {model}."
        )
    if problem.is_bad_request:
        return None
    if status in (404, 405, 501):
        return (
            f"{server} has no such endpoint (HTTP {status}). Check {address}, which "
            "usually ends in /v1."
        )
    if status >= 500 or status in (408, 409):
        return f"{server} failed (HTTP {response.status_code}). Try again later."
    return f"{server} refused the request (HTTP {status}). Check what the key is allowed to do."


def _is_ours(problem: ServerError) -> bool:
    """Whether we added or named the refused option. A cap that is too large is the caller's."""
    return problem.param.startswith("reasoning") or "unsupported_parameter" in problem.codes


def _tls_advice(error: Exception, settings: ModelSettings) -> str:
    causes = " ".join(map(repr, _causes(error)))
    if any(reason in causes for reason in _NOT_TLS):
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


def _is_an_error(body: Any) -> bool:
    body = as_dict(body[0] if isinstance(body, list) and body else body)
    if body.get("choices") or body.get("output"):
        return False
    return bool(body.get("error") or body.keys() & {"message", "detail"})


def _error_of(response: httpx2.Response) -> ServerError:
    return ServerError.read(response.status_code, parsed(response.content))


def _model_of(response: httpx2.Response) -> str:
    return str(as_dict(parsed(response.request.content)).get("model"))


def _lacks_model(problem: ServerError, response: httpx2.Response) -> bool:
    """A 404 is about the address, unless it names the model."""
    names_it = problem.status == 404 and _model_of(response) in problem.message
    return names_it or bool(problem.codes & _NO_SUCH_MODEL)


def _span(seconds: float) -> str:
    for unit, size in (("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return "a moment"


def backoff(attempt: int) -> float:
    """A little less at random, so that a class that failed together does not retry together."""
    return float(min(FIRST_WAIT * 2 ** min(attempt, 10), LONGEST_BACKOFF)) * random.uniform(0.75, 1)


def wait_before_retry(response: httpx2.Response, attempt: int) -> float | None:
    """Seconds, or None if the response is final."""
    if response.status_code < 400 or has_no_allowance(response):
        return None
    if is_out_of_credit(_error_of(response)):
        return None
    is_temporary = response.status_code in (408, 409, 429) or response.status_code >= 500
    told = response.headers.get("x-should-retry")
    if told == "false" or not (told == "true" or is_temporary):
        return None
    wait = wait_asked_for(response) or backoff(attempt)
    return wait if wait <= LONGEST_WAIT else None


def wait_asked_for(response: httpx2.Response) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if 0 <= (wait := float(response.headers.get(header, ""))) < math.inf:
                return wait * unit
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(response.headers.get("retry-after", ""))
        return max(date.timestamp() - time.time(), 0)
    return None


def is_out_of_credit(problem: ServerError) -> bool:
    return problem.status == 402 or bool(problem.codes & _OUT_OF_CREDIT)


def has_no_allowance(response: httpx2.Response) -> bool:
    limits = (response.headers.get(f"x-ratelimit-limit-{of}") for of in ("requests", "tokens"))
    return response.status_code == 429 and "0" in limits
