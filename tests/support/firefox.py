"""Drive a stock Firefox through the WebDriver BiDi standard. Playwright needs a patched one."""

import json
import re
import subprocess
import time
from contextlib import closing, contextmanager

import websocket

PATIENCE = 240
ENTER, RIGHT = "\ue007", "\ue014"


@contextmanager
def running_firefox(program, folder):
    """With a new profile, no host names, and `folder` for its downloads."""
    (profile := folder / "profile").mkdir()
    settings = {
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in settings.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    log = folder / "firefox.log"
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            address = until(lambda: re.search(r"ws://\S+(?=\n)", log.read_text()))[0]
            options = {"suppress_origin": True, "timeout": PATIENCE, "http_no_proxy": ["*"]}
            with closing(websocket.create_connection(f"{address}/session", **options)) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


def until(look, what="Firefox"):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)
    return found


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ask("session.new", capabilities={})
        self._id = self._ask("browsingContext.create", type="tab")["context"]
        size = {"width": 1280, "height": 720}
        self._ask("browsingContext.setViewport", context=self._id, viewport=size)

    def _ask(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "success", reply
        return reply["result"]

    def visit(self, url):
        self._ask("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def _evaluate(self, script):
        target = {"context": self._id}
        reply = self._ask("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"]

    def value(self, script):
        return self._evaluate(script).get("value")

    def find(self, selector, words="", settled=False):
        """Wait for an element that has these words. A notebook may move it after a scroll."""
        script = f"""(async () => {{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find((element) => element.textContent.includes({json.dumps(words)}));
            if (!found || !{json.dumps(settled)}) return found;
            found.scrollIntoView({{ block: "center" }});
            await new Promise((wake) => setTimeout(wake, 500));
            const {{ x, y, width, height }} = found.getBoundingClientRect();
            const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
            return found.contains(onTop) ? found : null;
        }})()"""
        return until(lambda: self._evaluate(script).get("sharedId"), f"{selector} {words}")

    def click(self, selector, words=""):
        origin = {"type": "element", "element": {"sharedId": self.find(selector, words, True)}}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [move, *presses])

    def type(self, keys):
        kinds = ("keyDown", "keyUp")
        self._perform("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    def _perform(self, device, steps):
        actions = [{"type": device, "id": device, "actions": steps}]
        self._ask("input.performActions", context=self._id, actions=actions)
