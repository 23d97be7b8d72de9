"""Live requests that fail, and what is tried again."""

import socket
import threading

import httpx2
import openai
import pytest
from support.chat_wire import KEY, call, reply
from support.clients import by_async_sdk, by_sdk, live_clients
from support.failures import CLASSES, FAILURES, INVALID, error, failing_with, gemini, mistral
from support.loopback import polite_model

from toolcalling import Assistant, CourseError, Tool
from toolcalling.live import transport
from toolcalling.live.failures import connection_failure
from toolcalling.live.settings import ModelSettings

either_sdk = pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])


@pytest.fixture(autouse=True)
def with_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def fails_with(message, ask=by_sdk, **body):
    with failing_with(message) as caught:
        ask(live_clients(), **body)
    return caught.value


@pytest.mark.parametrize("name", FAILURES)
def test_each_failure_has_its_own_message_and_the_sdks_class(server, name):
    answer, message, tries = FAILURES[name]
    server.answer = lambda request: answer
    expected = CLASSES.get(answer[0] if isinstance(answer, tuple) else 200, openai.APIStatusError)
    for ask in (by_sdk, by_async_sdk):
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
    assert isinstance(failure, kinds[answer[0]])
    assert failure.body


def test_a_refusal_inside_a_tool_is_that_tools_result(server):
    live, answers = (
        live_clients(),
        [reply(None, call("look")), error(400, "Bad."), reply("Oh.")],
    )
    server.answer = lambda request: answers.pop(0)
    look = Tool("look", "", {"type": "object"}, lambda: by_sdk(live))
    assistant = Assistant(live.client, live.model, [look])
    assert assistant.ask("Look.").text == "Oh."
    assert assistant.messages[2]["content"].startswith('{"error": "The tool failed.')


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
    live = live_clients()
    assistant = Assistant(live.client, live.model, [Tool.from_function(look)])
    assert assistant.ask("Hi", stream=True).text == "Hello."
    assert any(refuses(request.body) for request in server.requests)


def test_an_assistant_still_recovers_from_a_call_that_the_server_rejects(server):
    rejected = {"code": "tool_use_failed", "message": "No", "failed_generation": '{"name": "look"}'}
    answers = iter([(400, {"error": rejected}), reply(None, call("look")), reply("Done.")])
    server.answer = lambda request: next(answers)
    live = live_clients()
    assistant = Assistant(live.client, live.model, [Tool.from_function(look)])
    assert assistant.ask("Hi").text == "Done."


@either_sdk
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
    assert ask(live_clients())["choices"][0]["message"]["content"] == "At last."
    assert waits == [0.25, 30]
    assert "a wait of 30 seconds" in capsys.readouterr().out


@either_sdk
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


@either_sdk
def test_a_stall_obeys_the_setting_or_the_calls_own_timeout(server, monkeypatch, ask):
    released = threading.Event()
    server.answer = lambda request: released.wait() and reply("Late.")
    try:
        fails_with("silent for 0.05 seconds.*this call's timeout", ask, timeout=0.05)
        monkeypatch.setenv("COURSE_TIMEOUT", "0.3")
        assert isinstance(fails_with("COURSE_TIMEOUT", ask), openai.APITimeoutError)
    finally:
        released.set()


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk])
def test_an_unknown_certificate_authority(secure, ask):
    assert "http://" not in str(fails_with("certificate.*SSL_CERT_FILE", ask))


@pytest.mark.parametrize("said", ["[SSL] The root is not trusted", "[SSL: WRONG_VERSION_NUMBER]"])
def test_no_advice_would_send_a_key_across_a_network_in_the_clear(said):
    request = httpx2.Request("POST", "https://llm.invalid/v1")
    failure = connection_failure(
        httpx2.ConnectError(said), request, ModelSettings(base_url="https://x")
    )
    assert "http://" not in str(failure)


def test_a_local_server_without_tls_is_told_to_use_http(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("http:", "https:"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    fails_with("does not speak TLS.*http://")


def test_a_broken_network_setting_is_named(broken_network):
    fails_with(broken_network)


@pytest.mark.parametrize("retries", [0, 4])
def test_a_clients_own_max_retries_is_obeyed(server, retries):
    server.answer = lambda request: error(500, "Down")
    client = live_clients().client.with_options(max_retries=retries)
    with pytest.raises(openai.InternalServerError):
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])
    assert len(server.requests) == retries + 1
    assert not any("course" in name.lower() for name in server.requests[0].headers)


def test_a_server_that_wants_a_key_says_where_to_put_one(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    server.answer = lambda request: error(401, "No key.")
    fails_with(r"needs a key, and none was sent \(HTTP 401\). Set OPENAI_API_KEY in .*beside")


@pytest.mark.parametrize("status", [400, 404])
def test_a_plain_request_is_told_of_a_model_that_needs_responses(server, status):
    server.answer = lambda request: error(status, "Only in v1/responses.")
    assert fails_with("only on the Responses API.*choose another model").status_code == status


def test_a_server_with_no_responses_api_is_not_said_to_need_it(server):
    server.answer = lambda request: error(404, "Cannot POST /v1/responses")
    live = live_clients()
    with pytest.raises(CourseError, match="no such endpoint"):
        Assistant(live.client, live.model, api="responses").ask("?")
