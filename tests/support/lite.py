"""Serve a built site as any plain web server would, and use its JupyterLite as a learner does."""

import re
import threading
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import nbformat
import pytest
from support.chat_wire import KEY
from support.chromium import CHROMIUM, QUIET, TimedOut, sync_playwright
from support.course import copy_course, course_command

PATIENCE = 240_000
# With no graphics card, drawing Jupyter's spinners takes more time than starting Python does.
NO_SPINNERS = """
const style = new CSSStyleSheet();
style.replaceSync("*, ::before, ::after { animation: none !important; }");
document.adoptedStyleSheets = [style];
"""


# A browser trusts 127.0.0.1 as it does https. Under any other name it withholds service workers.
CLASSROOM = "classroom.test"
ONLY_LOOPBACK = (
    f"--host-resolver-rules=MAP {CLASSROOM} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
)
EXERCISE, ANSWER = "01.2", """
def next_move(text, finish_reason):
    moves = {"usable": "use it", "cut off": "raise the cap"}
    return moves.get(verdict(text, finish_reason), "ask again")

check("01.2", next_move)
"""  # fmt: skip


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    handler = partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=[*QUIET, "--disable-gpu", "--no-proxy-server", ONLY_LOOPBACK],
        )


@cache
def _built(scratch):
    """Once for all the test files."""
    course = copy_course(scratch / "lite-course")
    (course / ".env").write_text(f"OPENAI_API_KEY={KEY}")
    (course / "progress").mkdir()
    (course / "progress/v1-01.1.txt").write_text("passed")
    top = scratch / "lite-www"
    code, output = course_command("site", top / "my class/llm", "--lite", cwd=course)
    assert code == 0, output
    return top


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    top = _built(tmp_path_factory.getbasetemp())
    with serving(top) as origin:
        yield SimpleNamespace(folder=top / "my class/llm", url=f"{origin}/my%20class/llm")


@pytest.fixture
def asked(page, site):
    """Every address that the browser asks for, none of which may lie outside the site."""
    page.context.add_init_script(NO_SPINNERS)
    urls = []
    page.context.on("request", lambda request: urls.append(request.url))
    yield urls
    inside = (site.url, site.url.replace("127.0.0.1", CLASSROOM), "data:", "blob:")
    # JupyterLite's service worker answers the first two itself, and the third is the browser's.
    not_ours = ("/api/drive", "/service-worker-heartbeat", "/favicon.ico")
    sent = [url for url in urls if not url.endswith(not_ours)]
    outside = [url for url in sent if not url.startswith(inside)]
    assert not outside, outside


@pytest.fixture
def no_python(page):
    """Starting Python is most of a page's cost, so give the page a worker that does nothing."""
    idle = {
        "content_type": "text/javascript",
        "body": "postMessage({course: {command: 'started'}})",
    }
    page.context.route("**/lite/kernel/comlink.mjs", lambda route: route.fulfill(**idle))


def open_lesson(page, url, name):
    page.goto(f"{url}/notebooks/{name}.html")
    page.locator("header a.button").click()


def wait_for_notebook(page):
    try:
        page.get_by_text(re.compile(r"Python \(Pyodide\) \|")).wait_for(timeout=PATIENCE)
    except TimedOut:
        shown = page.locator("body").inner_text()
        logged = [message.text for message in page.console_messages()] + page.page_errors()
        pytest.fail(f"No current notebook at {page.url}: {shown[:600]!r} {shown[-200:]!r} {logged}")


def run_all(page):
    wait_for_notebook(page)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    wait_for_cells(page)


def run_cell(page, cell, source=None):
    editor = cell.locator(".cm-content")
    cell.scroll_into_view_if_needed()
    editor.click()
    if source is not None:
        editor.fill(source)
    page.keyboard.press("Control+Enter")


def wait_for_cells(page):
    busy = "[...document.querySelectorAll('.jp-InputPrompt')].some(p => p.textContent == '[*]:')"
    page.wait_for_function(busy, timeout=PATIENCE)
    page.wait_for_function(f"!{busy}", timeout=PATIENCE, polling=250)


def answer_dialog(page, text):
    page.locator(".jp-Dialog input").fill(text)
    page.keyboard.press("Enter")


def download(page, folder, name=None):
    """Give a name if this is the browser's first download, which asks for one."""
    with page.expect_download() as started:
        page.locator("[data-jp-item-name=download]:visible").click()
        if name:
            answer_dialog(page, name)
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return nbformat.read(path, as_version=4)


def texts(cell):
    """What a cell prints, and what it displays. A saved lesson has its printing in one piece."""
    printed = "".join(o.text for o in cell.outputs if "text" in o)
    displayed = "\n".join(o.data.get("text/plain", "") for o in cell.outputs if "data" in o)
    # A saved verdict names Python's exception, and leaves out Python's words for it.
    displayed = re.sub(r"(?m)^(Raised: +\w+): .*", r"\1", displayed)
    return printed.split(), displayed.split()


def assert_ran_as_saved(lesson, ran):
    saved = nbformat.read(lesson, as_version=4)
    cells = [cell for cell in saved.cells if "installed" not in cell.metadata.get("tags", [])]
    for before, after in zip(cells, ran.cells, strict=True):
        assert after.source == before.source
        if before.cell_type == "code" and before.source:
            assert [o for o in after.outputs if o.output_type == "error"] == [], after.source
            assert after.execution_count, after.source
            assert texts(after) == texts(before), after.source
