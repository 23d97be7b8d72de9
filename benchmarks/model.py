"""Time `course model` beside conda-forge's llama.cpp 9222 as it comes, on x86 Linux with AVX2.

python benchmarks/model.py [--file GGUF] [--questions N]

Both serve the same file with the same template, and read lesson 03's tool once. Then each is asked
about the same new cities, in turns. It exits non-zero unless ours is 5 times as fast.
"""

import argparse
import os
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import openai
import psutil

from helpers.commands.learner.model.front import new_key
from helpers.commands.learner.model.program import llama_server
from helpers.commands.learner.model.server import TIMEOUT, Server, serving
from helpers.commands.shared.address import Address
from helpers.replay.recordings import Recording, recording_path

CITIES = ["Lima", "Oslo", "Cairo", "Hanoi", "Quito"]
LIMIT = 5


def ask(side: str, server: Server, city: str, cap: int) -> tuple[float, float]:
    """Seconds on the clock, and seconds of the server's processor time."""
    bodies = (exchange.request.body for exchange in Recording.load(recording_path("03_tools")))
    tools: Any = next(body["tools"] for body in bodies if body and "tools" in body)
    (program,) = psutil.Process(server.keeper.pid).children()
    client = openai.OpenAI(base_url=f"{server.address.url}/v1", api_key=server.key, timeout=TIMEOUT)
    began, used = time.perf_counter(), sum(program.cpu_times()[:2])
    reply = client.chat.completions.create(
        model=server.name,
        messages=[{"role": "user", "content": f"What is the weather in {city}?"}],
        tools=tools,
        max_completion_tokens=cap,
    )
    clock, processor = time.perf_counter() - began, sum(program.cpu_times()[:2]) - used
    assert reply.usage
    tokens = f"{reply.usage.prompt_tokens} tokens in, {reply.usage.completion_tokens} out"
    calls = [call.to_dict()["function"] for call in reply.choices[0].message.tool_calls or []]
    print(f"{side:6}{clock:7.1f} s{processor:7.1f} s of processor, {tokens} {calls}", flush=True)
    return clock, processor


def main(file: Path | None, questions: int) -> int:
    ours = llama_server()
    if ours.name != "llama-server-avx2":
        sys.exit("This needs x86 Linux with AVX2, and no llama-server on PATH.")
    os.environ["LLAMA_ARG_CACHE_RAM"] = "0"  # so that neither reads ahead while the other is timed
    with ExitStack() as running:
        sides = {}
        for side, path in (("ours", os.environ["PATH"]), ("plain", str(ours.parent))):
            with patch.dict(os.environ, PATH=path):
                served = serving(file, Address("127.0.0.1", 0), new_key())
                sides[side] = running.enter_context(served)
        print("Reading the tool:")
        for side, server in sides.items():
            ask(side, server, "Paris", cap=1)
        print("Later questions:")
        turns = [[ask(*side, city, 100) for side in sides.items()] for city in CITIES[:questions]]
    clock, processor = (
        statistics.median(plain[measure] / fast[measure] for fast, plain in turns)
        for measure in (0, 1)
    )
    print(f"Ours is {clock:.1f} times as fast by the clock, and {processor:.1f} by processor time.")
    print(f"The machine's load was {psutil.getloadavg()[1]:.1f}, on {os.cpu_count()} cores.")
    return int(clock < LIMIT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--file", type=Path)
    parser.add_argument("--questions", type=int, default=3, choices=range(1, len(CITIES) + 1))
    sys.exit(main(**vars(parser.parse_args())))
