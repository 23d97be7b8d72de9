"""Run llama-server, and the front to it, for as long as this process's standard input stays open.

Whoever holds the other end may exit, crash or be killed: the system closes the pipe all the same.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading

import httpx2
import uvicorn

from helpers.commands.learner.model import front
from helpers.commands.learner.model.front import new_key
from helpers.commands.shared.address import Address

_PR_SET_PDEATHSIG = 1


def main(command: list[str], host: str, port: int, key: str, site: str | None) -> int:
    listener = Address(host, port).listen()
    inner, inner_key = Address("127.0.0.1", 0).claimed(), new_key()
    program = subprocess.Popen(
        [*command, "--host", inner.host, "--port", str(inner.port)],
        env=os.environ | {"LLAMA_API_KEY": inner_key},
        stdin=subprocess.DEVNULL,
        preexec_fn=_die_with_keeper if sys.platform == "linux" else None,
    )
    signal.signal(signal.SIGTERM, lambda *_: program.kill())

    def watch() -> None:
        os.read(0, 1)
        program.kill()  # it has nothing to save, and SIGTERM would wait for the current reply

    threading.Thread(target=watch, daemon=True).start()
    llama = httpx2.AsyncClient(
        base_url=inner.url,
        headers={"Authorization": f"Bearer {inner_key}", "Content-Type": "application/json"},
        limits=httpx2.Limits(max_keepalive_connections=0),  # each would hold one of its threads
        timeout=None,
        trust_env=False,
    )
    app = front.app(llama, key, site, warms=os.environ.get("LLAMA_ARG_CACHE_RAM") != "0")
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", server_header=False))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    code = program.wait()
    return code if code >= 0 else 128 - code  # as a shell reports a signal


def _die_with_keeper() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    # These come through the pipe, because anyone on the machine can read a command line.
    os._exit(main(**json.loads(input())))
