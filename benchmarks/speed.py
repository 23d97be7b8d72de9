"""The speed targets, each as a ratio of two timings. Run: python benchmarks/speed.py"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
import nbformat
import openai
from conversations import hold_conversations

from helpers import Assistant, AsyncAssistant, Tool
from helpers.replay.recordings import Recording
from toolcalling.replay.exchanges import Exchange, Request, Response, Source

ROOT = Path(__file__).resolve().parent.parent
Work = Callable[[], object]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def in_memory_server(request: httpx2.Request) -> httpx2.Response:
    message: dict[str, Any] = {"role": "assistant", "content": "Three."}
    if json.loads(request.content)["messages"][-1]["role"] == "user":
        function = {"name": "add", "arguments": '{"a": 1, "b": 2}'}
        call = {"id": "call_1", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return httpx2.Response(200, json={"choices": [choice], "usage": {"total_tokens": 9}})


def answered(messages: list[Any], response: Any) -> list[Any]:
    message = response.choices[0].message
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "3"}
    return [*messages, message.to_dict(), result]


def round_trips() -> tuple[Work, Work]:
    http = httpx2.Client(transport=httpx2.MockTransport(in_memory_server))
    client = openai.OpenAI(api_key="none", base_url="http://memory.invalid", http_client=http)
    tool = Tool.from_function(add)
    create: Any = partial(client.chat.completions.create, model="m", tools=[tool.as_chat()])

    def bare() -> None:
        messages: list[Any] = [{"role": "user", "content": "1 + 2?"}]
        create(messages=answered(messages, create(messages=messages)))

    return lambda: Assistant(client, "m", [tool]).ask("1 + 2?"), bare


def crowds(size: int) -> tuple[Work, Work]:
    """Many round trips at once, on a server that takes 50 ms over each reply."""

    async def slow_server(request: httpx2.Request) -> httpx2.Response:
        await asyncio.sleep(0.05)
        return in_memory_server(request)

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(slow_server))
    client = openai.AsyncOpenAI(api_key="none", base_url="http://memory.invalid", http_client=http)
    tool = Tool.from_function(add)
    create: Any = partial(client.chat.completions.create, model="m", tools=[tool.as_chat()])

    async def ours() -> None:
        await AsyncAssistant(client, "m", [tool]).ask("1 + 2?")

    async def bare() -> None:
        messages: list[Any] = [{"role": "user", "content": "1 + 2?"}]
        await create(messages=answered(messages, await create(messages=messages)))

    async def crowd(conversation: Callable[[], Any]) -> None:
        await asyncio.gather(*(conversation() for _ in range(size)))

    return lambda: asyncio.run(crowd(ours)), lambda: asyncio.run(crowd(bare))


def look_up(size: int) -> Work:
    def request(number: int) -> Request:
        body = {"messages": [{"role": "user", "content": f"Question {number:05}"}]}
        return Request(method="POST", path="/v1/chat/completions", body=body)

    source, response = Source(kind="scripted"), Response(status=200, body={})
    exchanges = (
        Exchange(source=source, request=request(n), response=response) for n in range(size)
    )
    return partial(Recording(exchanges).find, request(size - 1))


def nbval(folder: Path) -> Work:
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)


def idle_notebooks(folder: Path) -> Path:
    (folder / "notebooks").mkdir()
    cell = nbformat.v4.new_code_cell("import openai, requests, ipywidgets", execution_count=1)
    for lesson in ROOT.glob("notebooks/*.ipynb"):
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), folder / "notebooks" / lesson.name)
    return folder


def course_check() -> None:
    command = [sys.executable, "-m", "helpers.commands", "check"]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)


def medians(works: Sequence[Work], rounds: int, calls: int = 1) -> list[float]:
    """Milliseconds for each. They take turns, so that drift in the machine hits all alike."""
    times = [[timeit.timeit(work, number=calls) / calls for work in works] for _ in range(rounds)]
    return [statistics.median(column) * 1000 for column in zip(*times, strict=True)]


def within(limit: float, name: str, ours: float, base: float) -> bool:
    print(f"{name}: {ours:.5g} ms against {base:.5g} ms, {ours / base:.2f} times (limit {limit})")
    return ours / base <= limit


def main() -> int:
    met = [
        within(1.1, "Tool round trip", *medians(round_trips(), rounds=301, calls=5)),
        within(1.25, "200 conversations at once", *medians(crowds(200), rounds=15)),
        # "No longer", with a tenth allowed for noise.
        within(1.1, "Look-up, 3200 and 320", *medians([look_up(3200), look_up(320)], 21, 2000)),
        hold_conversations(200),
    ]
    with tempfile.TemporaryDirectory() as folder:
        works = [course_check, nbval(ROOT), nbval(idle_notebooks(Path(folder)))]
        checked, plain, idle = medians(works, rounds=3)
    met += [within(0.7, "course check", checked, plain), within(1.5, "nbval", plain, idle)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
