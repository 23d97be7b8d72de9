"""A real model that calls tools, behind `course model`. Nothing here depends on its wording."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil
import pytest
import requests
from support.chat_wire import KEY, assert_legal
from support.real_model import have_ended, started
from support.system import run

from helpers import Assistant, CourseError, Tool, connect
from helpers.commands.learner import model

pytestmark = pytest.mark.heavy
QUESTION = "What is the weather in Lima?"


@pytest.fixture
def client(real_model):
    settings = real_model.settings
    return openai.OpenAI(base_url=settings["OPENAI_BASE_URL"], api_key=settings["OPENAI_API_KEY"])


def assistant_on(client, name, needs_approval=False, **options):
    """An assistant, and the list of the cities that its tool was run for."""
    cities = []

    def get_weather(city: str) -> dict:
        """Get the current weather in a city."""
        cities.append(city)
        return {"celsius": 19}

    tool = Tool.from_function(get_weather, needs_approval=needs_approval)
    return Assistant(client, name, [tool], **options), cities


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_round_trip(real_model, client, api, stream):
    events = []
    assistant, cities = assistant_on(client, real_model.file.stem, api=api, on_event=events.append)
    reply = assistant.ask(QUESTION, stream)
    assert reply.stop == "done"
    assert reply.text
    assert "Lima" in cities[0]
    kinds = [event.kind for event in events]
    assert kinds.count("call") == kinds.count("result") == len(cities)
    if stream:
        pieces = [event.text for event in events if event.kind == "text"]
        assert len(pieces) > 1
        assert "".join(pieces).endswith(reply.text)


def test_a_call_waits_for_approval(real_model, client):
    assistant, cities = assistant_on(client, real_model.file.stem, True, pause_for_approval=True)
    paused = assistant.ask(QUESTION)
    assert paused.stop == "approval"
    assert not cities
    assert assistant.resume(approved=[call.id for call in paused.pending]).stop == "done"
    assert cities == [call.arguments["city"] for call in paused.pending]
    assert_legal(assistant.messages)


def test_a_question_that_replay_refuses_is_answered_in_explore_mode(real_model, monkeypatch):
    def ask():
        lesson = connect("03_tools")
        assistant, cities = assistant_on(lesson.client, lesson.model)
        return assistant.ask(QUESTION).stop, len(cities)

    with pytest.raises(CourseError, match="not in the recording"):
        ask()
    for name, value in real_model.settings.items():
        monkeypatch.setenv(name, value)
    assert ask() == ("done", 1)


def test_json_mode_is_enforced(real_model, client):
    reply = client.chat.completions.create(
        model=real_model.file.stem,
        messages=[{"role": "user", "content": "Say hello in one plain sentence."}],
        response_format={"type": "json_object"},
        max_completion_tokens=8,
    )
    assert reply.choices[0].message.content.lstrip().startswith("{")


def test_twenty_at_once_each_get_their_own_whole_reply(real_model, client):
    """Each strict schema allows one answer, so any mixing or cutting shows."""

    def ask(number):
        schema = {"name": "seat", "strict": True, "schema": {"const": number}}
        reply = client.chat.completions.create(
            model=real_model.file.stem,
            messages=[{"role": "user", "content": "Which number is mine? Give only the number."}],
            response_format={"type": "json_schema", "json_schema": schema},
            stream=True,
        )
        return json.loads("".join(chunk.choices[0].delta.content or "" for chunk in reply))

    with ThreadPoolExecutor(20) as learners:
        assert list(learners.map(ask, range(100, 120))) == list(range(100, 120))


def test_the_key_in_the_link_finds_the_models_name(real_model):
    address, key = real_model.link.split("#key=")
    assert requests.get(f"{address}v1/models").status_code == 401
    models = requests.get(f"{address}v1/models", headers={"Authorization": f"Bearer {key}"})
    assert [found["id"] for found in models.json()["data"]] == [real_model.file.stem]


ASK = """
from helpers import connect
lesson = connect("03_tools")
messages = [{"role": "user", "content": "What is the capital of France?"}]
lesson.client.chat.completions.create(model=lesson.model, messages=messages, max_tokens=4)
"""


def test_lab_explores_whatever_the_dotenv_says(real_model, course, monkeypatch, tmp_path):
    (course / ".env").write_text(f"COURSE_MODE=live\nOPENAI_API_KEY={KEY}\nOPENAI_MODEL=mine\n")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("LLAMA_ARG_THREADS", "1")
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    words = ("lab", "--model", "--file", real_model.file, "--no-browser")
    with started(*words, until="is running at") as (process, _, children):
        # What every kernel and terminal inherits.
        environment = psutil.Process(process.pid).environ()
        assert KEY not in environment.values()
        code, output = run(sys.executable, "-c", ASK, env=environment)
        assert code == 0, output
        assert f"a new reply from {real_model.file.stem}" in output, output
        assert ".env" not in output
        stranger = requests.post(f"{environment['OPENAI_BASE_URL']}/chat/completions", json={})
        assert stranger.status_code == 401
        process.kill()
        assert len(children) >= 2
        assert have_ended(children)


def test_a_file_that_is_cut_short_is_named(real_model, tmp_path, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", "a-test-key")
    with real_model.file.open("rb") as whole:
        (half := tmp_path / "half.gguf").write_bytes(whole.read(20_000_000))
    with pytest.raises(CourseError, match="(?s)cut short.*not within the file bounds"):
        model.run(half, 0, "127.0.0.1")
