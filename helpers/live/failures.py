"""One message for each way that a live request fails, each with its fix."""

import re
from typing import Any

import httpx2

from helpers.connection.settings import Settings
from helpers.errors import CourseError
from helpers.text import printable, redact, shorten


class Unsupported(CourseError):
    """The server is there and knows us, but cannot do this."""


def connection_failure(error: httpx2.HTTPError, settings: Settings) -> CourseError:
    server = settings.server
    if "certificate" in str(error).lower():
        return CourseError(
            f"The certificate of {server} is not trusted here. If your network inspects traffic, "
            "set SSL_CERT_FILE to its CA certificate. Do not turn verification off."
        )
    if "SSL" in str(error):
        return CourseError(f"{server} does not speak TLS. Start OPENAI_BASE_URL with http://.")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return CourseError(
            f"Could not connect to {server}. Start the server, or check OPENAI_BASE_URL and the "
            "network. COURSE_MODE=replay needs neither."
        )
    if isinstance(error, httpx2.TimeoutException):
        return CourseError(
            f"Timed out: {server} went silent for {settings.timeout:g} seconds. Try again, or "
            "raise COURSE_TIMEOUT in .env for a slow local model."
        )
    return CourseError(f"The connection to {server} broke in mid-reply. Run the cell again.")


def reply_failure(status: int, body: Any, settings: Settings) -> CourseError | None:
    """None for a success, and for a plain 400: that is the caller's own request to put right."""
    server = settings.server
    error = body.get("error", body) if isinstance(body, dict) else body
    said = str(error.get("message") or error) if isinstance(error, dict) else str(error)
    said = printable(shorten(redact(said, *settings.secrets), 300))
    if status == 401:
        return CourseError(
            f"{server} rejected the key (HTTP 401). Check OPENAI_API_KEY, which comes from "
            f"{settings.origins.get('OPENAI_API_KEY', 'nowhere: it is not set')}."
        )
    if status >= 400 and "insufficient_quota" in str(error):
        return CourseError(
            "The account is out of credit (insufficient_quota), and waiting will not help. "
            "Add credit on its billing page, or go back to COURSE_MODE=replay."
        )
    if status == 429:
        return CourseError(f"Rate limit (HTTP 429). Wait a minute and try again. It said: {said}")
    if status in (400, 403, 404, 410) and _NO_SUCH_MODEL.search(str(error)):
        return CourseError(
            f"{server} has no model {settings.model!r}: it is misspelt, retired or not yet "
            f"downloaded. Set OPENAI_MODEL to one that it has. It said: {said}"
        )
    if status in (400, 422) and "reasoning_effort" in str(error):
        return CourseError(
            f"{settings.model} needs other options than we send. Set OPENAI_MODEL to another "
            f"model, or change model_options in helpers/connection/settings.py. It said: {said}"
        )
    if status in (404, 405) or 300 <= status < 400:
        return Unsupported(
            f"{server} has no such endpoint (HTTP {status}). Check OPENAI_BASE_URL, which "
            "usually ends in /v1. `course doctor` lists what the server can do."
        )
    if status >= 500:
        return Unsupported(f"{server} failed (HTTP {status}). Try again later. It said: {said}")
    if status < 300 and not isinstance(body, dict):
        return CourseError(
            f"{server} sent a web page (HTML or other text), not JSON. Sign in to the network if "
            "it asks you to, and check that OPENAI_BASE_URL is the API's address."
        )
    if status > 400 and status != 422:
        return CourseError(
            f"{server} refused the request (HTTP {status}). Check what the key is allowed to do. "
            f"It said: {said}"
        )
    return None


_NO_SUCH_MODEL = re.compile(
    r"model_not_found|model_decommissioned|(unknown|invalid|not a valid) model"
    r"|\bmodel\b( \S+)? (not found|does not exist|has been (deprecated|retired|decommissioned))",
    re.IGNORECASE,
)
