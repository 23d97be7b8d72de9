"""Time `course model` against its floor: a llama-server that was built for this processor.

python benchmarks/model.py PATH/TO/llama-server [--file GGUF] [--questions N]

Both serve the same file with the same template, and read lesson 03's tool once. Then each is asked
about the same new cities, in turns. It fails if ours takes more than LIMIT times as long on those.
"""

import argparse
import os
import shutil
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
from helpers.commands.learner.model.server import TIMEOUT, Server, serving
from helpers.commands.shared.address import Address
from helpers.replay.recordings import Recording, recording_path

CITIES = ["Lima", "Oslo", "Cairo", "Hanoi", "Quito"]
LIMIT = 1.5


def ask(side: str, server: Server, city: str, cap: int) -> float:
    bodies = (exchange.request.body for exchange in Recording.load(recording_path("03_tools")))
    tools: Any = next(body["tools"] for body in bodies if body and "tools" in body)
    client = openai.OpenAI(base_url=f"{server.address.url}/v1", api_key=server.key, timeout=TIMEOUT)
    began = time.perf_counter()
    reply = client.chat.completions.create(
        model=server.name,
        messages=[{"role": "user", "content": f"What is the weather in {city}?"}],
        tools=tools,
        max_completion_tokens=cap,
    )
    seconds = time.perf_counter() - began
    assert reply.usage
    tokens = f"{reply.usage.prompt_tokens} tokens in, {reply.usage.completion_tokens} out"
    calls = [call.to_dict()["function"] for call in reply.choices[0].message.tool_calls or []]
    print(f"{side:6}{seconds:7.1f} s, {tokens} {calls}", flush=True)
    return seconds


def main(floor: Path, file: Path | None, questions: int) -> int:
    if shutil.which("llama-server") or not shutil.which("llama-server", path=floor.parent):
        sys.exit("Give the path of a llama-server, and keep it off PATH.")
    os.environ["LLAMA_ARG_CACHE_RAM"] = "0"  # so that neither reads ahead while the other is timed
    with ExitStack() as running:
        sides = {}
        for side, path in (("ours", os.environ["PATH"]), ("floor", str(floor.parent))):
            with patch.dict(os.environ, PATH=path):
                served = serving(file, Address("127.0.0.1", 0), new_key())
                sides[side] = running.enter_context(served)
        print("Reading the tool:")
        for side, server in sides.items():
            ask(side, server, "Paris", cap=1)
        print("Later questions:")
        turns = [[ask(*side, city, 100) for side in sides.items()] for city in CITIES[:questions]]
    ratio = statistics.median(ours / fastest for ours, fastest in turns)
    print(f"Ratio to the floor: {ratio:.2f}, with a limit of {LIMIT}")
    print(f"The machine's load was {psutil.getloadavg()[1]:.1f}, on {os.cpu_count()} cores.")
    return int(ratio > LIMIT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("floor", type=Path)
    parser.add_argument("--file", type=Path)
    parser.add_argument("--questions", type=int, default=5, choices=range(1, len(CITIES) + 1))
    sys.exit(main(**vars(parser.parse_args())))
