import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support import COURSE, KEY, cells, course_command, polite_model, reply, write_notebook

from helpers import connect
from helpers.commands import record
from helpers.replay.recordings import Recording


def asks(text):
    messages = [{"role": "user", "content": text}]
    call = f"lesson.client.chat.completions.create(model=lesson.model, messages={messages})"
    return f"print({call}.choices[0].message.content)"


def lesson(course, name, *sources):
    opening = f"from helpers import connect\nlesson = connect('{name}')"
    write_notebook(course / f"notebooks/{name}.ipynb", opening, *sources)


def snapshot(course):
    return {path: path.read_bytes() for path in course.rglob("*") if path.is_file()}


def test_a_new_lesson_is_recorded_without_secrets_and_then_checks(course, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENWEATHER_API_KEY", "0123456789abcdef")
    server.answer = lambda r: reply(f"Tu clave: {KEY} ñ") if r.body else polite_model(r)
    weather = "from helpers.weather import get_current_weather\nget_current_weather('Talca')"
    lesson(course, "12_mine", asks("Hola"), asks("Hola"), weather)
    code, output = course_command("record", "12")
    assert code == 0 and "[1/1] 12_mine" in output, output

    text = (course / "data/recordings/12_mine.json").read_text("utf-8")
    assert "Tu clave: [hidden] ñ" in text and '"model": "gpt-6-luna"' in text
    assert not any(secret in text for secret in (KEY, "0123456789abcdef", "private-cookie"))
    saved = cells(course / "notebooks/12_mine.ipynb")
    assert saved[1].outputs[0].data["text/plain"].startswith("Replay")
    assert course_command("check", "12")[0] == 0


def test_scripted_replies_are_replaced_unless_they_are_pinned(course, server):
    path = course / "data/recordings/04_json_mode.json"
    pinned = [exchange for exchange in Recording.load(path) if exchange.pinned]
    path.write_text(path.read_text("utf-8").replace('"recorded"', '"scripted"'), "utf-8")
    code, output = course_command("record", "4")
    assert code == 0, output
    assert [e for e in Recording.load(path) if e.source.kind == "scripted"] == pinned != []
    assert not any("heartburn" in str(r.body) and "tools" in r.body for r in server.requests)


def test_a_pinned_reply_says_so_in_live_mode(server, capsys):
    pinned = next(
        e for e in Recording.load(Path("data/recordings/07_when_calls_go_wrong.json")) if e.pinned
    )
    connect("07_when_calls_go_wrong").client.chat.completions.create(
        model="m", **pinned.request.body
    )
    assert "Pinned reply, scripted" in capsys.readouterr().out
    assert server.requests == []


def test_missing_sends_only_what_is_new_and_offline_sends_nothing(course, server):
    lesson(course, "12_mine", asks("Uno"))
    course_command("record", "12", check=True)
    lesson(course, "12_mine", asks("Uno"), asks("Dos"))
    course_command("record", "12", "--missing", check=True)
    lesson(course, "12_mine", asks("Dos"), "1 + 1")
    course_command("record", "12", "--offline", check=True)
    sent = [request.body["messages"][0]["content"] for request in server.requests]
    assert sent == ["Hi", "Uno", "Hi", "Dos"]
    assert cells(course / "notebooks/12_mine.ipynb")[-1].outputs[0].data["text/plain"] == "2"


def test_a_failure_in_a_later_lesson_changes_nothing(course, server):
    lesson(course, "12_mine", "1 / 0")
    before = snapshot(course)
    code, output = course_command("record", "0", "12")
    assert code == 1 and "12_mine.ipynb failed at code cell [2]" in output
    assert snapshot(course) == before


def test_a_copied_lesson_cannot_overwrite_the_originals_recording(course, server):
    write_notebook(course / "notebooks/mine.ipynb", "import helpers; helpers.connect('03_tools')")
    before = snapshot(course)
    code, output = course_command("record", "mine")
    assert code == 1 and 'connect("mine")' in output
    assert snapshot(course) == before


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_changes_nothing(course, server):
    asked, released = threading.Event(), threading.Event()

    def stall(request):
        if "tools" in request.body:
            asked.set()
            released.wait()
        return polite_model(request)

    server.answer = stall
    before = snapshot(course)
    with subprocess.Popen([*COURSE, "record", "0"], stderr=subprocess.PIPE, text=True) as process:
        assert asked.wait(120)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    released.set()
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert snapshot(course) == before


def test_a_move_that_fails_half_way_is_undone(tmp_path):
    for name in ("new-a", "a", "new-b"):
        (tmp_path / name).write_text(name)
    moves = {tmp_path / "new-a": tmp_path / "a", tmp_path / "new-b": tmp_path / "missing/b"}
    with pytest.raises(FileNotFoundError):
        record._move_in(moves)
    assert (tmp_path / "a").read_text() == "a"
