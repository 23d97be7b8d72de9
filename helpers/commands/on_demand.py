"""For commands that fetch what they need at first use, so that setting up the course is quick."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from toolcalling import CourseError


def user_cache() -> Path:
    return platformdirs.user_cache_path("function-calling-course", appauthor=False)


def pip_command(scratch: Path) -> list[str | Path]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # uv and pipx make environments without pip, but Python can supply one.
    if subprocess.call([sys.executable, "-m", "venv", scratch / "pip"]):
        raise CourseError("This needs pip. On Debian or Ubuntu, install python3-venv first.")
    return [scratch / "pip" / ("Scripts" if os.name == "nt" else "bin") / "python", "-m", "pip"]
