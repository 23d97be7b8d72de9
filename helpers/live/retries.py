"""Whether to try again, and when. These are the SDK's rules, less the waits that cannot help."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2

RETRIES = 2
FIRST_WAIT = 0.5
LONGEST_WAIT = 120

_OUT_OF_CREDIT = re.compile(
    r"insufficient.(quota|credit|balance)|billing.(hard.limit|not.active)|spend(ing)?.(limit|cap)"
    r"|usage.limit.(exceeded|reached)",
    re.IGNORECASE,
)


def backoff(attempt: int) -> float:
    return float(FIRST_WAIT * 2**attempt)


def wait_before_retry(response: httpx2.Response, attempt: int) -> float | None:
    """Seconds, or None if the response is final."""
    if response.status_code < 400 or is_out_of_credit(response) or is_too_large(response):
        return None
    passing = response.status_code in (408, 409, 429) or response.status_code >= 500
    if not {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), passing):
        return None
    wait = wait_asked_for(response) or backoff(attempt)
    return wait if wait <= LONGEST_WAIT else None


def wait_asked_for(response: httpx2.Response) -> float | None:
    after = response.headers.get("retry-after", "")
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', response.text)  # Gemini
    for text, unit in (
        (response.headers.get("retry-after-ms", ""), 0.001),
        (after, 1.0),
        (in_body[1] if in_body else "", 1.0),
    ):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text):
            return float(text) * unit
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    return None


def is_out_of_credit(response: httpx2.Response) -> bool:
    return response.status_code == 402 or bool(_OUT_OF_CREDIT.search(response.text))


def is_too_large(response: httpx2.Response) -> bool:
    """One request that is over a whole minute's allowance."""
    return "request too large" in response.text.lower()
