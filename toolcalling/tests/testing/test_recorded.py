"""The `recorded` fixture, used by a project of its own that has no course folder."""

import io
import json
import re
import sys
import threading
from contextlib import chdir, redirect_stdout
from itertools import count

import pytest
from support.chat_wire import KEY, chunk, events, reply
from support.loopback import Loopback
from support.system import run

from toolcalling.replay import Request
from toolcalling.testing import Recorded

APP = """
import asyncio, os, re
import pytest

def ask(recorded, text, **options):
    request = {"model": recorded.model, "messages": [{"role": "user", "content": text}]} | options
    return recorded.client.chat.completions.create(**request).choices[0].message.content

def careless(recorded, text):
    try:
        return ask(recorded, text)
    except Exception:
        return "Sorry."
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "__init__.py").touch()
        numbers = count(1)
        self.answer = lambda request: reply(f"Reply {next(numbers)}")

    def write(self, source, name="test_app.py"):
        (self.folder / name).write_text(APP + source, "utf-8")

    def replay(self, *words):
        """Run pytest in this process, which has the SDK loaded already."""
        plugins = ["-p", "toolcalling.pytest_plugin", "-p", "no:unraisableexception"]
        with chdir(self.folder), redirect_stdout(io.StringIO()) as output:
            code = pytest.main(["-q", "--tb=short", "--capture=sys", *plugins, *words])
        for name in [name for name in sys.modules if name.startswith(self.folder.name)]:
            del sys.modules[name]  # so that the next run sees any edit
        return PASSED if code == pytest.ExitCode.OK else output.getvalue()

    def record(self, *words):
        with Loopback(self.answer) as self.server:
            settings = f"OPENAI_BASE_URL={self.server.url}/api/v1\nOPENAI_API_KEY={KEY}\n"
            (self.folder / ".env").write_text(settings + "OPENAI_MODEL=tiny\n")
            return self.replay("--record-replies", *words)

    def files(self):
        return {path.name: path.read_text("utf-8") for path in self.folder.rglob("*.json")}


PASSED = "pytest: passed"
ARRIVED, FINISHED = threading.Event(), threading.Event()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # edits come within one second
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    return Project(tmp_path / "their_project")


def test_it_records_then_replays_in_order_with_no_server_and_no_key(project):
    project.write("""
def test_a(recorded):
    assert recorded.model == "tiny"
    assert [ask(recorded, "Hi"), ask(recorded, "Hi")] == ["Reply 1", "Reply 2"]
""")
    assert project.record() == PASSED
    sent = project.server.requests[0]
    assert (sent.path, sent.headers["authorization"]) == (
        "/api/v1/chat/completions",
        f"Bearer {KEY}",
    )
    (project.folder / ".env").write_text("not even = a = setting\n'")
    assert project.replay() == PASSED
    stored = json.loads((project.folder / "recordings/test_app/test_a.json").read_bytes())
    assert stored["format"] == 1
    assert stored["exchanges"][0]["source"]["kind"] == "recorded"


def test_async_streams_are_recorded_and_the_key_is_not(project):
    project.answer = lambda r: events(chunk(content=KEY[:9]), chunk(content=KEY[9:]), chunk("stop"))
    project.write("""
async def stream(recorded):
    create = recorded.async_client.chat.completions.create
    chunks = await create(model=recorded.model, messages=[], stream=True)
    return "".join([c.choices[0].delta.content or "" async for c in chunks])

def test_a(recorded):
    assert asyncio.run(stream(recorded)) == asyncio.run(stream(recorded)) == "[hidden]"
""")
    assert (project.record(), project.replay()) == (PASSED, PASSED)
    assert KEY[9:] not in project.files()["test_a.json"]


@pytest.mark.heavy
def test_a_key_in_a_prompt_is_not_stored(project):
    project.write(f"def test_a(recorded): ask(recorded, {KEY!r})")
    assert project.record() == PASSED
    assert KEY not in project.files()["test_a.json"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    "body, said",
    [
        ('careless(recorded, "Name a river.")', 'yours:    "Name a river."'),
        ('assert careless(recorded, "Name a river.") != "Sorry."', 'recorded: "Name a grape."'),
        ('ask(recorded, "Name a grape.", model="large")', 'yours:    "large"'),
        ('[careless(recorded, "Name a grape.") for _ in "12"]', "more often"),
        ("pass", "sent 0 of the 1 requests"),
    ],
)
def test_a_change_fails_even_if_the_program_swallows_the_error(project, body, said):
    project.write('def test_a(recorded): ask(recorded, "Name a grape.")')
    project.record()
    project.write(f"def test_a(recorded): {body}")
    assert said in project.replay()


@pytest.mark.heavy
def test_a_missing_recording_a_broken_one_and_a_missing_server_each_say_what_to_do(project):
    project.write('def test_a(recorded): careless(recorded, "Hi")')
    assert "Make it: pytest --record-replies" in project.replay()
    assert "needs OPENAI_API_KEY" in project.replay("--record-replies")
    project.record()
    next(project.folder.rglob("*.json")).write_text("<<<<<<< HEAD")
    assert "test_a.json" in (said := project.replay())
    assert "not valid JSON" in said
    assert (project.record(), project.replay()) == (PASSED, PASSED)


@pytest.mark.parametrize("mark", ["today", r're.compile(r"\d+ May")'])
def test_volatile_text_is_ignored_even_where_a_reply_repeats_it(project, monkeypatch, mark):
    project.answer = lambda request: reply(request.body["messages"][0]["content"])
    source = f"""
def test_a(recorded):
    today = os.environ["TODAY"]
    recorded.ignore({mark})
    ask(recorded, today + " follows: " + ask(recorded, "It is " + today))
"""
    project.write(source)
    monkeypatch.setenv("TODAY", "1 May")
    project.record()
    assert project.server.requests[0].body["messages"][0]["content"] == "It is 1 May"
    monkeypatch.setenv("TODAY", "21 May")
    assert project.replay() == PASSED
    project.write(source.replace("It is", "It was"))
    assert "It was" in project.replay()


STREAM = "recorded.client.chat.completions.create(model='m', messages=[], stream=True)"


@pytest.mark.heavy
@pytest.mark.parametrize(
    "body, answer",
    [
        ('ask(recorded, "New"); assert False', None),
        ('ask(recorded, "New"); pytest.skip()', None),
        ('ask(recorded, "New"); raise KeyboardInterrupt', None),
        ('ask(recorded, "New"); request.addfinalizer(lambda: 1 / 0)', None),
        ('careless(recorded, "New")', (401, {"error": {"message": "Wrong key."}})),
        (
            f"pytest.raises(Exception, lambda: list({STREAM}))",
            events(chunk(content="H"), done=False),
        ),
    ],
    ids=["failed", "skipped", "interrupted", "teardown", "swallowed", "cut off"],
)
def test_a_run_that_does_not_pass_keeps_the_old_recording(project, body, answer):
    project.write('def test_a(recorded): ask(recorded, "Old")')
    project.record()
    before = project.files()
    project.write(f"def test_a(recorded, request): {body}")
    if answer:
        project.answer = lambda request: answer
    assert (project.record() == PASSED) == ("skip" in body)
    assert project.server.requests
    assert project.files() == before != {}


@pytest.mark.heavy
def test_no_two_tests_share_a_file_on_any_file_system(project):
    source = """
@pytest.mark.parametrize("text", ["a/b", "a:b", "A/B", "../x", "上海", "x" * 300, "x" * 301])
def test_a(recorded, text): ask(recorded, text + __name__)
def test_b(recorded): ask(recorded, "b" + __name__)
def test_B(recorded): ask(recorded, "B" + __name__)
class TestOne:
    def test_b(self, recorded): ask(recorded, "one" + __name__)
class TestTwo(TestOne):
    pass
"""
    project.write(source)
    project.write(source, "test_other.py")
    assert (project.record(), project.replay()) == (PASSED, PASSED)
    paths = {str(path).lower() for path in project.folder.glob("recordings/*/*.json")}
    assert len(paths) == 22
    assert all(name.isascii() and len(name) < 80 for name in project.files())


@pytest.mark.heavy
def test_the_plugin_imports_no_sdk_until_asked_and_works_beside_a_projects_own_helpers(tmp_path):
    (tmp_path / "helpers.py").write_text("MINE = True")
    (tmp_path / "test_other.py").write_text(
        "import sys, helpers\n"
        "def test_a(): assert helpers.MINE and 'openai' not in sys.modules\n"
        "def test_b(recorded): assert recorded.client\n"
    )
    assert "2 passed" in run(sys.executable, "-m", "pytest", cwd=tmp_path)[1]


def test_a_request_that_holds_the_key_replays(project):
    project.write(f"def test_a(recorded): assert ask(recorded, 'Is {KEY} mine?') == 'Reply 1'")
    assert (project.record(), project.replay()) == (PASSED, PASSED)
    assert KEY not in str(project.files())


def test_identical_requests_keep_their_replies_in_any_order_of_finishing(project):
    source = """
from concurrent.futures import ThreadPoolExecutor
def test_a(recorded):
    from test_recorded import ARRIVED, FINISHED
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ask, recorded, "Hi")
        first.add_done_callback(lambda _: ARRIVED.set())
        ARRIVED.wait()
        second = ask(recorded, "Hi")
        FINISHED.set()
    assert (first.result(), second) == ("slow", "quick")
"""

    def answer(request):
        if ARRIVED.is_set():
            return reply("quick")
        ARRIVED.set()
        return FINISHED.wait(30) and reply("slow")

    project.write(source)
    project.answer = answer
    assert project.record() == PASSED
    ARRIVED.clear()
    assert project.replay() == PASSED


def test_an_expected_failure_is_recorded_and_a_missing_recording_is_not_one(project):
    project.write("@pytest.mark.xfail\ndef test_a(recorded): assert ask(recorded, 'Hi') == 'No'")
    assert "There is no recording" in project.replay()
    assert (project.record(), project.replay()) == (PASSED, PASSED)
    assert list(project.files()) == ["test_a.json"]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("speech.create(model='m', voice='v', input='Hi')", "sent audio/mpeg"),
        ("transcriptions.create(model='m', file=('a.mp3', b'ID3'))", "this is an upload"),
    ],
)
def test_audio_is_refused_with_the_true_cause(project, request_, cause):
    project.write(f"def test_a(recorded): recorded.client.audio.{request_}")
    project.answer = lambda request: (200, b"\xff\xfb", {"content-type": "audio/mpeg"})
    assert cause in project.record()
    assert not project.files()


@pytest.mark.parametrize("order", [sorted, reversed])
@pytest.mark.parametrize("day", ["Monday", "Friday"])
def test_replay_reads_each_recorded_request_a_few_times_at_most(tmp_path, monkeypatch, order, day):
    def ask(recorded, day, number):
        messages = [{"role": "user", "content": f"{day} {number}"}]
        return recorded.client.chat.completions.create(model="m", messages=messages)

    with Loopback(lambda request: reply(request.body["messages"][0]["content"])) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        recorder = Recorded(tmp_path / "test.json", record_with=tmp_path)
        for number in range(30):
            ask(recorder, "Monday", number)
        recorder.finish()
        recorder.close()
    player, reads, dump = Recorded(tmp_path / "test.json"), count(), Request.model_dump
    player.ignore(re.compile(r"\w+day"))

    def counted(request, **options):
        next(reads)
        return dump(request, **options)

    monkeypatch.setattr(Request, "model_dump", counted)
    for number in order(range(30)):
        assert ask(player, day, number).choices[0].message.content == f"Monday {number}"
    assert next(reads) < 30 * 10
