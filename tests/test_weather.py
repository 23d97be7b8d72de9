import shutil
import socket
import ssl
import threading
import traceback

import pytest
from support.loopback import Loopback
from support.system import run

from helpers import CourseError, ToolError, connect
from helpers.replay import scripted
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


def hit(name, admin1, code, country="", **more):
    place = {"name": name, "admin1": admin1, "country_code": code, "country": country}
    return {**place, "latitude": 1, "longitude": 2, **more}


GAZETTEER = [
    hit("Reading", "Pennsylvania", "US", admin2="Berks"),
    hit("Reading", "England", "GB", admin2="Royal Berkshire"),
    hit("Seoul", "Seoul", "KR", "South Korea"),
    hit("Madrid", "Cundinamarca", "CO"),
    hit("Madrid", "Madrid", "ES", "Spain"),
    hit("Richmond", "British Columbia", "CA", population=200_000),
    hit("Richmond", "California", "US", population=110_000),
    hit("London", "Ontario", "CA", population=350_000),
    hit("London", "California", "US", population=1_900),
    hit("Charleston", "West Virginia", "US"),
    hit("Santa Fe", "New Mexico", "US"),
    hit("Cardiff", "New South Wales", "AU"),
    hit("Cardiff", "Wales", "GB"),
    hit("Munich", "North Dakota", "US"),
    hit("Munich", "Bavaria", "DE"),
    hit("Vancouver", "British Columbia", "CA"),
    hit("Vancouver", "Washington", "US"),
    hit("Athens", "Attica", "GR"),
    hit("Athens", "Georgia", "US"),
    hit("中山", "台北市", "TW"),
    hit("中山", "广东省", "CN"),
    {"name": "McMurdo", "latitude": -77.8, "longitude": 166.7},  # empty fields are left out
]


@pytest.fixture
def gazetteer(server):
    def answer(request):
        if request.path != "/v1/search":
            return both_services(request)
        return {"results": [one for one in GAZETTEER if one["name"] == request.query["name"]]}

    server.answer = answer


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("Reading, Berkshire", "Reading, England, United Kingdom"),
        ("Reading, Berks County, PA", "Reading, Pennsylvania, United States"),
        ("Seoul, Korea", "Seoul, South Korea"),
        ("Seoul, Republic of Korea", "Seoul, South Korea"),
        ("Seoul, Corea del Sur", "Seoul, South Korea"),
        ("Madrid, España", "Madrid, Spain"),
        ("Madrid，西班牙", "Madrid, Spain"),
        ("Richmond, CA", "Richmond, California, United States"),
        ("Richmond, BC, CA", "Richmond, British Columbia, Canada"),
        ("Richmond, Canada", "Richmond, British Columbia, Canada"),
        ("Richmond", "Richmond, British Columbia, Canada"),
        ("London, CA", "London, Ontario, Canada"),
        ("London, CA, USA", "London, California, United States"),
        ("Vancouver, CA", "Vancouver, British Columbia, Canada"),
        ("Vancouver, Washington State", "Vancouver, Washington, United States"),
        ("Cardiff, Wales", "Cardiff, Wales, United Kingdom"),
        ("Munich, Bayern", "Munich, Bavaria, Germany"),
        ("Munich, Deutschland", "Munich, Bavaria, Germany"),
        ("Athens, Georgia", "Athens, Georgia, United States"),
        ("中山, 广东", "中山, 广东省, China"),
        ("McMurdo", "McMurdo"),
    ],
)
def test_a_qualifier_is_read_as_a_person_means_it(gazetteer, asked, found):
    assert get_current_weather(asked)["location"] == found


@pytest.mark.parametrize(
    "asked", ["Charleston, Virginia", "Santa Fe, Mexico", "Reading, Narnia", "McMurdo, Spain"]
)
def test_a_near_miss_is_not_taken_for_the_place(gazetteer, asked):
    with pytest.raises(ToolError, match="Place not found"):
        get_current_weather(asked)


@pytest.mark.parametrize(
    ("asked", "places", "found"),
    [
        ("San Juan, USA", [("San Juan", "AR", 110_000), ("San Juan", "PR", 0)], "Puerto Rico"),
        ("San Juan, PR, USA", [("San Juan", "US", 36_000), ("San Juan", "PR", 0)], "Puerto Rico"),
        ("San Juan, US", [("San Juan", "PR", 418_000), ("San Juan", "US", 36_000)], "Puerto Rico"),
        ("Hamilton, UK", [("Hamilton", "BM", 900), ("Hamilton", "GB", 54_000)], "United Kingdom"),
        ("Nuuk, Dinamarca", [("Nuuk", "GL", 15_000)], "Greenland"),
        ("Ростов", [("Ростов", "RU", 31_000), ("Ростов-на-Дону", "RU", 1_130_000)], "Ростов,"),
        ("Bath", [("Bathurst", "AU", 0), ("Bath", "GB", 0)], "Bath,"),
        ("Frankfurt", [("Frankfurt am Main", "DE", 650_000), ("Frankfurt", "DE", 150)], "am Main"),
        ("Washington", [("Washington D.C.", "US", 690_000), ("Washington", "GB", 67_000)], "D.C."),
        ("北京", [("北京", "CN", 0), ("北京市", "CN", 19_000_000)], "北京市"),
        ("Bombay", [("Mumbai", "IN", 0), ("Bombay", "US", 0)], "Mumbai"),
    ],
)
def test_territories_and_names_that_begin_alike(server, asked, places, found):
    hits = [hit(name, "", code, population=people) for name, code, people in places]
    server.answer = lambda r: {"results": hits} if r.path == "/v1/search" else both_services(r)
    assert found in get_current_weather(asked)["location"]


def test_code_96_promises_no_hail(server):
    storm = {"current": {"temperature_2m": 25, "weather_code": 96}}
    server.answer = lambda r: storm if r.path == "/v1/forecast" else both_services(r)
    assert get_current_weather("Portland")["conditions"] == "strong thunderstorm"


@pytest.mark.parametrize("status", [400, 403, 429, 503])
def test_a_refusal_gives_the_servers_own_reason(service, server, status):
    reason = "Daily API request limit exceeded. Please try again tomorrow."
    server.answer = lambda r: (status, {"reason" if service == "Open-Meteo" else "message": reason})
    with pytest.raises(ToolError, match=reason) as caught:
        get_current_weather("Portland")
    assert "minute" not in str(caught.value)
    assert "later" not in str(caught.value)


def test_open_meteo_is_sent_what_recordings_hold(server):
    server.answer = both_services
    get_current_weather("Boston, MA")
    get_current_weather("上海")
    assert [request.query for request in server.requests[::2]] == [
        {"name": "Boston", "count": "100", "language": "en"},
        {"name": "上海", "count": "10", "language": "zh"},
    ]


def test_open_meteo_finds_a_japanese_name_and_prefers_the_city_to_a_village(server):
    found = [hit("東京", "Village", "CN"), hit("東京", "東京都", "JP", population=8_000_000)]
    server.answer = lambda r: (
        {"results": found} if r.query.get("language") == "ja" else both_services(r)
    )
    assert get_current_weather("東京")["location"] == "東京, 東京都, Japan"


def test_openweather_needs_the_country_after_a_state(server, monkeypatch):
    monkeypatch.setenv("OPENWEATHER_API_KEY", WEATHER_KEY)
    server.answer = lambda r: both_services(r) if r.query.get("q", ",US").endswith(",US") else []
    assert get_current_weather("Portland, ME")["location"] == "Portland, Maine, United States"


def test_a_new_openweather_key_may_not_be_active_yet(server, monkeypatch):
    monkeypatch.setenv("OPENWEATHER_API_KEY", WEATHER_KEY)
    server.answer = lambda request: (401, {"cod": 401, "message": "Invalid API key."})
    with pytest.raises(ToolError, match="few hours to become active"):
        get_current_weather("Portland")


def test_a_self_hosted_open_meteo_has_no_geocoder(server):
    server.answer = lambda request: (404, {"error": True, "reason": "Not Found"})
    with pytest.raises(ToolError, match="COURSE_WEATHER_URL.*geocoder is a separate program"):
        get_current_weather("Portland")


@pytest.mark.parametrize("fault", ["closed port", "no TLS", 400, 401, 404, 429, 500, "page"])
def test_no_error_holds_the_address_or_the_key(service, server, monkeypatch, fault):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = {
            "closed port": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "no TLS": server.url.replace("http:", "https:"),
        }.get(fault, server.url)
        monkeypatch.setenv("COURSE_WEATHER_URL", f"{url}/private")
        echo = f"{url}/private?appid={WEATHER_KEY}"
        server.answer = lambda request: echo if fault == "page" else (fault, {"message": echo})
        with pytest.raises(ToolError) as caught:
            get_current_weather("Portland")
    said = f"{caught.value} {caught.value.__context__} {caught.value.__cause__}"
    assert not any(private in said for private in (WEATHER_KEY, "127.0.0.1", "private"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_the_weather_trusts_what_ssl_cert_file_names(service, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    run(*make.split(), *names.split(), cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Loopback(both_services, tls) as secure:
        monkeypatch.setenv("COURSE_WEATHER_URL", secure.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with pytest.raises(ToolError, match="not trusted.*SSL_CERT_FILE"):
            get_current_weather("Portland")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert get_current_weather("Portland")["temperature"] == 10
        connect("03_tools")
        assert get_current_weather("Portland")["temperature"] == 10


def test_replayed_weather_is_marked_as_a_sample_and_fetched_weather_is_not(server, monkeypatch):
    monkeypatch.setenv("COURSE_MODE", "explore")
    server.answer = both_services
    connect("03_tools")
    assert scripted.is_marked(get_current_weather("London"))
    assert not scripted.is_marked(get_current_weather("Portland"))


def test_fetched_weather_is_no_sample_even_when_it_equals_one(server):
    server.answer = both_services
    connect("03_tools")
    scripted.mark(get_current_weather("Portland"))
    assert not scripted.is_marked(get_current_weather("Portland"))


@pytest.fixture(params=["", "/weather"])
def out_of_reach(request, server, monkeypatch):
    """Explore mode, with nothing listening at the weather's address."""
    monkeypatch.setenv("COURSE_MODE", "explore")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}{request.param}"
        monkeypatch.setenv("COURSE_WEATHER_URL", address)
        connect("03_tools")
        yield


@pytest.mark.parametrize("question", [["Paris"], ["London, Canada"], ["London", "fahrenheit"]])
def test_weather_that_is_out_of_reach_is_never_made_up(out_of_reach, question):
    with pytest.raises(ToolError, match="could not be reached"):
        get_current_weather(*question)


def test_a_recorded_place_replays_while_the_weather_is_out_of_reach(out_of_reach, capsys):
    result = get_current_weather("London")
    assert result["temperature"] == 9
    assert scripted.is_marked(result)
    assert "scripted, not observed" in capsys.readouterr().out


def test_weather_that_stalls_is_never_made_up(server, monkeypatch):
    monkeypatch.setenv("COURSE_MODE", "explore")
    monkeypatch.setattr(services, "TIMEOUT_SECONDS", 0.05)
    released = threading.Event()
    server.answer = lambda request: released.wait()
    connect("03_tools")
    with pytest.raises(ToolError, match="did not answer"):
        get_current_weather("Paris")
    released.set()
