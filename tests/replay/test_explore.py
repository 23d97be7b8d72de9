"""Explore mode: what is recorded replays, and the rest is sent."""

import pytest
from support.clients import by_async_sdk, by_sdk
from support.course import ROOT, by_requests

from helpers import CourseError, connect
from helpers.replay.recordings import Recording
from helpers.replay.settings import Run
from helpers.weather import get_current_weather

RECORDED = next(
    exchange
    for exchange in Recording.load(ROOT / "data/recordings/03_tools.json")
    if exchange.source.kind == "recorded" and not exchange.pinned
)
BODY = {key: value for key, value in RECORDED.request.body.items() if key != "model"}


@pytest.fixture(autouse=True)
def exploring(server, monkeypatch):
    monkeypatch.setenv("COURSE_MODE", "explore")
    monkeypatch.setenv("OPENAI_MODEL", "mine")


@pytest.mark.parametrize("ask", [by_sdk, by_async_sdk, by_requests])
def test_only_a_new_request_is_sent_and_each_says_which_it_was(course, server, capsys, ask):
    before = (course / "data/recordings/03_tools.json").read_bytes()
    lesson = connect("03_tools")
    assert (lesson.mode, lesson.live, lesson.model) == ("explore", True, "mine")
    assert capsys.readouterr().out.startswith("Explore")

    assert ask(lesson, **BODY)["id"] == RECORDED.response.body["id"]
    assert capsys.readouterr().out.startswith(f"Replayed: recorded from {RECORDED.source.model}")
    assert server.requests == []

    assert ask(lesson)["choices"][0]["message"]["content"] == "Hello."
    assert capsys.readouterr().out.startswith("Live: a new reply from mine")
    ask(lesson)
    assert len(server.requests) == 2
    assert (course / "data/recordings/03_tools.json").read_bytes() == before


def test_a_recorded_question_for_another_model_is_new(server):
    by_sdk(connect("03_tools"), **BODY, model="another")
    assert [request.body["model"] for request in server.requests] == ["another"]


def test_live_weather_for_a_replayed_place_is_not_called_a_sample(server, capsys):
    connect("03_tools")
    assert get_current_weather("London", "fahrenheit")["temperature"] == 7
    assert "Sample weather" not in capsys.readouterr().out


def test_recorded_weather_replays_and_other_places_are_fetched(server, monkeypatch, capsys):
    monkeypatch.setenv("OPENWEATHER_API_KEY", "0123456789abcdef")
    connect("03_tools")
    assert get_current_weather("London")["temperature"] == 9
    assert server.requests == []
    assert "Sample weather" in capsys.readouterr().out
    assert get_current_weather("Talca")["temperature"] == 7
    assert "Sample" not in capsys.readouterr().out


def test_with_no_server_the_recording_still_plays(monkeypatch, capsys):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr("toolcalling.live.transport.open_connections", None)
    lesson = connect("03_tools")
    assert "no server" in capsys.readouterr().out
    assert by_sdk(lesson, **BODY)["id"] == RECORDED.response.body["id"]
    with pytest.raises(CourseError, match="lab --model"):
        by_sdk(lesson)


def test_a_check_still_only_replays(server, monkeypatch):
    for name, value in Run("replay").environment().items():
        monkeypatch.setenv(name, value)
    with pytest.raises(CourseError, match="not in the recording"):
        by_sdk(connect("03_tools"))
    assert server.requests == []
