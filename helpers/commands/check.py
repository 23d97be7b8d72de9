"""`course check`"""

import subprocess
import sys

from helpers.commands.notebooks import read, select
from helpers.connection.settings import load_settings
from helpers.files import course_root
from helpers.live.transport import LiveTransport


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
    command = [sys.executable, "-m", "pytest", "--no-header", *plugins, *mode, *map(str, paths)]
    return subprocess.call(command, cwd=course_root())
