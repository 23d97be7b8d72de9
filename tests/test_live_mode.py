"""Live mode, against fake servers on loopback."""

import shutil
import socket
import ssl
import threading
import traceback

import openai
import pytest
from support import KEY, Loopback, call, polite_model, reply, run

from helpers import CourseError, connect

HELLO = [{"role": "user", "content": "Hello"}]
PAINT = {"name": "paint", "parameters": {"type": "object", "properties": {}}}


@pytest.fixture(autouse=True)
def with_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def by_sdk(**body):
    lesson = connect("03_tools")
    body = {"model": lesson.model, "messages": HELLO, **body}
    return lesson.client.chat.completions.create(**body).to_dict()


def by_requests(**body):
    lesson = connect("03_tools")
    url = f"{lesson.client.base_url}chat/completions"
    return lesson.http.post(url, json={"model": lesson.model, "messages": HELLO, **body}).json()


def fails_with(message, ask=by_sdk):
    with pytest.raises(CourseError, match=message) as caught:
        ask()
    assert KEY not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("gpt-6-luna", {"reasoning_effort": "none", "max_completion_tokens": 9}),
        ("gpt-4o-mini", {"max_completion_tokens": 9}),
        ("llama3.2", {"max_tokens": 9}),
    ],
)
def test_each_model_gets_its_options_in_sight_of_the_learner(
    server, monkeypatch, capsys, model, sent
):
    monkeypatch.setenv("OPENAI_MODEL", model)
    by_sdk(max_completion_tokens=9)
    assert server.requests[0].body == {"model": model, "messages": HELLO, **sent}
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert ("reasoning_effort=none" in capsys.readouterr().out) == ("reasoning_effort" in sent)


def error(status, message, code=None):
    return status, {"error": {"message": message, "code": code}}


@pytest.mark.parametrize("ask", [by_sdk, by_requests])
@pytest.mark.parametrize(
    ("answer", "message", "tries"),
    [
        (error(401, f"Incorrect key: {KEY}"), "rejected the key.*from the environment", 1),
        (error(404, "No such thing.", "model_not_found"), "has no model.*retired", 1),
        (error(404, "model 'qwen' not found"), "has no model", 1),
        (error(429, "Quota.", "insufficient_quota"), "out of credit", 1),
        (error(429, f"Slow down, org-abcdefgh1234 {KEY}"), r"Rate limit.*\[hidden\] \[hidden\]", 3),
        (error(500, "Out of memory"), "failed.*Out of memory", 3),
        (error(403, "Not in your region"), "refused.*region", 1),
        ((404, "<h1>Not found</h1>"), "usually ends in /v1", 1),
        ("<html>Hotel Wi-Fi</html>", "web page", 1),
    ],
)
def test_each_failure_has_its_own_message(server, ask, answer, message, tries):
    server.answer = lambda request: answer
    fails_with(message, ask)
    assert len(server.requests) == tries


def test_a_refused_connection(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        fails_with("Could not connect.*Start the server")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_an_unknown_certificate_authority(tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    run(*make.split(), cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Loopback(polite_model, tls) as secure:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{secure.url}/v1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        fails_with("certificate.*SSL_CERT_FILE")


def test_a_stall(server, monkeypatch):
    released = threading.Event()
    server.answer = lambda request: released.wait()
    monkeypatch.setenv("COURSE_TIMEOUT", "0.05")
    fails_with("Timed out.*COURSE_TIMEOUT")
    released.set()


def test_a_plain_400_is_the_sdks_own_error_without_the_key(server):
    server.answer = lambda request: error(400, f"Bad request from {KEY}")
    with pytest.raises(openai.BadRequestError, match=r"Bad request from \[hidden\]"):
        by_sdk()


def rejects_the_role(request):
    if any(message["role"] == "function" for message in request.body["messages"]):
        return error(400, "role does not support 'function'", "unsupported_value")
    return polite_model(request)


@pytest.mark.parametrize("ask", [by_sdk, by_requests])
@pytest.mark.parametrize("behaviour", [polite_model, rejects_the_role])
def test_the_bridge_carries_a_legacy_round_trip(server, capsys, ask, behaviour):
    server.answer = behaviour
    choice = ask(functions=[PAINT], function_call={"name": "paint"})["choices"][0]
    assert choice["finish_reason"] == "function_call"
    assert choice["message"]["function_call"] == {"name": "paint", "arguments": "{}"}
    assert "tool_calls" not in choice["message"]
    assert "via bridge" in capsys.readouterr().out

    result = {"role": "function", "name": "paint", "content": "done"}
    ask(functions=[PAINT], messages=[*HELLO, choice["message"], result])
    body = server.requests[-1].body
    _, asked, answered = body["messages"]
    assert "functions" not in body
    assert (answered["role"], answered["tool_call_id"]) == ("tool", asked["tool_calls"][0]["id"])


def test_the_bridge_carries_a_stream():
    create = connect("03_tools").client.chat.completions.create
    first, *_ = create(model="any", messages=HELLO, functions=[PAINT], stream=True)
    assert first.choices[0].delta.function_call.name == "paint"


def test_no_bridge_where_the_server_speaks_the_legacy_api(server, capsys):
    server.answer = lambda request: reply(None, function_call=call("paint")["function"])
    by_sdk(functions=[PAINT])
    assert server.requests[-1].body["functions"] == [PAINT]
    assert "bridge" not in capsys.readouterr().out


def test_an_ignored_named_choice_is_sent_as_required(server):
    server.answer = lambda request: reply("I would rather talk.")
    tools = [{"type": "function", "function": {"name": name}} for name in ("a", "b")]
    by_sdk(tools=tools, tool_choice=tools[1])
    body = server.requests[-1].body
    assert (body["tools"], body["tool_choice"]) == (tools[1:], "required")
