"""Whether to try again, and when. These are the SDK's rules, less the waits that cannot help."""

import math
import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2

from toolcalling.wire.bodies import parsed
from toolcalling.wire.complaints import Complaint

RETRIES = 2
HEADER = "course-max-retries"  # how a client tells its transport; it is not sent on
FIRST_WAIT = 0.5
LONGEST_BACKOFF = 8
LONGEST_WAIT = 120

_OUT_OF_CREDIT = {
    "insufficient_quota", "billing_hard_limit_reached", "billing_not_active",
    "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
}  # fmt: skip


def backoff(attempt: int) -> float:
    """A little less at random, so that a class that failed together does not retry together."""
    return float(min(FIRST_WAIT * 2 ** min(attempt, 10), LONGEST_BACKOFF)) * random.uniform(0.75, 1)


def wait_before_retry(response: httpx2.Response, attempt: int) -> float | None:
    """Seconds, or None if the response is final."""
    if response.status_code < 400 or has_no_allowance(response):
        return None
    if is_out_of_credit(Complaint.read(response.status_code, parsed(response.content))):
        return None
    passing = response.status_code in (408, 409, 429) or response.status_code >= 500
    if not {"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), passing):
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


def is_out_of_credit(complaint: Complaint) -> bool:
    return complaint.status == 402 or bool(complaint.codes & _OUT_OF_CREDIT)


def has_no_allowance(response: httpx2.Response) -> bool:
    limits = (response.headers.get(f"x-ratelimit-limit-{of}") for of in ("requests", "tokens"))
    return response.status_code == 429 and "0" in limits
