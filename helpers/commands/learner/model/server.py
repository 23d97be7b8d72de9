"""Start llama-server on a model, wait until it answers, and see that it stops when we do."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import httpx2
import psutil
from rich.filesize import decimal

from helpers.commands.learner.model import download
from helpers.commands.learner.model.download import cache_folder
from helpers.commands.learner.model.front import CAP
from helpers.commands.learner.model.program import llama_server
from helpers.commands.learner.model.template import read_texts, template_for
from helpers.commands.shared.address import Address
from helpers.replay.folder import digest
from toolcalling import CourseError
from toolcalling.files import write_whole

WEIGHTS = ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")
WEIGHTS_REVISION = "4965cb60b150737b68a0408c36aeefb65078f894"
WEIGHTS_SIZE = 1_915_305_312
RECORDING_MODEL = "SmolLM3-3B-Q4_K_M"
TIMEOUT = 1800
# llama-server reads these from the environment, so the user's own values can overrule them.
_DEFAULTS = {
    "LLAMA_ARG_CTX_SIZE": "16384",
    "LLAMA_ARG_CACHE_RAM": "512",
    "LLAMA_ARG_N_PARALLEL": "1",  # requests that run together share the context, and can run out
}
_KILLED = 128 + 9


@dataclass(frozen=True)
class Server:
    name: str
    address: Address
    key: str
    keeper: "subprocess.Popen[bytes]"
    log: IO[bytes]

    def settings(self, host: str | None = None) -> dict[str, str]:
        return {
            "COURSE_MODE": "explore",
            "OPENAI_BASE_URL": f"{Address(host or self.address.host, self.address.port).url}/v1",
            "OPENAI_MODEL": self.name,
            "OPENAI_API_KEY": self.key,
            "COURSE_TIMEOUT": str(TIMEOUT),
        }

    def outlive_exec(self) -> None:
        """Keep serving after `os.exec`, until the program that took our place has ended."""
        assert self.keeper.stdin
        os.set_inheritable(self.keeper.stdin.fileno(), True)

    def wait_until_ready(self) -> None:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address.host, self.address.host)
        with httpx2.Client(base_url=Address(host, self.address.port).url, trust_env=False) as http:
            while self.keeper.poll() is None:
                with suppress(httpx2.TransportError):
                    if http.get("/health").is_success:
                        return
                time.sleep(0.25)
        raise self.wait_for_failure()

    def wait_for_failure(self) -> CourseError:
        while self.keeper.poll() is None:
            time.sleep(0.2)  # on Windows, Ctrl-C cannot interrupt wait()
        if self.keeper.returncode == _KILLED:
            return CourseError("llama-server was killed. Most often, memory has run out.")
        self.log.seek(0)
        lines = self.log.read().decode(errors="replace").splitlines()
        errors = [line for line in lines[-40:] if re.search(r"error|fail", line, re.IGNORECASE)]
        return CourseError(
            "llama-server stopped. The model's file may be damaged or cut short, or this "
            "llama.cpp too old for it. It said:\n" + "\n".join(errors[:4] or lines[-4:])
        )


@contextmanager
def serving(
    file: Path | None, address: Address, key: str, site: Path | None = None
) -> Iterator[Server]:
    """Whatever can be checked is checked before anything is downloaded."""
    address.claimed()
    texts = read_texts(file) if file else None
    _require_memory(file.stat().st_size if file else WEIGHTS_SIZE)
    program = llama_server()
    name = re.sub(r"[^\w.-]+", "-", file.stem) if file else RECORDING_MODEL
    file = file or download.fetch(*WEIGHTS, WEIGHTS_REVISION, WEIGHTS_SIZE)
    template = template_for(texts or read_texts(file), file)
    address = address.claimed()  # again, because a download takes a while

    command = [str(program), *_options(file, name, template)]
    print(f"Loading {name}.", flush=True)
    with tempfile.TemporaryFile() as log, _keeper(log) as keeper:
        assert keeper.stdin
        orders = {"command": command, "key": key, "site": site and str(site), **vars(address)}
        keeper.stdin.write(f"{json.dumps(orders)}\n".encode())
        keeper.stdin.flush()
        server = Server(name, address, key, keeper, log)
        server.wait_until_ready()
        yield server


def _options(file: Path, name: str, template: str | None) -> list[str]:
    return [
        *("--model", str(file.absolute()), "--alias", name),
        *("--jinja", "--temp", "0", "--n-predict", str(CAP)),
        *("--no-slots", "--no-webui"),
        # For a prompt less like the last one than this, it looks for a better start in its cache.
        *("--slot-prompt-similarity", "0.8"),
        *(["--chat-template-file", str(_stored(template))] if template else []),
    ]


def _keeper(log: IO[bytes]) -> "subprocess.Popen[bytes]":
    # Its own process group, since JupyterLab asks before it obeys Ctrl-C and may carry on.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "helpers.commands.learner.model.keeper"],
        env=_DEFAULTS | os.environ,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _stored(template: str) -> Path:
    path = cache_folder() / f"{digest(template.encode())[:12]}.jinja"
    write_whole(path, template)
    return path


def _require_memory(weights: int) -> None:
    needed = weights + min(weights, 1_800_000_000)  # the rest holds the conversations
    memory = psutil.virtual_memory()
    if memory.total < needed:
        raise CourseError(
            f"This model needs about {decimal(needed)} of memory, and this machine has "
            f"{decimal(memory.total)}. Give --file a smaller one, or see docs/servers.md."
        )
    if memory.available < needed:
        print(
            f"This model needs about {decimal(needed)} of memory, and {decimal(memory.available)} "
            "is free. It will be very slow, or fail, unless you close other programs."
        )
