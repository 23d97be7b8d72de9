import os
import signal
import sys

import pytest
from support.course import copy_course
from support.failures import broken_network  # noqa: F401
from support.loopback import Loopback, polite_model, secure, skip_system_certificates  # noqa: F401
from support.real_model import real_model  # noqa: F401

import helpers.lesson
import helpers.replay.clients
from helpers.replay.settings import NAMES, OWN_MODEL, VARIABLE

# A shell's background jobs ignore Ctrl-C, and would pass that on to the commands that we interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_course(tmp_path_factory):
    return copy_course(tmp_path_factory.mktemp("shared"))


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, shared_course):
    """No test sees the tester's own .env or shell, unless it is marked live."""
    monkeypatch.setattr(helpers.replay.clients, "_current", None)
    monkeypatch.setattr(helpers.lesson, "_latest", None)
    if request.node.get_closest_marker("live"):
        if not os.environ.get("COURSE_TEST_LIVE"):
            pytest.skip("set COURSE_TEST_LIVE=1 to run this against the configured server")
        return
    for name in (*NAMES, VARIABLE, OWN_MODEL, "OPENAI_API_BASE", "VSCODE_CWD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(shared_course)


@pytest.fixture
def course(tmp_path, monkeypatch, isolated):
    """A copy of the course to change, as the working folder."""
    folder = copy_course(tmp_path / "my course")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    return folder


@pytest.fixture
def server(monkeypatch, isolated):
    """Live mode, with both the model and the weather on loopback."""
    skip_system_certificates(monkeypatch)
    with Loopback(polite_model) as loopback:
        monkeypatch.setattr("toolcalling.live.failures.FIRST_WAIT", 0)
        monkeypatch.setenv("COURSE_MODE", "live")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{loopback.url}/v1")
        monkeypatch.setenv("COURSE_WEATHER_URL", loopback.url)
        yield loopback
