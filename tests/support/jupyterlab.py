"""`course lab` on a copy of the course, and the things that a learner does in it."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

import requests
from support.chromium import expect
from support.course import COURSE, ROOT, write_notebook

from helpers.replay.settings import NAMES

# On a slow machine the page can miss the kernel's first status, and says Unknown until a cell runs.
READY = re.compile(r"Python 3 \(ipykernel\) \| (Idle|Unknown)")


@contextmanager
def running_lab(course, home):
    """Give what Jupyter says of its server. It sees none of the tester's settings."""
    settings = home / "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that every cell is drawn
    environment = {name: value for name, value in os.environ.items() if name not in NAMES}
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        environment[name] = str(home)
    with subprocess.Popen([*COURSE, "lab", "--no-browser"], cwd=course, env=environment) as process:
        try:
            server = None
            while not server:
                assert process.poll() is None
                time.sleep(0.1)
                with suppress(StopIteration, ValueError):
                    server = json.loads(next(home.glob("jpserver-*.json")).read_text())
            yield server
        finally:
            process.terminate()


class Lab:
    def __init__(self, server, course, page):
        self.server, self.course, self.page = server, course, page
        self.errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")

    def set_mode(self, mode, loopback):
        addresses = f"OPENAI_BASE_URL={loopback.url}/v1\nCOURSE_WEATHER_URL={loopback.url}"
        (self.course / ".env").write_text(f"COURSE_MODE={mode}\n{addresses}\n")

    def visit(self, path=""):
        self.page.goto(f"{self.server['url']}{path}?token={self.server['token']}&reset")

    def open(self, name):
        self.visit(f"lab/tree/notebooks/{name}.ipynb")
        self.wait_for_the_kernel()

    def open_lesson(self, name):
        shutil.copy(ROOT / f"notebooks/{name}.ipynb", self.course / "notebooks")
        self.open(name)

    def run_new(self, name, *sources):
        write_notebook(self.course / f"notebooks/{name}.ipynb", *sources)
        self.open(name)
        self.run_all()

    def wait_for_the_kernel(self):
        # The toolbar's indicator says idle before there is a kernel, when Run All does nothing.
        expect(self.page.get_by_text(READY)).to_be_visible()

    def menu(self, title, item):
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def run_all(self):
        self.menu("Run", "Run All Cells")

    def save(self):
        def is_saving(response):
            return response.request.method == "PUT" and "api/contents" in response.url

        with self.page.expect_response(is_saving):
            self.menu("File", "Save Notebook")

    def cell(self, words):
        """The first code cell whose source holds these words."""
        source = self.page.locator(".cm-content", has_text=words)
        return self.page.locator(".jp-CodeCell", has=source).first

    def output(self, words):
        return self.cell(words).locator(".jp-OutputArea").first

    def run(self, words, source=None):
        """Run that cell, first replacing its source if a new one is given."""
        self.cell(words).locator(".cm-content").click()
        if source:
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(source)
        self.page.keyboard.press("Control+Enter")

    def shut_down_kernels(self):
        with requests.Session() as http:
            http.trust_env = False
            http.headers["Authorization"] = f"token {self.server['token']}"
            sessions = f"{self.server['url']}api/sessions"
            for session in http.get(sessions).json():
                http.delete(f"{sessions}/{session['id']}")
