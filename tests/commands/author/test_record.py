import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from nbformat.v4 import new_output
from support.chat_wire import KEY, chunk, events, reply
from support.course import COURSE, cells, course_command, run_lesson, write_notebook
from support.loopback import polite_model

from helpers import connect
from helpers.commands.author import record, staging
from helpers.commands.main import main
from helpers.commands.shared.editions import lessons_folder
from helpers.commands.shared.originals import keep_originals
from helpers.replay.recordings import Recording
from toolcalling.files import write_whole
from toolcalling.live.settings import DEFAULT_MODEL


def asks(text):
    messages = [{"role": "user", "content": text}]
    call = f"lesson.client.chat.completions.create(model=lesson.model, messages={messages})"
    return f"print({call}.choices[0].message.content)"


def lesson(course, name, *sources):
    opening = f"from helpers import connect\nlesson = connect('{name}')"
    write_notebook(course / f"notebooks/{name}.ipynb", opening, *sources)


def snapshot(course):
    return {path: path.read_bytes() for path in course.rglob("*") if path.is_file()}


@pytest.fixture
def recorder(course, server, monkeypatch):
    """`course record mine`, with the lesson run in this process: a kernel is slow to start."""

    def execute(path, run):
        with monkeypatch.context() as patch:
            for name, value in run.environment().items():
                patch.setenv(name, value)
            run_lesson(path)
        return record.read(path)

    def recorded(*sources, flags=()):
        lesson(course, "mine", "from support.clients import by_async_sdk, by_sdk", *sources)
        server.requests.clear()
        if main(["record", "mine", *flags]) == 0:
            return list(Recording.load(course / "data/recordings/mine.json"))
        return None

    monkeypatch.setattr(record, "_execute", execute)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return recorded


def said(exchange):
    return exchange.response.body["choices"][0]["message"]["content"]


def pin(course, which=slice(None)):
    path = course / "data/recordings/mine.json"
    recording = Recording.load(path)
    for exchange in list(recording)[which]:
        exchange.pinned = True
    recording.save(path)


def weather_in(city):
    return f"from helpers.weather import get_current_weather; get_current_weather({city!r})"


def test_keep_weather_replays_it_and_fetches_none(recorder, server, capsys):
    first = recorder(weather_in("Talca"))
    assert len(first) == 2
    assert recorder(weather_in("Talca"), flags=["--keep-weather"]) == first
    assert recorder(weather_in("Lima"), flags=["--keep-weather"]) is None
    assert [request.path for request in server.requests] == ["/v1/chat/completions"]
    assert "--keep-weather fetches nothing" in capsys.readouterr().err


@pytest.mark.parametrize("ask", ["by_sdk", "by_async_sdk"])
def test_a_key_in_a_stream_is_not_recorded(recorder, server, ask):
    stream = events(chunk(content=KEY[:9]), chunk(content=KEY[9:]), chunk("stop", note=KEY))
    server.answer = lambda request: stream if request.body.get("stream") else reply("Hi")
    (exchange,) = recorder(f"{ask}(lesson, stream=True)")
    deltas = [event["choices"][0]["delta"] for event in exchange.response.body[:-1]]
    assert deltas == [{"content": "[hidden]"}, {"content": ""}, {"note": "[hidden]"}]


@pytest.mark.parametrize("name", ["appid", "apikey", "api_key", "access_token", "client_secret"])
def test_a_secret_query_parameter_is_not_recorded(recorder, server, name):
    (exchange,) = recorder(f"lesson.http.get('{server.url}/v1/forecast?q=1&{name}=hunter2')")
    assert exchange.request.query == {"q": "1"}
    assert server.requests[-1].query[name] == "hunter2"


def test_two_requests_that_differ_only_in_reasoning_are_refused(recorder, capsys):
    efforts = (f"by_sdk(lesson, reasoning_effort='{effort}')" for effort in ("low", "high"))
    assert recorder(*efforts) is None
    assert "differ only in reasoning_effort" in "".join(capsys.readouterr())


def test_a_key_that_another_service_echoes_is_not_recorded(recorder, server):
    server.answer = lambda request: polite_model(request) if request.body else {"yours": KEY}
    (exchange,) = recorder(f"lesson.http.get('{server.url}/echo')")
    assert exchange.response.body == {"yours": "[hidden]"}


@pytest.mark.parametrize("ask", ["by_sdk", "by_async_sdk"])
@pytest.mark.parametrize(
    "stream",
    [
        events(chunk(content="Half a"), done=False),
        events(chunk(content="Half a"), {"error": {"message": "Out of memory"}}),
    ],
)
def test_a_stream_that_is_cut_off_is_refused(recorder, server, capsys, ask, stream):
    server.answer = lambda request: stream if request.body.get("stream") else reply("Hi")
    assert recorder(f"{ask}(lesson, stream=True)") is None
    assert "was cut off" in capsys.readouterr().err


def test_a_bridged_reply_is_stored_as_the_server_sent_it(recorder):
    (exchange,) = recorder(
        "message = by_sdk(lesson, functions=[{'name': 'f'}])['choices'][0]['message']",
        "assert message['function_call']['name'] == 'f'",
    )
    assert exchange.source.bridges == ["functions"]
    assert "functions" in exchange.request.body
    assert "tool_calls" in exchange.response.body["choices"][0]["message"]


def test_one_request_to_two_models_is_kept_apart(recorder, server, course):
    server.answer = lambda request: reply(request.body["model"])
    both = [
        f"assert by_sdk(lesson, model={model})['choices'][0]['message']['content'] == {name!r}"
        for model, name in (("'other'", "other"), ("lesson.model", DEFAULT_MODEL))
    ]
    recorder(both[0])
    assert list(map(said, recorder(*both, flags=["--missing"]))) == ["other", DEFAULT_MODEL]
    assert list(map(said, recorder(*both))) == ["other", DEFAULT_MODEL]
    pin(course, slice(1))
    assert list(map(said, recorder(*both))) == ["other", DEFAULT_MODEL]
    assert [request.body["model"] for request in server.requests] == [DEFAULT_MODEL] * 2


def test_the_file_is_written_once_however_many_exchanges_it_has(recorder, monkeypatch):
    saves, save = [], Recording.save
    monkeypatch.setattr(Recording, "save", lambda *args: saves.append(save(*args)))
    assert len(recorder("for n in range(5): by_sdk(lesson, seed=n)")) == 5
    assert len(saves) == 1


def test_an_unused_pinned_reply_stays_until_it_is_pruned(recorder, server, course):
    recorder(asks("Uno"), asks("Dos"))
    pin(course)
    assert len(recorder(asks("Dos"))) == 2
    (left,) = recorder(asks("Dos"), flags=["--offline", "--prune"])
    assert (left.request.question, left.pinned, server.requests) == ("Dos", True, [])


def test_scripted_replies_are_replaced_unless_they_are_pinned(recorder, server, course):
    recorder(asks("Uno"), asks("Dos"))
    pin(course, slice(1))
    path = course / "data/recordings/mine.json"
    path.write_text(path.read_text("utf-8").replace('"recorded"', '"scripted"'), "utf-8")
    assert [e.source.kind for e in recorder(asks("Uno"), asks("Dos"))] == ["scripted", "recorded"]
    assert not any("Uno" in str(request.body) for request in server.requests)


def test_missing_sends_only_what_is_new_and_offline_sends_nothing(recorder, server):
    recorder(asks("Uno"))
    both = recorder(asks("Uno"), asks("Dos"), asks("Dos"), flags=["--missing"])
    assert [request.body["messages"][0]["content"] for request in server.requests] == ["Hi", "Dos"]
    assert recorder(asks("Dos"), flags=["--offline"]) == both
    assert server.requests == []


@pytest.mark.heavy
def test_a_miss_that_a_cell_catches_is_refused(course, server):
    lesson(course, "03_tools", f"try:\n    {asks('New')}\nexcept Exception:\n    pass")
    code, output = course_command("record", "3", "--offline")
    assert code == 1
    assert "code cell [2]: The cell caught this error" in output


@pytest.mark.heavy
def test_the_chat_is_recorded_too(course, server):
    code, output = course_command("record", "chat")
    assert code == 0, output
    assert {e.source.model for e in Recording.load(course / "data/recordings/chat.json")} == {
        DEFAULT_MODEL
    }


@pytest.mark.heavy
def test_a_new_lesson_is_recorded_without_secrets_and_then_checks(course, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENWEATHER_API_KEY", "0123456789abcdef")
    server.answer = lambda r: reply(f"Tu clave: {KEY} ñ") if r.body else polite_model(r)
    weather = "from helpers.weather import get_current_weather\nget_current_weather('Talca')"
    shows_key = (
        "import os, IPython\nprint(key := os.environ['OPENAI_API_KEY'])\n"
        "IPython.display.JSON({'key': key})"
    )
    lesson(course, "90_mine", asks("Hola"), asks("Hola"), weather, shows_key)
    code, output = course_command("record", "90")
    assert code == 0, output
    assert "[1/1] 90_mine" in output, output

    text = (course / "data/recordings/90_mine.json").read_text("utf-8")
    assert "Tu clave: [hidden] ñ" in text
    assert '"model": "gpt-6-luna"' in text
    assert not any(secret in text for secret in (KEY, "0123456789abcdef", "private-cookie"))
    saved = cells(course / "notebooks/90_mine.ipynb")
    assert saved[1].outputs[0].data["text/plain"].startswith("Replay")
    assert KEY not in str(saved)
    assert saved[-1].outputs[0].text == "[hidden]\n"
    assert course_command("check", "90")[0] == 0


def test_a_pinned_reply_says_so_in_live_mode(server, capsys):
    pinned = next(
        e for e in Recording.load(Path("data/recordings/07_when_calls_go_wrong.json")) if e.pinned
    )
    connect("07_when_calls_go_wrong").client.chat.completions.create(
        model="m", **pinned.request.body
    )
    assert "Pinned reply, scripted" in capsys.readouterr().out
    assert server.requests == []


def test_in_replay_a_pinned_reply_is_only_scripted_or_recorded(capsys):
    recording = Recording.load(Path("data/recordings/07_when_calls_go_wrong.json"))
    pinned = next(e for e in recording if e.pinned and e.source.kind == "scripted")
    connect("07_when_calls_go_wrong").client.chat.completions.create(
        model="m", **pinned.request.body
    )
    said = capsys.readouterr().out
    assert "Scripted reply" in said
    assert "inned" not in said


@pytest.mark.heavy
def test_a_failure_in_a_later_lesson_changes_nothing(course, server):
    lesson(course, "90_mine", "1 / 0")
    before = snapshot(course)
    code, output = course_command("record", "0", "90")
    assert code == 1
    assert "90_mine.ipynb failed at code cell [2]" in output
    assert snapshot(course) == before


def test_a_copied_lesson_cannot_overwrite_the_originals_recording(recorder, course, capsys):
    write_notebook(course / "notebooks/mine.ipynb", "import helpers; helpers.connect('03_tools')")
    before = snapshot(course)
    assert main(["record", "mine"]) == 1
    assert 'connect("mine")' in capsys.readouterr().err
    assert snapshot(course) == before


# nbclient polls the kernel each second. On a busy machine, a poll falls within the shutdown.
COURSE_WITH_A_SLOW_SHUTDOWN = """
import asyncio, sys
from jupyter_client.manager import AsyncKernelManager
from helpers.commands.main import main

shut_down = AsyncKernelManager.shutdown_kernel

async def linger(self, **options):
    await shut_down(self, **options)
    await asyncio.sleep(2)

AsyncKernelManager.shutdown_kernel = linger
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.heavy
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize(
    "command", [COURSE, [sys.executable, "-c", COURSE_WITH_A_SLOW_SHUTDOWN]], ids=["quick", "slow"]
)
def test_ctrl_c_changes_nothing(course, server, command):
    asked, released = threading.Event(), threading.Event()

    def stall(request):
        if "tools" in request.body:
            asked.set()
            released.wait()
        return polite_model(request)

    server.answer = stall
    before = snapshot(course)
    with subprocess.Popen([*command, "record", "0"], stderr=subprocess.PIPE, text=True) as process:
        assert asked.wait(120)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    released.set()
    assert process.returncode == 130, errors
    assert "Traceback" not in errors, errors
    assert snapshot(course) == before


def test_a_key_that_a_cell_prints_is_not_saved(recorder, course, monkeypatch):
    def execute(path, run):
        notebook = record.read(path)
        notebook.cells[-1].outputs = [new_output("stream", text=f"It is {KEY}.")]
        return notebook

    monkeypatch.setattr(record, "_execute", execute)
    assert recorder("print(key)") == []
    assert cells(course / "notebooks/mine.ipynb")[-1].outputs[0].text == "It is [hidden]."
    assert not any(KEY.encode() in content for content in snapshot(course).values())


def test_recording_everything_makes_no_lesson_of_private_notes(course):
    write_notebook(course / "notebooks/03_my notes.ipynb", "connect('03_tools')")
    lesson(course, "90_new")
    for names in ([], ["3", "90"]):
        chosen = {path.stem for path in record._chosen(course, names)}
        assert {"03_tools", "90_new"} <= chosen
        assert "03_my notes" not in chosen


def test_a_lesson_that_is_recorded_becomes_the_original(recorder, course):
    recorder("draft = 1")
    keep_originals(course)
    recorder("finished = 1")
    assert cells(lessons_folder(course, "ja") / "mine.ipynb")[-1].source == "finished = 1"


class Killed(BaseException):
    pass


def test_a_kill_while_saving_loses_nothing_and_offline_finishes_the_job(
    recorder, course, monkeypatch
):
    def write(path, content):
        if path.suffix == ".ipynb":
            raise Killed
        write_whole(path, content)

    def execute(path, run, execute=record._execute):
        notebook = execute(path, run)
        notebook.cells[-1].outputs = [new_output("stream", text="new output")]
        return notebook

    recorder(asks("Uno"))
    monkeypatch.setattr(record, "_execute", execute)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(staging, "write_whole", write)
        recorder(asks("Dos"))
    assert "Dos" in (course / "data/recordings/mine.json").read_text("utf-8")
    assert cells(course / "notebooks/mine.ipynb")[-1].source == asks("Dos")
    assert main(["record", "mine", "--offline"]) == 0
    assert cells(course / "notebooks/mine.ipynb")[-1].outputs[0].text == "new output"


def test_recordings_are_saved_before_any_notebook(tmp_path, monkeypatch):
    stage, written = staging.Stage(tmp_path, tmp_path / "stage"), []
    for name in ("recordings/a.json", "a.ipynb", "recordings/b.json", "b.ipynb"):
        stage.place_for(tmp_path / name).write_text("new")
    monkeypatch.setattr(staging, "write_whole", lambda path, _: written.append(path.name))
    stage.commit()
    assert written == ["a.json", "b.json", "a.ipynb", "b.ipynb"]


def test_a_move_that_fails_half_way_is_undone(tmp_path):
    (root := tmp_path / "course").mkdir()
    (root / "a").write_text("old")
    stage = staging.Stage(root, tmp_path / "stage")
    for name in ("a", "added", "b/c"):
        stage.place_for(root / name).write_text("new")
    (root / "b").write_text("in the way")
    with pytest.raises(OSError):
        stage.commit()
    assert snapshot(root) == {root / "a": b"old", root / "b": b"in the way"}
