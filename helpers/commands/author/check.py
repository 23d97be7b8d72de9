"""`course check`"""

import os
import subprocess
import sys

from helpers.commands.shared.notebooks import read, select
from helpers.replay.folder import course_root
from helpers.replay.settings import load_settings
from toolcalling.live.transport import LiveTransport

MOST_WORKERS = 8  # each has a kernel, and a laptop has only so much memory


def run(lessons: list[str], live: bool) -> int:
    paths = select(lessons)
    for path in paths:
        read(path)  # for a plain message, if it is damaged
    if live:
        settings = load_settings(mode="live")
        print(f"Checking against {settings.model} at {settings.server}.", flush=True)
        LiveTransport(settings).greet()  # a retired model is one message, not one for each lesson
    # Each request has a timeout of its own, and one cell can keep a slow model busy for an hour.
    patient = "--nbval-cell-timeout=86400"
    mode = ["--nbval-lax", "--course-live", patient] if live else ["--nbval"]
    plugins = ["-p", "helpers.commands.nbval_plugin", "-p", "no:cacheprovider"]
    options = ["--no-header", "-rN", *plugins, *mode, *([] if live else _in_parallel(len(paths)))]
    command = [sys.executable, "-m", "pytest", *options, *map(str, paths)]
    return subprocess.call(command, cwd=course_root())


def _in_parallel(lessons: int) -> list[str]:
    """Each worker takes whole lessons. One more than the cores fills the waits for a kernel."""
    workers = min(lessons, (os.cpu_count() or 1) + 1, MOST_WORKERS)
    return ["--numprocesses", str(workers), "--dist", "loadfile"] if workers > 1 else []
