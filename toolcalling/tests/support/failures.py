"""How servers fail. The bodies are model-written, in each vendor's shape."""

import traceback
from contextlib import contextmanager
from email.utils import formatdate
from time import time

import openai
import pytest
from support.chat_wire import KEY

from toolcalling import CourseError


def error(status, message, code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"error": {"message": message, "code": code}}, headers


def gemini(status, message, **more):
    return status, [{"error": {"code": status, "message": message, **more}}]


def mistral(status, message, kind="invalid_request_error"):
    return status, {"object": "error", "message": message, "type": kind}


INVALID = {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]}
# By name: the answer, what the error must say, and how often the request is sent.
FAILURES = {
    "key": (error(401, f"Incorrect key: {KEY}"), "rejected the key.*from the environment", 1),
    "retired": (error(404, "No such thing.", "model_not_found"), "has no model.*retired", 1),
    "credit": (error(429, "Quota.", "insufficient_quota"), "out of credit", 1),
    "spend": (error(429, "Stop.", "project_spend_limit_exceeded"), "spending limit", 1),
    "rate": (error(429, f"Slow, org-abcdefgh1234 {KEY}"), r"Rate limit.*\[hidden\] \[hidden\]", 3),
    "ten hours": (error(429, "Daily limit", retry_after="36000"), "Wait 10 hours", 1),
    "a date": (error(429, "No", retry_after=formatdate(time() + 5 * 3600)), "Wait 5 hours", 1),
    "too large": (error(429, "Request too large for it"), r"429\). It said: Request too large", 3),
    "none": (error(429, "Limit 0", x_ratelimit_limit_tokens="0"), "no use.*said: Limit 0$", 1),
    "a tool's name": (error(403, "set_spending_limit"), "refused.*set_spending_limit", 1),
    "500": (error(500, "Out of memory"), "failed.*Out of memory", 3),
    "no retry": (error(503, "Down", x_should_retry="false"), "failed.*Down", 1),
    "region": (error(403, "Not in your region"), "refused.*region", 1),
    "address": ((404, "<h1>Not found</h1>"), "usually ends in /v1", 1),
    "sign-in": ((302, "", {"location": "https://wifi.invalid/in?u=1"}), "to wifi.invalid ", 1),
    "hotel": ("<html>Hotel Wi-Fi</html>", "web page", 1),
    "masked key": (error(401, "Bad key abcd****wxyz."), r"It said: Bad key \[hidden\].$", 1),
    "gemini model": (gemini(404, "models/gpt-6-luna is not found for v1"), "has no model", 1),
    "gemini quota": (gemini(429, "Quota, limit: 0"), r"429\). It said: Quota, limit: 0$", 3),
    "mistral key": ((401, {"detail": "Unauthorized"}), "rejected the key", 1),
    "mistral model": (mistral(400, "Invalid model: x", "invalid_model"), "has no model", 1),
    "mistral rate": (mistral(429, "Capacity exceeded"), "It said: Capacity exceeded$", 3),
    "ollama model": (error(404, "model 'gpt-6-luna' not found"), "has no model", 1),
    "azure model": (error(404, "Wait a little.", "DeploymentNotFound"), "has no model", 1),
    "azure options": ((400, {"error": {"param": "reasoning_effort"}}), "COURSE_BASE_MODEL", 1),
    "200, string": ({"error": "Unexpected endpoint"}, "It said: Unexpected endpoint", 1),
    "200, object": ({"error": {"code": 429, "message": "Busy"}}, "Rate limit.*Busy", 1),
}
CLASSES = {
    400: openai.BadRequestError,
    401: openai.AuthenticationError,
    403: openai.PermissionDeniedError,
    404: openai.NotFoundError,
    429: openai.RateLimitError,
    500: openai.InternalServerError,
    503: openai.InternalServerError,
}


@contextmanager
def failing_with(message):
    """Like `pytest.raises`, and the key must be nowhere in the traceback."""
    with pytest.raises(CourseError, match=message) as caught:
        yield caught
    assert KEY not in "".join(traceback.format_exception(caught.value))


@pytest.fixture(
    params=[
        ("SSL_CERT_FILE", "no-such.pem", "SSL_CERT_FILE names does not exist"),
        ("SSL_CERT_FILE", __file__, "SSL_CERT_FILE names cannot be used"),
        ("all_proxy", "socks://{}", "ALL_PROXY.*Unset it"),
        ("all_proxy", "socks5://{}", "ALL_PROXY.*socksio"),
    ]
)
def broken_network(request, secure, monkeypatch):
    """Spoil one network setting. Returns what the error must say."""
    name, value, cause = request.param
    for proxy in ("no_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(proxy, raising=False)
        monkeypatch.delenv(proxy.upper(), raising=False)
    monkeypatch.setenv(name, value.format(secure.url.removeprefix("https://")))
    return cause
