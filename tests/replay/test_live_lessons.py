"""What a lesson adds to the library's live transport: `lesson.http`, its banner and its notes."""

import socket
import threading

import openai
import pytest
from support.chat_wire import KEY, call, reply
from support.clients import by_async_sdk, by_sdk
from support.course import by_requests
from support.failures import CLASSES, FAILURES, error, failing_with

from helpers import CourseError, connect
from toolcalling.live import transport

PAINT = {"name": "paint", "parameters": {"type": "object", "properties": {}}}

any_client = pytest.mark.parametrize("ask", [by_sdk, by_async_sdk, by_requests])


@pytest.fixture(autouse=True)
def with_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.mark.parametrize("name", FAILURES)
def test_requests_gets_the_same_failures_and_retries_as_the_sdk(server, name):
    answer, message, tries = FAILURES[name]
    server.answer = lambda request: answer
    expected = CLASSES.get(answer[0] if isinstance(answer, tuple) else 200, openai.APIStatusError)
    with failing_with(message) as caught:
        by_requests(connect("03_tools"))
    assert isinstance(caught.value, expected)
    assert len(server.requests) == tries


def test_requests_obeys_the_setting_or_the_calls_own_timeout(server, monkeypatch):
    released = threading.Event()
    server.answer = lambda request: released.wait() and reply("Late.")
    try:
        with failing_with("silent for 0.05 seconds.*this call's timeout"):
            by_requests(connect("03_tools"), timeout=0.05)
        monkeypatch.setenv("COURSE_TIMEOUT", "0.1")
        with failing_with("COURSE_TIMEOUT") as caught:
            by_requests(connect("03_tools"))
        assert isinstance(caught.value, openai.APITimeoutError)
    finally:
        released.set()


def test_requests_is_told_of_a_refused_connection(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with failing_with("Could not connect.*Start the server") as caught:
            by_requests(connect("03_tools"))
    assert isinstance(caught.value, openai.APIConnectionError)


def test_requests_waits_as_long_as_it_is_asked_to_and_says_so(server, monkeypatch, capsys):
    waits, answers = [], [error(500, "", retry_after="30"), reply("At last.")]
    monkeypatch.setattr(transport, "sleep", waits.append)
    server.answer = lambda request: answers.pop(0)
    assert by_requests(connect("03_tools"))["choices"][0]["message"]["content"] == "At last."
    assert waits == [30]
    assert "a wait of 30 seconds" in capsys.readouterr().out


def test_a_broken_network_setting_is_named_for_the_weather(secure, broken_network):
    with failing_with(broken_network):
        connect("03_tools").http.get(f"{secure.url}/v1/forecast")


@pytest.mark.parametrize(("model", "thinks"), [("gpt-6-luna", True), ("gpt-4o-mini", False)])
def test_the_banner_shows_the_options_that_a_model_gets(monkeypatch, capsys, model, thinks):
    monkeypatch.setenv("OPENAI_MODEL", model)
    connect("03_tools")
    assert ("reasoning_effort=none" in capsys.readouterr().out) == thinks


@any_client
def test_a_bridge_is_noted_only_where_one_is_used(server, capsys, ask):
    answer = ask(connect("03_tools"), functions=[PAINT])
    assert answer["choices"][0]["message"]["function_call"]["name"] == "paint"
    assert "via bridge: legacy functions" in capsys.readouterr().out
    server.answer = lambda request: reply(None, function_call=call("paint")["function"])
    ask(connect("03_tools"), functions=[PAINT])
    assert "bridge" not in capsys.readouterr().out


@any_client
def test_the_learner_is_told_what_the_transport_notices(server, capsys, ask):
    server.answer = lambda request: reply("I would rather talk.")
    tools = [{"type": "function", "function": PAINT}]
    ask(connect("03_tools"), tools=tools, tool_choice="required")
    assert "ignored tool_choice: a call was required" in capsys.readouterr().out


def test_the_shells_own_headers_do_not_go_to_the_server_in_dotenv(course, server, monkeypatch):
    (course / ".env").write_text(f"OPENAI_BASE_URL={server.url}/v1\nOPENAI_API_KEY=class-key")
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-personal")
    by_sdk(connect("03_tools"))
    assert "personal" not in str(server.requests[0].headers)


def test_requests_is_handed_a_refusal_as_a_response(server):
    server.answer = lambda request: error(400, "Bad")
    assert by_requests(connect("03_tools"))["error"]["message"] == "Bad"


def test_ssl_cert_file_serves_the_model_and_the_weather(secure, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "key"))
    lesson = connect("03_tools")
    assert by_sdk(lesson)["choices"]
    assert lesson.http.get(f"{secure.url}/v1/forecast").ok


@pytest.mark.parametrize("path", ["/cars/models", "/survey/responses"])
def test_an_address_that_only_looks_like_the_models_is_an_ordinary_request(server, path):
    lesson = connect("03_tools")
    server.answer = lambda request: (404, ["no such thing"])
    response = lesson.http.post(server.url + path, json={"model": "gpt-6-luna"})
    assert (response.status_code, response.json()) == (404, ["no such thing"])
    assert server.requests[0].body == {"model": "gpt-6-luna"}


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk, by_requests])
def test_connecting_in_another_mode_retires_the_earlier_clients(server, monkeypatch, ask):
    first, second = connect("03_tools"), connect("15_ship_it")
    ask(first)  # the same settings, so it is still true to the banner
    monkeypatch.setenv("COURSE_MODE", "replay")
    connect("15_ship_it")
    for earlier in (first, second):
        with pytest.raises(CourseError, match="made before the settings changed"):
            ask(earlier)
    assert len(server.requests) == 1
