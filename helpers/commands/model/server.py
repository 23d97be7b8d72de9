"""Start llama-server on a model, wait until it answers, and see that it stops when we do."""

import errno
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO

import httpx2
import psutil
from rich.filesize import decimal

from helpers.commands.model import download
from helpers.commands.model.cache import cache_folder
from helpers.commands.model.gguf import read_texts
from helpers.commands.model.program import llama_server
from helpers.commands.model.template import template_for
from toolcalling import CourseError
from toolcalling.files import write_whole

WEIGHTS = ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")
WEIGHTS_SIZE = 1_900_000_000
RECORDING_MODEL = "SmolLM3-3B-Q4_K_M"
TIMEOUT = 1800
# llama-server reads these from the environment, so the user's own values can overrule them.
_DEFAULTS = {"LLAMA_ARG_CTX_SIZE": "16384", "LLAMA_ARG_CACHE_RAM": "256"}
_KILLED = 128 + 9


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    def claimed(self) -> "Address":
        """This address if it is free. Port 0 asks for any that is."""
        if not 0 <= self.port <= 65535:
            raise CourseError(f"There is no port {self.port}. Give --port a number up to 65535.")
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            with socket.create_server((self.host, self.port), family=family) as trial:
                return Address(self.host, trial.getsockname()[1])
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise CourseError(
                    f"Port {self.port} is busy. Free it, or choose another with --port."
                ) from None
            raise CourseError(f"Cannot listen at {self.url}: {error.strerror}.") from None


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
                time.sleep(0.1)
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


def new_key() -> str:
    return secrets.token_hex(12)


@contextmanager
def serving(file: Path | None, address: Address, key: str) -> Iterator[Server]:
    """Whatever can be checked is checked before anything is downloaded."""
    address.claimed()
    texts = read_texts(file) if file else None
    _require_memory(file.stat().st_size if file else WEIGHTS_SIZE)
    program = llama_server()
    name = re.sub(r"[^\w.-]+", "-", file.stem) if file else RECORDING_MODEL
    file = file or download.fetch(*WEIGHTS)
    template = template_for(texts or read_texts(file), file)
    address = address.claimed()  # again, because a download takes a while

    command = [
        *(str(program), "--model", str(file.absolute()), "--alias", name),
        *("--host", address.host, "--port", str(address.port)),
        *("--jinja", "--temp", "0", "--n-predict", "600"),
        *("--no-slots", "--no-webui"),  # the first would show each learner the others' prompts
        *(["--chat-template-file", str(_stored(template))] if template else []),
    ]
    environment = _DEFAULTS | os.environ | {"LLAMA_API_KEY": key}
    print(f"Loading {name}.", flush=True)
    with tempfile.TemporaryFile() as log, _kept(command, environment, log) as keeper:
        server = Server(name, address, key, keeper, log)
        server.wait_until_ready()
        yield server


def _kept(command: list[str], env: dict[str, str], log: IO[bytes]) -> "subprocess.Popen[bytes]":
    # Out of reach of Ctrl-C, after which JupyterLab may be told to carry on.
    return subprocess.Popen(
        [sys.executable, "-I", str(Path(__file__).with_name("keeper.py")), *command],
        env=env,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _stored(template: str) -> Path:
    path = cache_folder() / f"{sha256(template.encode()).hexdigest()[:12]}.jinja"
    write_whole(path, template)
    return path


def _require_memory(weights: int) -> None:
    needed = weights + min(weights, 1_600_000_000)  # the rest holds the conversations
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
