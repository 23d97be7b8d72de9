"""Time the browser version, from opening a lesson's link to its first cell's output.

python benchmarks/browser.py [--runs N]

The floor is a blank page that starts the same Python and imports nothing. The two take turns, and
this fails if the lesson takes more than LIMIT times as long.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

from helpers.commands import site
from helpers.commands.site import downloads

LINK = "lite/lab/index.html?path=notebooks/01_prompt_forced_json.ipynb"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
BLANK_PAGE = """<body><script type="module">
import { loadPyodide } from "./pyodide.mjs";
document.body.textContent = (await loadPyodide()).runPython("6 * 707");
</script>"""
LIMIT = 3
sent: list[int] = []


class CountingHandler(SimpleHTTPRequestHandler):
    def copyfile(self, source: Any, outputfile: Any) -> None:
        sent.append(outputfile.write(source.read()))

    def log_message(self, *_: Any) -> None:
        pass


def lesson(page: Page, url: str) -> None:
    page.goto(f"{url}/lesson/{LINK}")
    page.get_by_text("Python (Pyodide) |").wait_for()
    cell = page.locator(".jp-CodeCell").first
    cell.locator(".cm-content").fill(f"{cell.locator('.cm-content').inner_text()}\n6 * 707")
    page.keyboard.press("Control+Enter")
    # No saved output says this. Playwright's own waiting looks only twice a second.
    shown = "cell => cell.querySelector('.jp-OutputArea').textContent.includes('4242')"
    page.wait_for_function(shown, arg=cell.element_handle(), polling=50)


def floor(page: Page, url: str) -> None:
    page.goto(f"{url}/floor/")
    page.wait_for_function("document.body.textContent === '4242'", polling=50)


def seconds(visit: Callable[[Page, str], None], url: str) -> float:
    """In a new browser with a new profile, so that nothing is cached."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(300_000)
        start = time.perf_counter()
        visit(page, url)
        return time.perf_counter() - start


def measure(top: Path, runs: int) -> dict[str, float]:
    """The median for each of the two sites in `top`."""
    times: dict[str, list[float]] = {"lesson": [], "floor": []}
    fetched = {}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(CountingHandler, directory=top)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for visit in [lesson, floor] * runs:
            sent.clear()
            times[visit.__name__].append(seconds(visit, f"http://127.0.0.1:{server.server_port}"))
            fetched[visit.__name__] = sum(sent)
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
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        site.run(top / "lesson", lite=True)
        shutil.copytree(downloads.runtime(), top / "floor")
        (top / "floor/index.html").write_text(BLANK_PAGE)
        medians = measure(top, runs)
    ratio = medians["lesson"] / medians["floor"]
    print(f"Ratio to the floor: {ratio:.1f}, with a limit of {LIMIT}")
    return int(ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
