import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, reply

from helpers import CourseError, connect
from helpers.replay.exchanges import SCRIPTED_MODEL
from helpers.replay.recordings import Recording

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
    for name in ("connect", "bind"):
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
    for part in ("messages[0].content", 'recorded: "Lima?"', '"Lima!"', "COURSE_MODE=live"):
        assert part in str(caught.value)


def test_a_scripted_reply_says_so(lesson, capsys):
    by_sdk(lesson, "Oslo?")
    assert "Scripted reply" in capsys.readouterr().out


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
            assert source.server and source.date
            assert source.model or not exchange.request.is_for_model
        else:
            assert source.model == body.get("model", SCRIPTED_MODEL) == SCRIPTED_MODEL
            assert "usage" not in body


@pytest.mark.parametrize("name", ["01_prompt_forced_json", "04_json_mode", "11_measure_it"])
def test_whatever_is_counted_is_real(name):
    exchanges = Recording.load(ROOT / f"data/recordings/{name}.json")
    assert {exchange.source.kind for exchange in exchanges if not exchange.pinned} == {"recorded"}
