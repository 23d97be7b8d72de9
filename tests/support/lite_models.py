"""Models for the browser version to connect to, and the form that connects them."""

from urllib.parse import urlsplit

import pytest
from support.chromium import expect
from support.lite import CLASSROOM, NO_SPINNERS, PATIENCE, run_cell
from support.loopback import Loopback, polite_model

ASK = """
from helpers import Assistant, connect
lesson = connect("00_start_here")
assistant = Assistant(lesson.client, lesson.model, [])
print(assistant.ask("Anything new?").text)
"""
CLICK = """
from helpers.teaching.chat import ChatWindow
ChatWindow(lambda: Assistant(lesson.client, lesson.model, []), lesson)
"""


class StandIn(Loopback):
    """As OpenAI and Open-Meteo are, it is open to any page. Ollama is narrower, and has no key."""

    def __init__(self, key=None, origins=None, headers=None):
        super().__init__(self._answer)
        self.key, self.origins, self.headers = key, origins, headers
        self.models = ["one", "two"]  # or the status with which it refuses to list them
        self.script = []  # answers to give before the polite ones

    def _answer(self, request):
        origin = request.headers["origin"]
        if origin and self.origins is not None and origin not in self.origins:
            return 403, ""
        cors = {"access-control-allow-origin": "*", "access-control-expose-headers": "retry-after"}
        if request.headers["access-control-request-method"]:
            allowed = self.headers or request.headers["access-control-request-headers"]
            return 200, "", cors | {"access-control-allow-headers": allowed}
        if self.key and request.headers["authorization"] != f"Bearer {self.key}":
            return 401, {"error": {"code": "invalid_api_key"}}, cors
        if request.path == "/v1/models":
            if isinstance(self.models, int):
                return self.models, {}, cors
            return 200, {"data": [{"id": name} for name in self.models]}, cors
        answer = self.script.pop(0) if self.script else polite_model(request)
        answer = answer() if callable(answer) else answer
        status, body, *more = answer if isinstance(answer, tuple) else (200, answer)
        return status, body, cors | dict(*more)

    @property
    def questions(self):
        return [request for request in self.requests if request.body]


@pytest.fixture
def asked(page):
    """Every address that the browser asks for. It can reach loopback alone: see lite.py."""
    page.context.add_init_script(NO_SPINNERS)
    urls = []
    page.context.on("request", lambda request: urls.append(request.url))
    yield urls
    hosts = {urlsplit(url).hostname for url in urls if url.startswith("http")}
    assert hosts <= {"127.0.0.1", CLASSROOM}


@pytest.fixture
def weather():
    with StandIn() as server:
        yield server


def submit(form, server=None, **fields):
    if server:
        form.get_by_label("Server").select_option(server)
    form.locator("details").evaluate("(more) => more.open = true")
    for name, value in fields.items():
        form.locator(f"[name={name}]").fill(value)
    form.locator("[name=connect]").click()
    expect(form.locator("[name=connect]")).not_to_have_text("Connecting…")


def shows(page, cell, source, words):
    run_cell(page, cell, source)
    expect(output := cell.locator(".jp-OutputArea")).to_contain_text(words, timeout=PATIENCE)
    return output
