import threading
import traceback

import pytest

from helpers import CourseError, ToolError, connect
from helpers.weather import get_current_weather, services

WEATHER_KEY = "0123456789abcdef0123456789abcdef"
PLACES = [
    ("Portland", "Oregon", "US", 45.5, -122.7),
    ("Portland", "Maine", "US", 43.7, -70.3),
    ("Boston", "England", "GB", 53.0, 0),
    ("Boston", "Massachusetts", "US", 42.4, -71.1),
    ("上海", "", "CN", 31.2, 121.5),
    ("Trinidad & Tobago", "", "TT", 10.7, -61.2),
    ("Null Island", "", "GH", 0, 0),
]


def both_services(request, celsius=10.0):
    query = request.query
    if request.path == "/v1/search":
        keys = ("name", "admin1", "country_code", "latitude", "longitude")
        findable = query["name"].isascii() or query["language"] == "zh"
        hits = [dict(zip(keys, p, strict=True)) for p in PLACES if p[0] == query["name"]]
        return {"results": hits} if hits and findable else {}
    if request.path == "/geo/1.0/direct":
        keys = ("name", "state", "country", "lat", "lon")
        return [dict(zip(keys, p, strict=True)) for p in PLACES if p[0] == query["q"].split(",")[0]]
    scale = query.get("temperature_unit") or query.get("units")
    degrees = {"celsius": celsius, "metric": celsius, "fahrenheit": 50.0, "imperial": 50.0}[scale]
    if request.path == "/v1/forecast":
        return {
            "current": {"temperature_2m": degrees, "apparent_temperature": 8, "weather_code": 0}
        }
    return {"main": {"temp": degrees, "feels_like": 8}, "weather": [{"description": "clear sky"}]}


@pytest.fixture(params=["Open-Meteo", "OpenWeather"])
def service(request, server, monkeypatch):
    server.answer = both_services
    if request.param == "OpenWeather":
        monkeypatch.setenv("OPENWEATHER_API_KEY", WEATHER_KEY)
    return request.param


@pytest.mark.parametrize(
    ("options", "degrees", "unit"),
    [
        ({}, 10, "celsius"),
        ({"unit": None}, 10, "celsius"),
        ({"unit": "fahrenheit"}, 50, "fahrenheit"),
    ],
)
def test_both_services_give_the_same_result_with_no_connect(service, options, degrees, unit):
    result = get_current_weather("Portland", **options)
    assert service in result.pop("source")
    assert result == {
        "location": "Portland, Oregon, United States",
        "temperature": degrees,
        "feels_like": 8,
        "unit": unit,
        "conditions": "clear sky",
    }


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("Portland, ME", "Portland, Maine, United States"),
        ("Boston, MA", "Boston, Massachusetts, United States"),
        ("Boston, UK", "Boston, England, United Kingdom"),
        ("Portland, Maine, USA", "Portland, Maine, United States"),
        ("上海", "上海, China"),
        ("Trinidad & Tobago", "Trinidad & Tobago, Trinidad and Tobago"),
        ("Null Island", "Null Island, Ghana"),
    ],
)
def test_the_right_place_is_picked(service, asked, found):
    assert get_current_weather(asked)["location"] == found


@pytest.mark.parametrize("asked", ["Nowhereton", "Portland, France"])
def test_an_unknown_place(service, asked):
    with pytest.raises(ToolError, match="Place not found"):
        get_current_weather(asked)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda r: (401, {"message": f"bad key {WEATHER_KEY}"}), "did not authorise"),
        (lambda r: (429, {}), "too many requests"),
        (lambda r: (500, {}), "fault of its own"),
        (lambda r: "<html>Sign in</html>", "not JSON"),
        (lambda r: both_services(r, celsius=None), "no temperature"),
        (lambda r: [7], "shape that we do not know"),
    ],
)
def test_each_failure_has_its_own_message_and_no_key(service, server, answer, message):
    server.answer = answer
    with pytest.raises(ToolError, match=message) as caught:
        get_current_weather("Portland")
    assert WEATHER_KEY not in "".join(traceback.format_exception(caught.value))
    assert "appid" not in str(caught.value.__context__)


def test_a_reply_in_another_unit_is_converted(service, server):
    fahrenheit = {"current": {"temperature_2m": 50}, "current_units": {"temperature_2m": "°F"}}
    stubborn = {"/v1/forecast": fahrenheit, "/data/2.5/weather": {"main": {"temp": 283.15}}}
    server.answer = lambda request: stubborn.get(request.path) or both_services(request)
    assert get_current_weather("Portland")["temperature"] == 10
    assert get_current_weather("Portland", "fahrenheit")["temperature"] == 50


def test_a_stall_times_out(service, server, monkeypatch):
    released = threading.Event()
    server.answer = lambda request: released.wait()
    monkeypatch.setattr(services, "TIMEOUT_SECONDS", 0.05)
    connect("03_tools")
    with pytest.raises(ToolError, match="did not answer"):
        get_current_weather("Portland")
    released.set()


def test_replay_uses_open_meteo_even_where_a_key_is_set(monkeypatch):
    monkeypatch.setenv("OPENWEATHER_API_KEY", WEATHER_KEY)
    connect("03_tools")
    assert "Open-Meteo" in get_current_weather("London")["source"]


def test_replay_without_connect_says_what_to_do():
    with pytest.raises(CourseError, match="COURSE_MODE=live"):
        get_current_weather("London")
