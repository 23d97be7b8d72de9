"""Time the browser version, from opening a lesson's link to its first cell's output.

python benchmarks/browser.py [--against REVISION] [--runs N]

With a revision, the two sites take turns, and this fails if today's takes over half as long.
"""

import argparse
import io
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
LINK = "lite/lab/index.html?path=notebooks/01_prompt_forced_json.ipynb"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
BUILD = "import sys, pathlib, helpers.commands.site as s; s.run(pathlib.Path(sys.argv[1]), True)"
LIMIT = 0.5
sent: list[int] = []


class CountingHandler(SimpleHTTPRequestHandler):
    def copyfile(self, source: Any, outputfile: Any) -> None:
        sent.append(outputfile.write(source.read()))

    def log_message(self, *_: Any) -> None:
        pass


def build(revision: str | None, folder: Path) -> None:
    """Each revision is built by its own code."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) if revision else ROOT
        if revision:
            content = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                archive.extractall(source, filter="data")
        variables = os.environ | {"PYTHONPATH": str(source / "toolcalling/src")}
        command = [sys.executable, "-c", BUILD, str(folder)]
        subprocess.run(command, cwd=source, env=variables, check=True, stdout=subprocess.DEVNULL)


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
        # No saved output says this. Playwright's own waiting looks only twice a second.
        shown = "cell => cell.querySelector('.jp-OutputArea').textContent.includes('4242')"
        page.wait_for_function(shown, arg=cell.element_handle(), polling=50)
        return time.perf_counter() - start


def measure(top: Path, names: list[str], runs: int) -> dict[str, float]:
    """The median for each of the sites in `top`."""
    times: dict[str, list[float]] = {name: [] for name in names}
    fetched = {}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(CountingHandler, directory=top)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in names * runs:
            sent.clear()
            times[name].append(first_output(f"http://127.0.0.1:{server.server_port}/{name}/{LINK}"))
            fetched[name] = sum(sent)
        server.shutdown()
    for name, taken in times.items():
        size = sum(path.stat().st_size for path in (top / name).rglob("*") if path.is_file())
        print(
            f"{name}: {statistics.median(taken):.1f} s ({min(taken):.1f} to {max(taken):.1f}), "
            f"fetching {fetched[name] / 1e6:.1f} MB of a site of {size / 1e6:.1f} MB"
        )
    return {name: statistics.median(taken) for name, taken in times.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="REVISION")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    sites = {"today": None} | ({"earlier": options.against} if options.against else {})
    with tempfile.TemporaryDirectory() as scratch:
        for name, revision in sites.items():
            build(revision, Path(scratch, name))
        medians = measure(Path(scratch), list(sites), options.runs)
    if not options.against:
        return 0
    ratio = medians["today"] / medians["earlier"]
    print(f"Ratio to {options.against}: {ratio:.2f}, with a limit of {LIMIT}")
    return int(ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
