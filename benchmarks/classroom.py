"""Have a class run one lesson at once on a JupyterHub, and measure each learner's memory.

    JUPYTERHUB_API_TOKEN=… python benchmarks/classroom.py HUB_URL LESSON NAME…

Run it as root on the hub's machine, with an admin's token. Each NAME is an account there.
"""

import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

import psutil
import requests
import websocket
from jupyter_client.session import Session

SECONDS = 600


class Learner:
    def __init__(self, hub: str, name: str) -> None:
        self.hub, self.name = hub.rstrip("/"), name
        self.headers = {"Authorization": f"token {os.environ['JUPYTERHUB_API_TOKEN']}"}

    def ask(self, method: str, route: str, **body: Any) -> Any:
        response = requests.request(
            method, self.hub + route, headers=self.headers, json=body or None, timeout=SECONDS
        )
        response.raise_for_status()
        return response.json() if response.content else None

    def sign_in(self) -> None:
        self.ask("POST", f"/hub/api/users/{self.name}/server")
        while (user := self.ask("GET", f"/hub/api/users/{self.name}"))["pending"]:
            time.sleep(2)
        if not user["server"]:
            raise RuntimeError(f"{self.name}'s server did not start. See the hub's log.")

    def run(self, lesson: str) -> int:
        """Run every cell of their own copy, leave the kernel open, and count the cells."""
        api, path = f"/user/{self.name}/api", f"notebooks/{lesson}.ipynb"
        cells = self.ask("GET", f"{api}/contents/{path}")["content"]["cells"]
        sources = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
        kernel = self.ask("POST", f"{api}/sessions", path=path, type="notebook")["kernel"]["id"]
        url = f"ws{self.hub.removeprefix('http')}{api}/kernels/{kernel}/channels"
        with closing(websocket.create_connection(url, SECONDS, header=self.headers)) as channel:
            for source in sources:
                request = Session().msg("execute_request", {"code": source, "silent": False})
                channel.send(json.dumps(request | {"channel": "shell"}, default=str))
                while (reply := json.loads(channel.recv()))["msg_type"] != "execute_reply":
                    pass
                if reply["content"]["status"] != "ok":
                    raise RuntimeError(f"{self.name}: {reply['content'].get('evalue')}")
        return len(sources)

    def megabytes(self) -> float:
        """Their proportional set size, which splits a shared page among those who use it."""
        theirs = (p for p in psutil.process_iter(["username"]) if p.info["username"] == self.name)
        return float(sum(process.memory_full_info().pss for process in theirs)) / 1e6

    def sign_out(self) -> None:
        self.ask("DELETE", f"/hub/api/users/{self.name}/server")


def report(when: str, learners: list[Learner]) -> None:
    sizes = [learner.megabytes() for learner in learners]
    print(f"{when}: median {statistics.median(sizes):.0f} MB each, most {max(sizes):.0f} MB")


def main(hub: str, lesson: str, *names: str) -> None:
    learners = [Learner(hub, name) for name in names]
    with suppress(requests.HTTPError):  # the hub may know them all already
        learners[0].ask("POST", "/hub/api/users", usernames=names)
    with ThreadPoolExecutor(len(learners)) as pool:
        try:
            list(pool.map(Learner.sign_in, learners))
            report("Signed in", learners)
            cells = sum(pool.map(lambda learner: learner.run(lesson), learners))
            report(f"After {cells} cells of {lesson}, by {len(learners)} learners", learners)
        finally:
            list(pool.map(Learner.sign_out, learners))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 3 else sys.exit(__doc__)
