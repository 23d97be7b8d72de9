"""A real HTTP server on this machine, and a stand-in model for it to serve."""

import json
import shutil
import ssl
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from support.chat_wire import call, chunk, events, reply
from support.system import run


class Loopback:
    """An HTTP server. `answer` takes a request, and returns a body or (status, body[, headers]).

    A body is JSON, a page (str), a stream (bytes), or a stream in pieces (an iterator of bytes).
    """

    def __init__(self, answer, tls=None):
        self.answer, self.requests = answer, []
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.http.owner = self
        if tls:
            self.http.socket = tls.wrap_socket(self.http.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.http.shutdown()
        self.http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        query = dict(parse_qsl(url.query))
        request = SimpleNamespace(path=url.path, query=query, body=body, headers=self.headers)
        self.server.owner.requests.append(request)
        answer = self.server.owner.answer(request)
        status, body, *more = answer if isinstance(answer, tuple) else (200, answer)
        if isinstance(body, bytes | Iterator):
            kind, pieces = "text/event-stream", [body] if isinstance(body, bytes) else body
        elif isinstance(body, str):
            kind, pieces = "text/html", [body.encode()]
        else:
            kind, pieces = "application/json", [json.dumps(body).encode()]
        headers = {"content-type": kind, "set-cookie": "session=private-cookie", **dict(*more)}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece)

    do_POST = do_OPTIONS = do_GET

    def log_message(self, *args):
        pass


def polite_model(request):
    """Like many local servers: it calls tools, ignores `functions`, and has no Responses API."""
    if request.path == "/v1/search":
        place = {"name": request.query["name"], "latitude": 1, "longitude": 2, "country_code": "GB"}
        return {"results": [place]}
    if request.path == "/v1/forecast":
        return {"current": {"temperature_2m": 7.0, "apparent_temperature": 5.0, "weather_code": 3}}
    if request.path != "/v1/chat/completions":
        return 404, {"error": "no such route"}
    body = request.body
    answer = reply("Hello.", usage={"total_tokens": 5})
    if body.get("tools") and body["messages"][-1]["role"] == "user":
        answer = reply(None, call(body["tools"][0]["function"]["name"]), usage={"total_tokens": 5})
    elif body.get("response_format"):
        answer = reply('{"colour": "teal"}')
    if body.get("stream"):
        choice = answer["choices"][0]
        last = {"choices": [], "usage": answer["usage"]}
        return events(chunk(**choice["message"]), chunk(choice["finish_reason"]), last)
    return answer


def skip_system_certificates(monkeypatch):
    """Each new client spends 25 ms on loading them, and loopback needs none."""
    load = ssl.SSLContext.load_verify_locations

    def load_unless_the_systems(context, cafile=None, *others):
        if not str(cafile).startswith(("/etc/ssl/", "/usr/lib/ssl/")):
            load(context, cafile, *others)

    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", load_unless_the_systems)


@pytest.fixture
def secure(tmp_path, monkeypatch, server):
    """The stand-in model again, over TLS, with its certificate in tmp_path."""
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
