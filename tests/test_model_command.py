"""`course model` and `course lab --model`: on a stand-in, and then on a tiny real model."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import requests
from support import COURSE, KEY, ROOT, run
from test_model_files import gguf_with

from helpers.commands import model
from helpers.commands.main import main
from helpers.commands.model import download, server
from helpers.commands.model.template import CHANGES
from toolcalling import CourseError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals, and runs a shell script")


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A model, and a stand-in llama-server on PATH."""
    program = tmp_path / "llama-server"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/tests/stand_in_llama.py" "$@"')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("COURSE_MODEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.delenv("LLAMA_API_KEY", raising=False)
    texts = {"general.architecture": "smollm3", "tokenizer.chat_template": " ".join(CHANGES)}
    (tmp_path / "my model.gguf").write_bytes(gguf_with(texts))
    return tmp_path / "my model.gguf"


@contextmanager
def started(*words, until):
    """The command, what it had printed by that line, and the processes that it had started."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*COURSE, *map(str, words)], **pipes) as process:
        try:
            said = ""
            while not re.search(until, said):
                said += (line := process.stdout.readline())
                assert line, said
            yield process, said, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


def settings_in(text):
    return dict(re.findall(r"(?m)^([A-Z_]+)=(.*)", text))


def have_ended(processes):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(is_running, processes))


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL] if os.name == "posix" else [])
def test_it_serves_on_loopback_and_leaves_nothing_behind(file, sign):
    with started("model", "--file", file, "--port", 0, until="Ctrl-C") as (process, said, children):
        settings = settings_in(said)
        seen = requests.get(settings.pop("OPENAI_BASE_URL")).json()
        words = seen["words"]
        assert len(seen["key"]) >= 24 and seen["key"] == model._kept_key()
        after = dict(zip(words, words[1:], strict=False))
        assert (after["--host"], after["--alias"]) == ("127.0.0.1", "my-model")
        assert Path(after["--chat-template-file"]).read_text() == " ".join(CHANGES.values())
        assert settings == {
            "COURSE_MODE": "explore",
            "OPENAI_MODEL": "my-model",
            "OPENAI_API_KEY": seen["key"],
            "COURSE_TIMEOUT": "1800",
        }
        process.send_signal(sign)
        assert len(children) == 2 and have_ended(children)
        assert process.wait() == (0 if sign == signal.SIGINT else -sign)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can promise this")
def test_the_server_ends_even_if_its_keeper_is_killed(file):
    with server.serving(file, server.Address("127.0.0.1", 0), "key") as served:
        children = psutil.Process(served.keeper.pid).children()
        served.keeper.kill()
        assert children and have_ended(children)


def test_with_no_file_it_serves_the_download_under_the_recordings_name(file, monkeypatch):
    monkeypatch.setattr(download, "fetch", lambda *name: {server.WEIGHTS: file}[name])
    with server.serving(None, server.Address("127.0.0.1", 0), "key") as served:
        assert str(file) in requests.get(served.address.url).json()["words"]
        assert served.settings()["OPENAI_MODEL"] == "SmolLM3-3B-Q4_K_M"


def test_beyond_loopback_it_asks_for_a_key_that_is_not_on_its_command_line(file, monkeypatch):
    seen = {}

    def look(served):
        seen.update(requests.get(served.address.url).json(), settings=served.settings())
        raise KeyboardInterrupt

    monkeypatch.setattr(model, "_is_loopback", lambda host: False)
    monkeypatch.setattr(server.Server, "wait_for_failure", look)
    assert model.run(file, 0, "127.0.0.1") == 0
    assert len(seen["key"]) >= 24 and seen["key"] == seen["settings"]["OPENAI_API_KEY"]
    assert seen["key"] not in " ".join(seen["words"])


def test_only_this_machines_own_addresses_count_as_loopback():
    hosts = ["127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "", "192.0.2.1", "localhost.example"]
    assert list(filter(model._is_loopback, hosts)) == hosts[:3]


def test_a_busy_port_is_found_before_any_download(file, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["model", "--port", str(taken.getsockname()[1])]) == 1
    assert "is busy" in capsys.readouterr().err
    assert not (file.parent / "cache").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model --port 0 --file nothing.gguf", "nothing.gguf cannot be read"),
        ("model --port 0 --file conftest.py", "is not a GGUF file"),
        ("model --port 70000", "no port 70000"),
        ("lab --file conftest.py", "give both"),
    ],
)
def test_a_mistake_is_named(file, capsys, words, message):
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err


def test_too_little_memory_is_found_before_any_download(file, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2e9, available=1e9))
    with pytest.raises(CourseError, match="needs about 3.5 GB of memory, .* has 2.0 GB"):
        model.run(None, 0, "127.0.0.1")


def test_a_server_that_fails_is_quoted(file, monkeypatch):
    monkeypatch.setenv("LAST_WORDS", "error loading model: data is not within the file bounds")
    with pytest.raises(CourseError, match=r"It said:\nerror loading model: .* bounds$"):
        model.run(file, 0, "127.0.0.1")


@pytest.fixture
def tiny_model(monkeypatch, tmp_path):
    if not (path := os.environ.get("COURSE_TEST_GGUF")):
        if os.environ.get("CI"):
            pytest.fail("CI must set COURSE_TEST_GGUF")
        pytest.skip("set COURSE_TEST_GGUF to a file made by .ci/tiny_model.py")
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    return Path(path)


ASK = """
from helpers import connect
lesson = connect("03_tools")
messages = [{"role": "user", "content": "What is the capital of France?"}]
reply = lesson.client.chat.completions.create(
    model=lesson.model, messages=messages, max_completion_tokens=16
)
print(reply.choices[0].message.content)
"""


@pytest.mark.heavy
def test_lab_explores_on_a_real_model_whatever_the_dotenv_says(tiny_model, course, monkeypatch):
    (course / ".env").write_text(f"COURSE_MODE=live\nOPENAI_API_KEY={KEY}\nOPENAI_MODEL=mine\n")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    words = ("lab", "--model", "--file", tiny_model, "--no-browser")
    with started(*words, until="is running at") as (process, _, children):
        # What every kernel and terminal inherits.
        environment = psutil.Process(process.pid).environ()
        assert KEY not in environment.values()
        code, output = run(sys.executable, "-c", ASK, env=environment)
        assert code == 0 and "Paris" in output and tiny_model.stem in output, output
        assert ".env" not in output
        stranger = requests.post(f"{environment['OPENAI_BASE_URL']}/chat/completions", json={})
        assert stranger.status_code == 401
        process.kill()
        assert len(children) >= 2 and have_ended(children)


@pytest.mark.heavy
def test_a_real_model_that_is_cut_short_is_named(tiny_model, tmp_path):
    (half := tmp_path / "half.gguf").write_bytes(tiny_model.read_bytes()[:20_000_000])
    with pytest.raises(CourseError, match="(?s)cut short.*not within the file bounds"):
        model.run(half, 0, "127.0.0.1")
