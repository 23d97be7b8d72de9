"""One `course model` on a small real model, for any heavy test. conftest.py offers the fixture."""

import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support.course import COURSE


@contextmanager
def started(*words, until, **options):
    """The command, what it had printed by that line, and the processes that it had started."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*COURSE, *map(str, words)], **pipes, **options) as process:
        try:
            said = ""
            while not re.search(until, said):
                said += (line := process.stdout.readline())
                assert line, said
            yield process, said, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


def settings_in(text):
    return dict(re.findall(r"(?m)^([A-Z_]+)=(.*)", text))


def empty_site(folder):
    (folder / ".course-site.json").write_text('{"format": 1, "files": {}}')
    return folder


@pytest.fixture(scope="session")
def real_model(tmp_path_factory):
    """Its `file`, the `settings` and `link` that it printed, and its `site`, for a test to fill."""
    if not (file := os.environ.get("COURSE_TEST_GGUF")):
        if os.environ.get("CI"):
            pytest.fail("CI must set COURSE_TEST_GGUF")
        pytest.skip("set COURSE_TEST_GGUF to a file made by .ci/tiny_model.py")
    site = empty_site(tmp_path_factory.mktemp("served"))
    # Other tests run beside it, so it takes one core, and reads nothing ahead.
    ours = {"LLAMA_ARG_THREADS": "1", "LLAMA_ARG_CACHE_RAM": "0", "LLAMA_API_KEY": "a-test-key"}
    words = ("model", "--file", file, "--port", 0, "--site", site)
    with started(*words, until="Ctrl-C", env=os.environ | ours) as (_, said, _):
        link = re.search(r"\S+#key=\S+", said)[0]
        yield SimpleNamespace(file=Path(file), settings=settings_in(said), link=link, site=site)


def have_ended(processes):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(is_running, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(is_running, processes))
