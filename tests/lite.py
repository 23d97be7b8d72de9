"""Serve a built site as any plain web server would, and use its JupyterLite as a learner does."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat

PATIENCE = 240_000
# With no graphics card, drawing Jupyter's spinners takes more time than starting Python does.
NO_SPINNERS = """
const style = new CSSStyleSheet();
style.replaceSync("*, ::before, ::after { animation: none !important; }");
document.adoptedStyleSheets = [style];
"""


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


def wait_for_notebook(page):
    page.get_by_text(re.compile(r"Python \(Pyodide\) \|")).wait_for(timeout=PATIENCE)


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


def download(page, folder):
    with page.expect_download() as started:
        page.locator("[data-jp-item-name=download]:visible").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return nbformat.read(path, as_version=4)
