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
from typing import Any, get_args

import httpx2
import nbformat
import openai
from conversations import hold_conversations

from helpers import Assistant, AsyncAssistant, Tool
from helpers.replay.recordings import Recording
from toolcalling.plumbing import Api, Exchange, Request, Response, Source

ROOT = Path(__file__).resolve().parent.parent
Work = Callable[[], object]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def in_memory_server(request: httpx2.Request) -> httpx2.Response:
    body, function = json.loads(request.content), {"name": "add", "arguments": '{"a": 1, "b": 2}'}
    is_first = len(body.get("messages") or body["input"]) == 1
    if "input" in body:
        words = [{"type": "output_text", "text": "Three.", "annotations": []}]
        said = {"type": "message", "id": "msg_1", "role": "assistant", "content": words}
        asked = {"type": "function_call", "id": "fc_1", "call_id": "call_1", **function}
        counts = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
        output = [asked if is_first else said]
        return httpx2.Response(200, json={"status": "completed", "output": output, "usage": counts})
    calls = [{"id": "call_1", "type": "function", "function": function}]
    fields = {"content": None, "tool_calls": calls} if is_first else {"content": "Three."}
    choice = {"index": 0, "message": {"role": "assistant", **fields}, "finish_reason": "stop"}
    counts = {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9}
    return httpx2.Response(200, json={"choices": [choice], "usage": counts})


TOOL = Tool.from_function(add)
QUESTION = [{"role": "user", "content": "1 + 2?"}]


def bare_create(client: Any, api: Api) -> Callable[[list[Any]], Any]:
    """The tools go in extra_body, as ours do, so the SDK spares both sides the same work."""
    if api == "responses":
        tools = {"tools": [TOOL.as_responses()]}
        create = client.responses.create
        return lambda items: create(model="m", input=items, store=False, extra_body=tools)
    tools, create = {"tools": [TOOL.as_chat()]}, client.chat.completions.create
    return lambda messages: create(model="m", messages=messages, extra_body=tools)


def answered(response: Any, api: Api) -> list[Any]:
    """What any loop does between its two requests: run the call, and add it and its result."""
    if api == "responses":
        item = response.output[0]
        text = json.dumps(add(**json.loads(item.arguments)))
        output = {"type": "function_call_output", "call_id": item.call_id, "output": text}
        return [*QUESTION, item.to_dict(), output]
    message = response.choices[0].message
    call = message.tool_calls[0]
    text = json.dumps(add(**json.loads(call.function.arguments)))
    result = {"role": "tool", "tool_call_id": call.id, "content": text}
    return [*QUESTION, message.to_dict(), result]


def round_trips(api: Api) -> tuple[Work, Work]:
    http = httpx2.Client(transport=httpx2.MockTransport(in_memory_server))
    client = openai.OpenAI(api_key="none", base_url="http://memory.invalid", http_client=http)
    create = bare_create(client, api)
    return (
        lambda: Assistant(client, "m", [TOOL], api=api).ask("1 + 2?"),
        lambda: create(answered(create(QUESTION), api)),
    )


def crowds(size: int, api: Api) -> tuple[Work, Work]:
    """Many round trips at once, on a server that takes 50 ms over each reply."""

    async def slow_server(request: httpx2.Request) -> httpx2.Response:
        await asyncio.sleep(0.05)
        return in_memory_server(request)

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(slow_server))
    client = openai.AsyncOpenAI(api_key="none", base_url="http://memory.invalid", http_client=http)
    create = bare_create(client, api)

    async def ours() -> None:
        await AsyncAssistant(client, "m", [TOOL], api=api).ask("1 + 2?")

    async def bare() -> None:
        await create(answered(await create(QUESTION), api))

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
    met = []
    for api in get_args(Api):
        met.append(within(1.25, f"Round trip, {api}", *medians(round_trips(api), 301, calls=5)))
        met.append(within(1.5, f"200 at once, {api}", *medians(crowds(200, api), rounds=41)))
    met += [
        # "No longer", with a tenth allowed for noise.
        within(1.1, "Look-up, 3200 and 320", *medians([look_up(3200), look_up(320)], 21, 2000)),
        hold_conversations(200),
    ]
    with tempfile.TemporaryDirectory() as folder:
        works = [course_check, nbval(ROOT), nbval(idle_notebooks(Path(folder)))]
        checked, plain, idle = medians(works, rounds=5)
    met += [within(0.7, "course check", checked, plain), within(1.5, "nbval", plain, idle)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
