"""Fake servers, made-up replies and other things that several test files use."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import nbformat
import pytest

ROOT = Path(__file__).resolve().parent.parent
LESSONS = sorted(p for p in ROOT.glob("notebooks/[0-9][0-9]_*.ipynb") if ".fresh" not in p.name)
KEY = "sk-test-0123456789abcdefghij"


def copy_course(folder):
    for name in ("notebooks", "data", "docs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "*.fresh*"))
    shutil.copy(ROOT / "conftest.py", folder)
    return folder


def link(path, target):
    """Windows lets few accounts make a symbolic link, and Wine only pretends to."""
    with suppress(OSError):
        path.symlink_to(target)
    if not path.is_symlink():
        pytest.skip("symbolic links cannot be made here")


COURSE = [sys.executable, "-X", "utf8", "-m", "helpers.commands"]


def run(*command, input=None, **options):
    done = subprocess.run(
        command,
        input=input,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    return done.returncode, done.stdout


def course_command(*words, **options):
    return run(*COURSE, *words, **options)


def write_notebook(path, *sources):
    cells = [nbformat.v4.new_markdown_cell("# A lesson"), *map(nbformat.v4.new_code_cell, sources)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), str(path))


def call(name, arguments="{}", id="call_1", **extra):
    return {
        "id": id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
        **extra,
    }


def reply(content=None, *calls, finish=None, usage=None, **fields):
    message = {"role": "assistant", "content": content, **fields}
    if calls:
        message["tool_calls"] = list(calls)
    finish = finish or ("tool_calls" if calls else "stop")
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def events(*chunks, done=True):
    lines = [f"data: {json.dumps(one)}\n\n" for one in chunks] + ["data: [DONE]\n\n"] * done
    return "".join(lines).encode()


def assert_legal(messages):
    """The rules that servers enforce with a 400."""
    json.dumps(messages, ensure_ascii=False).encode()
    waiting, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        assert message["role"] == "tool" or not waiting
        assert isinstance(message["content"], str | list) or message["tool_calls"]
        assert message.get("tool_calls") != []
        for one in message.get("tool_calls", []):
            assert isinstance(one["id"], str) and one["id"] and one["id"] not in seen
            assert re.fullmatch(r"[\w-]{1,64}", one["function"]["name"], re.ASCII)
            assert isinstance(json.loads(one["function"]["arguments"]), dict)
            waiting.append(one["id"])
            seen.add(one["id"])
    assert not waiting


class Loopback:
    """An HTTP server. `answer` takes a request, and returns a body or (status, body[, headers]).

    A body is JSON, a page (str), a stream (bytes), or a stream in pieces (an iterator of bytes).
    """

    def __init__(self, answer, tls=None):
        self.answer, self.requests = answer, []
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.http.owner = self
        if tls:
            self.http.socket = tls.wrap_socket(self.http.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.http.shutdown()
        self.http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        query = dict(parse_qsl(url.query))
        request = SimpleNamespace(path=url.path, query=query, body=body, headers=self.headers)
        self.server.owner.requests.append(request)
        answer = self.server.owner.answer(request)
        status, body, *more = answer if isinstance(answer, tuple) else (200, answer)
        if isinstance(body, bytes | Iterator):
            kind, pieces = "text/event-stream", [body] if isinstance(body, bytes) else body
        elif isinstance(body, str):
            kind, pieces = "text/html", [body.encode()]
        else:
            kind, pieces = "application/json", [json.dumps(body).encode()]
        headers = {"content-type": kind, "set-cookie": "session=private-cookie", **dict(*more)}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece)

    do_POST = do_OPTIONS = do_GET

    def log_message(self, *args):
        pass


def polite_model(request):
    """Like many local servers: it calls tools, ignores `functions`, and has no Responses API."""
    if request.path == "/v1/search":
        place = {"name": request.query["name"], "latitude": 1, "longitude": 2, "country_code": "GB"}
        return {"results": [place]}
    if request.path == "/v1/forecast":
        return {"current": {"temperature_2m": 7.0, "apparent_temperature": 5.0, "weather_code": 3}}
    if request.path != "/v1/chat/completions":
        return 404, {"error": "no such route"}
    body = request.body
    answer = reply("Hello.", usage={"total_tokens": 5})
    if body.get("tools") and body["messages"][-1]["role"] == "user":
        answer = reply(None, call(body["tools"][0]["function"]["name"]), usage={"total_tokens": 5})
    elif body.get("response_format"):
        answer = reply('{"colour": "teal"}')
    if body.get("stream"):
        choice = answer["choices"][0]
        last = {"choices": [], "usage": answer["usage"]}
        return events(chunk(**choice["message"]), chunk(choice["finish_reason"]), last)
    return answer


HELLO = [{"role": "user", "content": "Hello"}]


def by_sdk(lesson, **body):
    """This and the next two ask in each of the three ways, and return the response's JSON."""
    body = {"model": lesson.model, "messages": HELLO, **body}
    answer = lesson.client.chat.completions.create(**body)
    return [event.to_dict() for event in answer] if body.get("stream") else answer.to_dict()


def by_async_sdk(lesson, **body):
    async def ask():
        answer = await lesson.async_client.chat.completions.create(**body)
        return (
            [event.to_dict() async for event in answer] if body.get("stream") else answer.to_dict()
        )

    body = {"model": lesson.model, "messages": HELLO, **body}
    return asyncio.run(ask())


def by_requests(lesson, timeout=None, **body):
    url = f"{lesson.client.base_url}chat/completions"
    body = {"model": lesson.model, "messages": HELLO, **body}
    return lesson.http.post(url, json=body, timeout=timeout).json()


def cells(path):
    return nbformat.read(path, as_version=4).cells


def execute(source, names):
    exec(compile(source, "lesson", "exec", dont_inherit=True), names)


def run_lesson(path):
    names = {"__name__": "lesson"}
    for cell in cells(path):
        if cell.cell_type == "code":
            execute(cell.source, names)
    return names
