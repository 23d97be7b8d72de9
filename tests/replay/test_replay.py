import asyncio
import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from support.chat_wire import reply
from support.course import ROOT
from support.loopback import Loopback

from helpers import CourseError, connect
from helpers.replay import scripted
from helpers.replay.journal import used_in
from helpers.replay.notes import LEGACY_BRIDGE
from helpers.replay.recordings import Recording, recording_path
from helpers.replay.settings import Run
from helpers.weather import get_current_weather
from toolcalling import secrets
from toolcalling.replay import Exchange, Request

RECORDINGS = sorted(ROOT.glob("data/recordings/*.json"))


def asking(text):
    return [{"role": "user", "content": text}]


@pytest.fixture
def lesson(course, monkeypatch):
    """Format 1, written out here so that it keeps opening whatever the code comes to write."""
    exchanges = [
        {
            "source": {"kind": "scripted"},
            "request": {
                "method": "POST",
                "path": "/v1/chat/completions",
                "body": {"model": "old", "messages": asking(f"{city}?")},
            },
            "response": {"status": 200, "body": reply(city)},
        }
        for city in ("Oslo", "Lima")
    ]
    text = json.dumps({"format": 1, "exchanges": exchanges})
    (course / "data/recordings/mine.json").write_text(text)
    for name in ("connect", "bind") if os.name == "posix" else ():  # elsewhere asyncio needs them
        monkeypatch.setattr(socket.socket, name, lambda *_: pytest.fail("replay used a socket"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("replay looked a host up"))
    return connect("mine")


def by_sdk(lesson, text, **options):
    response = lesson.client.chat.completions.create(model="any", messages=asking(text), **options)
    return response.choices[0].message.content


def by_requests(lesson, text):
    url = "https://elsewhere.invalid/api/v1/chat/completions"
    response = lesson.http.post(url, json={"messages": asking(text), "model": "other"})
    return response.json()["choices"][0]["message"]["content"]


@pytest.mark.parametrize("ask", [by_sdk, by_requests])
def test_any_order_any_number_of_times_from_any_thread(lesson, ask):
    cities = ["Lima", "Oslo", "Lima"] * 40
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda city: ask(lesson, f"{city}?"), cities)) == cities


def test_per_model_options_are_not_matched_but_others_are(lesson):
    assert by_sdk(lesson, "Oslo?", reasoning_effort="none") == "Oslo"
    with pytest.raises(CourseError, match="body.temperature"):
        by_sdk(lesson, "Oslo?", temperature=1)


@pytest.mark.parametrize("ask", [by_sdk, by_requests])
def test_a_miss_shows_the_nearest_request_and_the_way_to_go_live(lesson, ask):
    with pytest.raises(CourseError) as caught:
        ask(lesson, "Lima!")
    for part in ("messages[0].content", 'recorded: "Lima?"', '"Lima!"', "start.py lab --model"):
        assert part in str(caught.value)


def test_a_new_question_is_told_what_can_be_asked_and_no_unrelated_difference(lesson):
    with pytest.raises(CourseError) as caught:
        by_sdk(lesson, "Tell me a joke")
    assert 'What can be asked here:\n  "Oslo?"\n  "Lima?"' in str(caught.value)
    assert "differs" not in str(caught.value)


def test_a_question_is_not_offered_here_if_it_would_miss_too(lesson):
    with pytest.raises(CourseError, match="Elsewhere, the recording answers"):
        by_sdk(lesson, "Tell me a joke", temperature=1)


def test_a_new_place_is_told_which_places_there_are():
    connect("03_tools")
    with pytest.raises(CourseError, match='(?s)What can be asked here:.*"London"'):
        get_current_weather("Ulaanbaatar")


def test_the_async_client_replays_and_misses_alike(lesson, monkeypatch):
    async def ask(text):
        create = lesson.async_client.chat.completions.create
        return (await create(model="any", messages=asking(text))).choices[0].message.content

    async def both():
        return await asyncio.gather(ask("Oslo?"), ask("Lima?"))

    assert asyncio.run(both()) == ["Oslo", "Lima"]
    with pytest.raises(CourseError, match="not in the recording"):
        asyncio.run(ask("Bern?"))


def test_replay_starts_no_thread(lesson, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a browser has none"))
    assert by_sdk(lesson, "Oslo?") == by_requests(lesson, "Oslo?") == "Oslo"


def test_another_model_gets_the_recorded_reply_and_is_told_so(capsys):
    exchanges = Recording.load(ROOT / "data/recordings/04_json_mode.json")
    first = next(e for e in exchanges if e.source.kind == "recorded" and not e.pinned)
    create = connect("04_json_mode").client.chat.completions.create
    for model, told in (("replay", False), (first.request.model, False), ("gpt-6-sol", True)):
        assert create(**{**first.request.body, "model": model}).id == first.response.body["id"]
        assert (f"from {first.source.model}, not" in capsys.readouterr().out) == told


def test_the_legacy_bridge_is_noted_once_and_a_forced_call_in_each_cell(monkeypatch):
    shell, said = SimpleNamespace(), []
    monkeypatch.setattr("helpers.teaching.views.kernel", lambda: shell)
    monkeypatch.setattr("IPython.display.display", lambda view, **_: said.append(view.text))
    recording = Recording.load(recording_path("02_legacy_functions"))
    forced = next(one for one in recording if "named_choice" in one.source.bridges)
    for _ in range(2):  # connecting again starts afresh
        lesson = connect("02_legacy_functions")
        said.clear()
        for _ in range(3):
            shell.last_execution_result = object()
            lesson.client.chat.completions.create(**forced.request.body)
        assert said == [LEGACY_BRIDGE, *["via bridge: forced call"] * 3]


def test_the_banner_leaves_bridges_to_the_lesson(capsys):
    connect("02_legacy_functions")
    assert "bridge" not in capsys.readouterr().out.lower()


def test_a_scripted_reply_says_so(lesson, capsys):
    by_sdk(lesson, "Oslo?")
    assert "Scripted reply" in capsys.readouterr().out
    assert scripted.is_marked("Oslo")


@pytest.mark.parametrize(
    ("name", "cause"), [("3_tools", "no data/recordings/3_tools.json"), ("../x", "not a lesson")]
)
def test_an_unknown_lesson(name, cause):
    with pytest.raises(CourseError, match=cause):
        connect(name)


@pytest.mark.parametrize(
    ("text", "cause"), [("<<<<", "not valid JSON"), ('{"format": 2}', "format")]
)
def test_a_damaged_recording_is_named(course, text, cause):
    (course / "data/recordings/03_tools.json").write_text(text)
    with pytest.raises(CourseError, match=f"03_tools.json.*{cause}"):
        connect("03_tools")


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_every_shipped_reply_says_where_it_came_from(path):
    exchanges = list(Recording.load(path))
    assert len(exchanges) == len(json.loads(path.read_bytes())["exchanges"]) > 0
    for exchange in exchanges:
        source, body = exchange.source, exchange.response.body
        if source.kind == "recorded":
            assert source.server
            assert source.date
            assert source.model or not exchange.request.is_for_model
        else:
            assert source.model == body.get("model", "scripted-example") == "scripted-example"
            assert "usage" not in body


@pytest.mark.parametrize("name", ["01_prompt_forced_json", "04_json_mode", "11_measure_it"])
def test_whatever_is_counted_is_real(name):
    exchanges = Recording.load(ROOT / f"data/recordings/{name}.json")
    replies = [exchange for exchange in exchanges if exchange.request.is_for_model]
    assert {reply.source.kind for reply in replies if not reply.pinned} == {"recorded"}


@pytest.fixture
def logs_in(course, server, monkeypatch, tmp_path):
    """Record a program on a service that echoes what it is sent. Then replay it."""
    token = "a1b2c3d4e5f6a7b8c9d0"
    server.answer = lambda request: {"access": token, "echo": request.body, "at": request.path}

    def logs_in(program):
        monkeypatch.setenv(*Run("live", journal=str(tmp_path)).environment().popitem())
        program(connect("mine").http, server.url)
        used_in(tmp_path)["mine"].save(path := course / "data/recordings/mine.json")
        monkeypatch.setenv(*Run("replay").environment().popitem())
        program(connect("mine").http, server.url)
        return path.read_text(), token

    return logs_in


@pytest.mark.parametrize("name", ["password", "clientSecret", "api_key", "pin"])
def test_a_login_replays_with_neither_its_password_nor_its_token_stored(logs_in, name):
    def program(http, url):
        token = http.post(f"{url}/login", json={"user": {name: "hunter2"}}).json()["access"]
        assert http.post(f"{url}/of/{token}", json={"note": f"I hold {token}"}).ok

    stored, token = logs_in(program)
    assert "hunter2" not in stored
    assert token not in stored


def test_a_forms_password_is_masked_too():
    assert (
        secrets.mask_credentials("user=ana&password=a%26b&x=1") == "user=ana&password=[hidden]&x=1"
    )


def test_two_logins_that_replay_could_not_tell_apart_are_refused(logs_in):
    def program(http, url):
        for password in ("wrong", "right"):
            http.post(f"{url}/login", json={"password": password})

    with pytest.raises(CourseError, match="differ only in a password"):
        logs_in(program)


@pytest.mark.parametrize(
    "request_for",
    [
        lambda n: {"params": {"page_token": n}},
        lambda n: {"params": {"nextPageToken": n}},
        lambda n: {"json": {"model": n}},
        lambda n: {"json": {"reasoning": n}},
        lambda n: {"json": {"key": n}},
    ],
)
def test_each_page_gets_its_own_reply(logs_in, server, request_for):
    def program(http, url):
        for value in ("first", "second"):
            assert value in http.post(f"{url}/list", **request_for(value)).text

    server.answer = lambda request: {"for": str([request.query, request.body])}
    logs_in(program)


@pytest.mark.parametrize(
    ("request_for", "named"),
    [
        (lambda n: {"params": {"key": n}}, "the parameter key"),
        (lambda n: {"params": {"sort_key": n}}, "the parameter sort_key"),
        (lambda n: {"params": {"token": ["same", n, "same"]}}, "the parameter token"),
        (lambda n: {"headers": {"Accept-Language": n}}, "the header accept-language"),
        (lambda n: {"cookies": {"user": n}}, "the header cookie"),
    ],
)
def test_requests_that_differ_in_what_is_not_stored_are_refused(logs_in, request_for, named):
    def program(http, url):
        for value in ("first", "second"):
            http.get(f"{url}/list", **request_for(value))

    with pytest.raises(CourseError, match=f"differ only in {named},"):
        logs_in(program)


def test_one_path_on_two_hosts_is_refused(logs_in):
    with Loopback(lambda request: {}) as other, pytest.raises(CourseError, match="their host"):
        logs_in(lambda http, url: [http.get(f"{host}/list") for host in (url, other.url)])


@pytest.mark.parametrize("name", ["pwd", "key", "page_access_token", "apiKey", "licensekey"])
def test_a_secret_in_an_address_is_not_stored_even_if_it_is_echoed(logs_in, server, name):
    server.answer = lambda request: {"yours": request.query[name]}
    stored, _ = logs_in(lambda http, url: http.get(url, params={name: "hunter2hunter2"}))
    assert "hunter2" not in stored


def test_a_recording_that_holds_a_secret_parameter_still_tells_its_requests_apart():
    def exchange(pin):
        request = {"method": "GET", "path": "/post", "query": {"pin": pin}}
        response = {"status": 200, "body": pin}
        return Exchange(source={"kind": "recorded"}, request=request, response=response)

    def found(pin):
        request = httpx2.Request("GET", "http://any.invalid/post", params={"pin": pin})
        return recording.find(Request.of(request, for_model=False))

    recording = Recording(map(exchange, "12"))
    assert [found(pin) for pin in "123"] == [exchange("1"), exchange("2"), None]
