"""What `course model` fetches and reads. The hub is a stand-in on loopback."""

import hashlib
import shutil
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.commands.model import download
from helpers.commands.model.gguf import read_texts
from helpers.commands.model.template import CHANGES, template_for
from toolcalling import CourseError

WEIGHTS = bytes(range(256)) * 1200


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it gives the checksum as it sends you on to where the file is."""

    def do_HEAD(self):
        state = self.server.state
        if "/resolve/" in self.path:
            self.send_response(state.status)
            self.send_header("location", "/file")
            self.send_header("x-linked-etag", f'"{hashlib.sha256(state.file).hexdigest()}"')
            self.end_headers()
            return b""
        asked = self.headers.get("range", "") if state.resumes else ""
        body = state.file[int(asked.removeprefix("bytes=").strip("-") or 0) :]
        self.send_response(206 if asked else 200)
        self.send_header("content-type", state.kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()[: self.server.state.cut_at]
        self.server.state.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *words):
        pass


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    http = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    http.state = SimpleNamespace(
        file=WEIGHTS, status=302, kind="application/octet-stream", resumes=True, cut_at=None, sent=0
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
    stand_in.cut_at, stand_in.resumes = 200_000, resumes
    with pytest.raises(CourseError, match="goes on from where it stopped"):
        fetch()
    assert not (tmp_path / "m.gguf").exists()
    stand_in.cut_at, stand_in.sent = None, 0
    assert fetch() == WEIGHTS
    assert (stand_in.sent < len(WEIGHTS) / 2) == resumes


@pytest.mark.parametrize("earlier", [b"of an older file", WEIGHTS + b"!"], ids=["other", "longer"])
def test_a_damaged_download_is_never_served(stand_in, tmp_path, earlier):
    (tmp_path / "m.gguf.part").write_bytes(earlier)
    with pytest.raises(CourseError, match="arrived damaged"):
        fetch()
    assert fetch() == WEIGHTS


@pytest.mark.parametrize(
    ("change", "message"), [({"status": 403}, "HTTP 403"), ({"kind": "text/html"}, "sign in")]
)
def test_a_refusal_names_its_cause(stand_in, change, message):
    vars(stand_in).update(change)
    with pytest.raises(CourseError, match=message):
        fetch()


def test_a_full_disk_is_found_before_the_download(stand_in, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(CourseError, match=r"needs 307.2 kB .* has 1.0 kB free"):
        fetch()
    assert stand_in.sent == 0


def gguf_with(texts):
    def text(words):
        return struct.pack("<Q", len(words.encode())) + words.encode()

    entries = [
        text("layers") + struct.pack("<II", 4, 36),
        text("tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("上"),
        text("scores") + struct.pack("<IIQff", 9, 6, 2, 0.5, 1.5),
        *(text(name) + struct.pack("<I", 8) + text(value) for name, value in texts.items()),
    ]
    return b"GGUF" + struct.pack("<IQQ", 3, 0, len(entries)) + b"".join(entries)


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


def test_an_older_template_gives_way_to_the_published_one(stand_in, tmp_path):
    texts = {"general.architecture": "smollm3", "tokenizer.chat_template": "older"}
    stand_in.file = " ".join(CHANGES).encode()
    assert template_for(texts, tmp_path) == " ".join(CHANGES.values())
    (tmp_path / "chat_template.jinja").write_text("newer")
    with pytest.raises(CourseError, match="knows neither"):
        template_for(texts, tmp_path)
