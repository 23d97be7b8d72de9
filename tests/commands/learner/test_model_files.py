"""What `course model` fetches and reads. The hub is a stand-in on loopback."""

import hashlib
import os
import shutil
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.gguf_files import gguf_with
from support.system import run

from helpers.commands.learner.model import download
from helpers.commands.learner.model.template import CHANGES, read_texts, template_for
from toolcalling import CourseError

WEIGHTS = bytes(range(256)) * 1200


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it sends you on to where the file is, whose tag is its checksum."""

    def setup(self):
        if tls := getattr(self.server.state, "tls", None):
            self.request = tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def do_HEAD(self):
        state = self.server.state
        if "/resolve/" in self.path:
            state.path = self.path
            allowed = state.token is None or self.headers["authorization"] == state.token
            self.send_response(state.status if allowed else 401)
            self.send_header("location", "/file")
            self.end_headers()
            return b""
        asked = self.headers.get("range", "") if state.resumes else ""
        body = state.file[int(asked.removeprefix("bytes=").strip("-") or 0) :]
        self.send_response(206 if asked else 200)
        if state.tagged:
            self.send_header("etag", f'"{hashlib.sha256(state.file).hexdigest()}"')
        if state.sized:
            self.send_header("content-length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        self.server.state.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *words):
        pass


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    pytest.importorskip("huggingface_hub")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    http = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    http.state = SimpleNamespace(
        file=WEIGHTS, status=302, tagged=True, sized=True, resumes=True, token=None, sent=0
    )
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{http.server_port}/")
    monkeypatch.setenv("COURSE_MODEL_CACHE", str(tmp_path))
    threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
    yield http.state
    http.shutdown()
    http.server_close()


def fetch():
    return download.fetch("maker/model", "m.gguf").read_bytes()


def test_a_download_says_its_size_and_is_made_once(stand_in, capsys):
    assert fetch() == WEIGHTS
    assert "307.2 kB" in capsys.readouterr().out
    stand_in.status = 500
    assert fetch() == WEIGHTS


@pytest.mark.parametrize("resumes", [True, False])
def test_an_interrupted_download_goes_on(stand_in, tmp_path, resumes):
    (tmp_path / "m.gguf.part").write_bytes(WEIGHTS[:200_000])
    stand_in.resumes = resumes
    assert fetch() == WEIGHTS
    assert (stand_in.sent < len(WEIGHTS) / 2) == resumes


@pytest.mark.parametrize("earlier", [b"of an older file", WEIGHTS + b"!"], ids=["other", "longer"])
def test_a_damaged_download_is_never_served(stand_in, tmp_path, earlier):
    (tmp_path / "m.gguf.part").write_bytes(earlier)
    with pytest.raises(CourseError, match="arrived damaged"):
        fetch()
    assert fetch() == WEIGHTS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"status": 403}, "HTTP 403"),
        ({"status": 404}, "does not have it"),
        ({"status": 429}, "HTTP 429.*set HF_TOKEN"),
        ({"tagged": False}, "sign in"),
    ],
)
def test_a_refusal_names_its_cause(stand_in, change, message):
    vars(stand_in).update(change)
    with pytest.raises(CourseError, match=message):
        fetch()


def test_only_the_pinned_revision_at_its_size_is_served(stand_in, tmp_path):
    pinned = ("maker/model", "m.gguf", "4965cb", len(WEIGHTS))
    stand_in.file = WEIGHTS + b"newer"
    with pytest.raises(CourseError, match="offers a m.gguf of 307,205 bytes"):
        download.fetch(*pinned)
    assert (stand_in.path, stand_in.sent) == ("/maker/model/resolve/4965cb/m.gguf", 0)
    stand_in.file = WEIGHTS
    assert download.fetch(*pinned).read_bytes() == WEIGHTS
    (tmp_path / "m.gguf").write_bytes(WEIGHTS[:1000])
    with pytest.raises(CourseError, match="has 1,000 bytes, and should have 307,200"):
        download.fetch(*pinned)
    assert (tmp_path / "m.gguf").exists()


def test_a_mirror_need_not_give_the_size(stand_in):
    stand_in.sized = False
    assert fetch() == WEIGHTS


def test_a_hub_that_wants_a_token_gets_it(stand_in, monkeypatch):
    stand_in.token = "Bearer hf_test"
    with pytest.raises(CourseError, match="set HF_TOKEN"):
        fetch()
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    assert fetch() == WEIGHTS


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_network_that_inspects_tls(stand_in, tmp_path, monkeypatch):
    from huggingface_hub import close_session

    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    )
    run(*make.split(), cwd=tmp_path, check=True)
    stand_in.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    stand_in.tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("HF_ENDPOINT", os.environ["HF_ENDPOINT"].replace("http:", "https:"))
    with pytest.raises(CourseError, match="Set SSL_CERT_FILE"):
        fetch()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    close_session()  # as a new command would begin
    assert fetch() == WEIGHTS
    close_session()


def test_a_full_disk_is_found_before_the_download(stand_in, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(CourseError, match=r"needs 307.2 kB .* has 1.0 kB free"):
        fetch()
    assert stand_in.sent == 0


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.text(), st.text(), max_size=3), st.data())
def test_a_header_is_read_whole_or_refused(tmp_path_factory, texts, data):
    path, whole = tmp_path_factory.getbasetemp() / "any.gguf", gguf_with(texts)
    path.write_bytes(whole)
    assert read_texts(path) == texts
    place = data.draw(st.integers(0, len(whole) - 1))
    path.write_bytes(whole[:place])
    with pytest.raises(CourseError, match="not a GGUF|cut short"):
        read_texts(path)
    path.write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
    with suppress(CourseError):
        assert isinstance(read_texts(path), dict)


def test_only_smollm3s_template_is_changed(stand_in, tmp_path):
    known, changed = " ".join(CHANGES), " ".join(CHANGES.values())
    texts = {"general.architecture": "smollm3", "tokenizer.chat_template": known}
    assert template_for(texts, tmp_path) == changed
    assert template_for(texts | {"general.architecture": "granite"}, tmp_path) is None
    assert stand_in.sent == 0


def test_the_model_is_still_told_the_date(tmp_path):
    today = 'strftime_now("%d %B %Y")'
    known = " ".join([*CHANGES, today])
    texts = {"general.architecture": "smollm3", "tokenizer.chat_template": known}
    assert template_for(texts, tmp_path).endswith(today)


@pytest.mark.parametrize(
    ("content", "text"), [("a", "a"), (None, ""), ([{"text": "a"}, {"text": "b"}], "a\nb")]
)
def test_a_message_in_parts_is_not_lost(content, text):
    changed = CHANGES['message.content if message.content is string else ""']
    assert jinja2.Template("{{" + changed + "}}").render(message={"content": content}) == text


def test_an_older_template_gives_way_to_the_published_one(stand_in, tmp_path):
    texts = {"general.architecture": "smollm3", "tokenizer.chat_template": "older"}
    stand_in.file = " ".join(CHANGES).encode()
    assert template_for(texts, tmp_path) == " ".join(CHANGES.values())
    (tmp_path / "chat_template.jinja").write_text("newer")
    with pytest.raises(CourseError, match="knows neither"):
        template_for(texts, tmp_path)
