"""`course model` and `course lab --model`, on a stand-in for llama-server."""

import json
import os
import re
import signal
import socket
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import anyio
import httpx2
import openai
import psutil
import pytest
import requests
from starlette.testclient import TestClient
from support.course import ROOT
from support.gguf_files import gguf_with
from support.real_model import empty_site, have_ended, settings_in, started
from support.responses_wire import response, said
from support.system import link

from helpers.commands.learner import model
from helpers.commands.learner.model import download, front, server
from helpers.commands.learner.model.front import PLACES, kept_key
from helpers.commands.learner.model.template import CHANGES
from helpers.commands.learner.model.warming import warm
from helpers.commands.main import main
from helpers.commands.shared.address import Address
from helpers.commands.shared.on_demand import user_cache
from toolcalling import Assistant, CourseError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals, and runs a shell script")


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A model, and a stand-in llama-server on PATH."""
    program = tmp_path / "llama-server"
    program.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/tests/support/stand_in_llama.py" "$@"'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("COURSE_MODEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("LLAMA_ARG_CACHE_RAM", "0")
    monkeypatch.delenv("LLAMA_API_KEY", raising=False)
    texts = {"general.architecture": "smollm3", "tokenizer.chat_template": " ".join(CHANGES)}
    (tmp_path / "my model.gguf").write_bytes(gguf_with(texts))
    return tmp_path / "my model.gguf"


def get(address, key, path="/v1/models"):
    return requests.get(address + path, headers={"Authorization": f"Bearer {key}"})


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL] if os.name == "posix" else [])
def test_it_serves_on_loopback_and_leaves_nothing_behind(file, sign):
    with started("model", "--file", file, "--port", 0, until="Ctrl-C") as (process, said, children):
        settings = settings_in(said)
        key = settings.pop("OPENAI_API_KEY")
        words = get(settings.pop("OPENAI_BASE_URL"), key, "/models").json()["words"]
        after = dict(zip(words, words[1:], strict=False))
        assert (after["--host"], after["--alias"]) == ("127.0.0.1", "my-model")
        assert Path(after["--chat-template-file"]).read_text() == " ".join(CHANGES.values())
        assert settings == {
            "COURSE_MODE": "explore",
            "OPENAI_MODEL": "my-model",
            "COURSE_TIMEOUT": "1800",
        }
        assert len(key) >= 24
        assert not any(key in " ".join(child.cmdline()) for child in children)
        process.send_signal(sign)
        assert len(children) == 2
        assert have_ended(children)
        assert process.wait() == (0 if sign == signal.SIGINT else -sign)


def test_the_key_for_this_machine_is_kept_and_private(file):
    assert kept_key() == kept_key()
    assert (user_cache() / "model-key").stat().st_mode & 0o077 == 0


def test_a_site_and_the_model_share_an_address_but_not_a_key(file, tmp_path):
    (site := tmp_path / "site").mkdir()
    (empty_site(site) / "index.html").write_text("The lessons")
    link(site / "leak", file)
    words = ("model", "--file", file, "--port", 0, "--site", site)
    with started(*words, until="Ctrl-C") as (_, said, _):
        address, key = re.search(r"(\S+)/#key=(\S+)", said).groups()
        assert requests.get(address).text == "The lessons"
        assert requests.get(f"{address}/leak").status_code == 404
        assert requests.get(f"{address}/v1/models").status_code == 401
        assert [get(address, wrong).status_code for wrong in ("none", "é", key[:-1])] == [401] * 3
        assert get(address, key, "/v1/%2e%2e/props").status_code == 404
        assert requests.get(f"{address}/v1/models", headers={"x-api-key": key}).ok

        allowed = get(address, key)
        assert allowed.json()["key"] not in ("", key)  # llama-server's own port is locked too
        foreign = {"Origin": "https://example.com", "Access-Control-Request-Method": "POST"}
        preflight = requests.options(f"{address}/v1/chat/completions", headers=foreign)
        assert "access-control" not in f"{allowed.headers}{preflight.headers}".lower()


def test_a_crowd_is_streamed_to_or_told_to_wait_and_a_leaver_frees_a_place(file):
    with server.serving(file, Address("127.0.0.1", 0), "key") as served:

        def ask(number):
            url, key = f"{served.address.url}/v1/responses", {"Authorization": "Bearer key"}
            return requests.post(url, str(number), headers=key, stream=True, timeout=60)

        replies = [ask(number) for number in range(PLACES)]
        streams = [reply.iter_lines(None) for reply in replies]
        assert [next(lines) for lines in streams] == [b"first %d" % n for n in range(PLACES)]
        late = ask("late")
        assert (late.status_code, late.headers["Retry-After"]) == (503, "30")
        replies[-1].close()
        assert any(ask("late").ok or time.sleep(0.1) for _ in range(300))
        get(served.address.url, "key", "/v1/release")
        rest = [list(lines) for lines in streams[:-1]]
        assert rest == [[b"second %d" % n] for n in range(PLACES - 1)]


def test_the_lessons_tools_are_read_in_small_steps_and_only_in_a_lull():
    steps, bodies = [], []

    def llama(request):
        steps.append("request")
        bodies.append(json.loads(request.content))
        return httpx2.Response(200, json={"prompt": "tools", "tokens": list(range(40))})

    async def lull():
        steps.append("lull")

    client = httpx2.AsyncClient(base_url="http://llama", transport=httpx2.MockTransport(llama))
    anyio.run(warm, client, lull)
    assert steps == ["lull", "request"] * len(bodies)
    assert [len(body["prompt"]) for body in bodies[2:5]] == [16, 32, 40]
    first = json.loads((ROOT / "data/recordings/00_start_here.json").read_bytes())
    assert bodies[0]["tools"] == first["exchanges"][1]["request"]["body"]["tools"]
    assert sum("tools" in body for body in bodies) >= 10


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can promise this")
def test_the_server_ends_even_if_its_keeper_is_killed(file):
    with server.serving(file, Address("127.0.0.1", 0), "key") as served:
        children = psutil.Process(served.keeper.pid).children()
        served.keeper.kill()
        assert children
        assert have_ended(children)


def test_with_no_file_it_serves_the_download_under_the_recordings_name(file, monkeypatch):
    pinned = (*server.WEIGHTS, "4965cb60b150737b68a0408c36aeefb65078f894", 1_915_305_312)
    monkeypatch.setattr(download, "fetch", lambda *asked: {pinned: file}[asked])
    with server.serving(None, Address("127.0.0.1", 0), "key") as served:
        assert str(file) in get(served.address.url, "key").json()["words"]
        assert served.settings()["OPENAI_MODEL"] == "SmolLM3-3B-Q4_K_M"


def test_beyond_loopback_it_makes_up_a_new_key(file, monkeypatch, capsys):
    def stop(served):
        raise KeyboardInterrupt

    monkeypatch.setattr(Address, "is_loopback", False)
    monkeypatch.setattr(server.Server, "wait_for_failure", stop)
    assert model.run(file, 0, "127.0.0.1") == 0
    key = settings_in(capsys.readouterr().out)["OPENAI_API_KEY"]
    assert len(key) >= 24
    assert key != kept_key()


def test_only_this_machines_own_addresses_count_as_loopback():
    hosts = ["127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "", "192.0.2.1", "localhost.example"]
    assert [host for host in hosts if Address(host, 0).is_loopback] == hosts[:3]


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
        ("model --port 0 --site .", "is not a site that `course site` built"),
        ("lab --file conftest.py", "give both"),
    ],
)
def test_a_mistake_is_named(file, capsys, words, message):
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err


def test_too_little_memory_is_found_before_any_download(file, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2e9, available=1e9))
    with pytest.raises(CourseError, match="needs about 3.7 GB of memory, .* has 2.0 GB"):
        model.run(None, 0, "127.0.0.1")


def test_a_server_that_fails_is_quoted(file, monkeypatch):
    monkeypatch.setenv("LAST_WORDS", "error loading model: data is not within the file bounds")
    with pytest.raises(CourseError, match=r"It said:\nerror loading model: .* bounds$"):
        model.run(file, 0, "127.0.0.1")


@pytest.mark.parametrize(("written", "stop"), [(599, "done"), (600, "length")])
def test_a_responses_reply_that_met_the_servers_own_cap_is_cut_off(written, stop):
    async def llama(request):
        async def pieces():
            for start in range(0, len(text), 7):
                yield text[start : start + 7]

        return httpx2.Response(200, content=pieces(), headers={"content-type": "application/json"})

    usage = {"input_tokens": 9, "output_tokens": written}
    text = json.dumps(
        response(said("And"), object="response", usage=usage), separators=",:"
    ).encode()
    behind = httpx2.AsyncClient(
        transport=httpx2.MockTransport(llama), base_url="http://llama.invalid"
    )
    http = TestClient(front.app(behind, "key", None, warms=False))
    client = openai.OpenAI(api_key="key", base_url="http://testserver/v1", http_client=http)
    assert Assistant(client, "a-model", api="responses").ask("Go on.").stop == stop
