"""Live requests that fail. The stand-ins' bodies are model-written, in each vendor's shape."""

import shutil
import socket
import ssl
import threading
import traceback
from email.utils import formatdate
from time import time

import httpx2
import openai
import pytest
from support.chat_wire import KEY, call, reply
from support.clients import by_async_sdk, by_sdk
from support.course import by_requests
from support.loopback import Loopback, polite_model
from support.system import run

from helpers import Assistant, CourseError, Tool, connect
from helpers.replay.settings import Settings
from toolcalling.live import transport
from toolcalling.live.failures import connection_failure

any_client = pytest.mark.parametrize("ask", [by_sdk, by_async_sdk, by_requests])


@pytest.fixture(autouse=True)
def with_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def fails_with(message, ask=by_sdk, **body):
    with pytest.raises(CourseError, match=message) as caught:
        ask(connect("03_tools"), **body)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return caught.value


def error(status, message, code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"error": {"message": message, "code": code}}, headers


def gemini(status, message, **more):
    return status, [{"error": {"code": status, "message": message, **more}}]


def mistral(status, message, kind="invalid_request_error"):
    return status, {"object": "error", "message": message, "type": kind}


INVALID = {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]}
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


@pytest.mark.parametrize("name", FAILURES)
def test_each_failure_has_its_own_message_and_the_sdks_class(server, name):
    answer, message, tries = FAILURES[name]
    server.answer = lambda request: answer
    expected = CLASSES.get(answer[0] if isinstance(answer, tuple) else 200, openai.APIStatusError)
    for ask in (by_sdk, by_async_sdk, by_requests):
        server.requests.clear()
        assert isinstance(fails_with(message, ask), expected)
        assert len(server.requests) == tries


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])
@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (
            error(400, f"Bad request from {KEY}"),
            r"^Error code: 400 .*: Bad request from \[hidden\]$",
        ),
        (error(400, "Bad tool set_spending_limit"), "^Error code: 400 .*: Bad tool set_spending"),
        (error(400, "Tool 'model not found' is invalid"), "^Error code: 400 .*: Tool 'model"),
        (
            gemini(400, "A thought_signature is missing"),
            ": A thought_signature is missing",
        ),
        (mistral(400, "Expected last role User"), ": Expected last role User"),
        (mistral(422, INVALID), ": body.seed: Extra inputs are not permitted"),
        ((422, INVALID), ": body.seed: Extra inputs are not permitted"),
        ((400, {"error": "No models loaded"}), ": No models loaded"),
    ],
)
def test_a_refused_request_is_told_the_servers_own_words(server, ask, answer, words):
    server.answer = lambda request: answer
    failure = fails_with(words, ask)
    kinds = {400: openai.BadRequestError, 422: openai.UnprocessableEntityError}
    assert isinstance(failure, kinds[answer[0]]) and failure.body


def test_a_refusal_inside_a_tool_is_that_tools_result(server):
    lesson, answers = (
        connect("03_tools"),
        [reply(None, call("look")), error(400, "Bad."), reply("Oh.")],
    )
    server.answer = lambda request: answers.pop(0)
    look = Tool("look", "", {"type": "object"}, lambda: by_sdk(lesson))
    assistant = Assistant(lesson.client, lesson.model, [look])
    assert assistant.ask("Look.").text == "Oh."
    assert assistant.messages[2]["content"].startswith('{"error": "The tool failed.')


def test_requests_is_handed_a_refusal_as_a_response(server):
    server.answer = lambda request: error(400, "Bad")
    assert by_requests(connect("03_tools"))["error"]["message"] == "Bad"


def look() -> str:
    """Look something up."""
    return "long " * 100


def refuses_a_long_result(body):
    return "long long" in str(body) and error(400, "Too much.", "context_length_exceeded")


def refuses_null_content(body):
    nulls = any(message["content"] is None for message in body["messages"])
    return nulls and (400, {"error": "Messages must have a 'content' field"})


def refuses_stream_options(body):
    return "stream_options" in body and mistral(422, {"detail": [{"loc": ["stream_options"]}]})


@pytest.mark.parametrize(
    "refuses", [refuses_a_long_result, refuses_null_content, refuses_stream_options]
)
def test_an_assistant_still_recovers_from_a_refusal(server, refuses):
    server.answer = lambda request: refuses(request.body) or polite_model(request)
    lesson = connect("03_tools")
    assistant = Assistant(lesson.client, lesson.model, [Tool.from_function(look)])
    assert assistant.ask("Hi", stream=True).text == "Hello."
    assert any(refuses(request.body) for request in server.requests)


def test_an_assistant_still_recovers_from_a_call_that_the_server_rejects(server):
    rejected = {"code": "tool_use_failed", "message": "No", "failed_generation": '{"name": "look"}'}
    answers = iter([(400, {"error": rejected}), reply(None, call("look")), reply("Done.")])
    server.answer = lambda request: next(answers)
    lesson = connect("03_tools")
    assistant = Assistant(lesson.client, lesson.model, [Tool.from_function(look)])
    assert assistant.ask("Hi").text == "Done."


@any_client
def test_a_retry_waits_as_long_as_it_is_asked_to(server, monkeypatch, capsys, ask):
    waits = []

    async def wait(seconds):
        waits.append(seconds)

    monkeypatch.setattr(transport, "sleep", waits.append)
    monkeypatch.setattr(transport, "sleep_async", wait)
    answers = [
        error(429, "", retry_after_ms="250", retry_after="1"),
        error(500, "", retry_after="30"),
    ]
    server.answer = lambda request: answers.pop(0) if answers else reply("At last.")
    assert ask(connect("03_tools"))["choices"][0]["message"]["content"] == "At last."
    assert waits == [0.25, 30]
    assert "a wait of 30 seconds" in capsys.readouterr().out


@any_client
def test_a_refused_connection(monkeypatch, ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        failure = fails_with("Could not connect.*Start the server", ask)
    assert isinstance(failure, openai.APIConnectionError)


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])
def test_a_connection_that_breaks_in_mid_stream(server, ask):
    server.answer = lambda request: (200, b"data: {}\n\n", {"content-length": "999"})
    assert isinstance(fails_with("broke in mid-reply", ask, stream=True), openai.APIConnectionError)


@any_client
def test_a_stall_obeys_the_setting_or_the_calls_own_timeout(server, monkeypatch, ask):
    released = threading.Event()
    server.answer = lambda request: released.wait() and reply("Late.")
    try:
        fails_with("silent for 0.05 seconds.*this call's timeout", ask, timeout=0.05)
        monkeypatch.setenv("COURSE_TIMEOUT", "0.3")
        assert isinstance(fails_with("COURSE_TIMEOUT", ask), openai.APITimeoutError)
    finally:
        released.set()


@pytest.fixture
def secure(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    )
    run(*make.split(), cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Loopback(polite_model, tls) as loopback:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{loopback.url}/v1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield loopback


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])
def test_an_unknown_certificate_authority(secure, ask):
    assert "http://" not in str(fails_with("certificate.*SSL_CERT_FILE", ask))


@pytest.mark.parametrize("said", ["[SSL] The root is not trusted", "[SSL: WRONG_VERSION_NUMBER]"])
def test_no_advice_would_send_a_key_across_a_network_in_the_clear(said):
    request = httpx2.Request("POST", "https://llm.invalid/v1")
    failure = connection_failure(httpx2.ConnectError(said), request, Settings(base_url="https://x"))
    assert "http://" not in str(failure)


def test_a_local_server_without_tls_is_told_to_use_http(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("http:", "https:"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    fails_with("does not speak TLS.*http://")


def test_ssl_cert_file_serves_the_model_and_the_weather(secure, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "key"))
    lesson = connect("03_tools")
    assert by_sdk(lesson)["choices"] and lesson.http.get(f"{secure.url}/v1/forecast").ok


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("SSL_CERT_FILE", "no-such.pem", "SSL_CERT_FILE names does not exist"),
        ("SSL_CERT_FILE", __file__, "SSL_CERT_FILE names cannot be used"),
        ("all_proxy", "socks://{}", "ALL_PROXY.*Unset it"),
        ("all_proxy", "socks5://{}", "ALL_PROXY.*socksio"),
    ],
)
def test_a_broken_network_setting_is_named(secure, monkeypatch, name, value, cause):
    for proxy in ("no_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(proxy, raising=False)
        monkeypatch.delenv(proxy.upper(), raising=False)
    monkeypatch.setenv(name, value.format(secure.url.removeprefix("https://")))
    fails_with(cause)
    fails_with(cause, lambda lesson: lesson.http.get(f"{secure.url}/v1/forecast"))


@pytest.mark.parametrize("retries", [0, 4])
def test_a_clients_own_max_retries_is_obeyed(server, retries):
    server.answer = lambda request: error(500, "Down")
    client = connect("03_tools").client.with_options(max_retries=retries)
    with pytest.raises(openai.InternalServerError):
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
    assert len(server.requests) == retries + 1
    assert not any("course" in name.lower() for name in server.requests[0].headers)


def test_a_server_that_wants_a_key_says_where_to_put_one(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.answer = lambda request: error(401, "No key.")
    fails_with(r"needs a key, and none was sent \(HTTP 401\). Set OPENAI_API_KEY in .*beside")


@pytest.mark.parametrize("status", [400, 404])
def test_a_lessons_own_request_is_told_of_a_model_that_needs_responses(server, status):
    server.answer = lambda request: error(status, "Only in v1/responses.")
    assert fails_with("only on the Responses API.*choose another model").status_code == status


def test_a_server_with_no_responses_api_is_not_said_to_need_it(server):
    server.answer = lambda request: error(404, "Cannot POST /v1/responses")
    lesson = connect("03_tools")
    with pytest.raises(CourseError, match="no such endpoint"):
        Assistant(lesson.client, lesson.model, api="responses").ask("?")
