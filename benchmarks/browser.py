"""Time the browser version, from opening a lesson's link to its first cell's output.

python benchmarks/browser.py [RUNS]
"""

import json
import shutil
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from helpers.commands import site

LINK = "lite/lab/index.html?path=notebooks/01_prompt_forced_json.ipynb"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
sent: list[int] = []


class CountingHandler(SimpleHTTPRequestHandler):
    def copyfile(self, source: Any, outputfile: Any) -> None:
        sent.append(outputfile.write(source.read()))

    def log_message(self, *_: Any) -> None:
        pass


def first_output(url: str) -> float:
    """In a new browser with a new profile, so that nothing is cached."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(300_000)
        start = time.perf_counter()
        page.goto(url)
        page.get_by_text("Python (Pyodide) |").wait_for()
        cell = page.locator(".jp-CodeCell").first
        cell.locator(".cm-content").fill(f"{cell.locator('.cm-content').inner_text()}\n6 * 707")
        page.keyboard.press("Control+Enter")
        cell.locator(".jp-OutputArea").get_by_text("4242").wait_for()  # no saved output says this
        return time.perf_counter() - start


def report(name: str, url: str, runs: int) -> None:
    sent.clear()
    times = [first_output(url) for _ in range(runs)]
    spread = f"{min(times):.1f} to {max(times):.1f}"
    print(f"{name}: {statistics.median(times):.1f} s ({spread}), {sum(sent) / runs / 1e6:.1f} MB")


def load_everything_at_the_start(lite: Path) -> None:
    config = json.loads((lite / "jupyter-lite.json").read_bytes())
    [kernel] = config["jupyter-config-data"]["litePluginSettings"].values()
    lock = json.loads((lite / "kernel/pyodide-lock.json").read_bytes())
    kernel["loadPyodideOptions"]["packages"] = [*lock["packages"], "jedi"]
    (lite / "jupyter-lite.json").write_text(json.dumps(config))


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        site.run(folder, lite=True)
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        print(f"The whole site: {size / 1e6:.1f} MB")
        handler = partial(CountingHandler, directory=scratch)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}/{LINK}"
            report("Link to first output", url, runs)
            load_everything_at_the_start(folder / "lite")
            report("With every package loaded at the start", url, runs)
            server.shutdown()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
